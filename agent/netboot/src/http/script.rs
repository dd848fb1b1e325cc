//! iPXE scripts. They use nothing that iPXE lacked in 2019.

use std::net::SocketAddr;

use ipnet::Ipv4Net;
use rackwright_protocol::{Mac, install::BootArgs};

use super::routes::asset_path;
use crate::{
    Admission,
    assets::{INITRD, KERNEL},
};

const MAX_TOKEN: usize = 128;

/// UEFI goes on to its next boot option only after a failure; after a success it opens its menu.
pub const DISK: &str = "\
#!ipxe
echo Rackwright: booting the local disk
iseq ${platform} efi && goto firmware ||
sanboot --no-describe --drive 0x80 ||
:firmware
exit 1
";

/// `None` if the token could be read as anything but part of a URL. All else here is typed.
pub fn installer(server: SocketAddr, mac: Mac, token: &str, host: &Admission) -> Option<String> {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    if !(1..=MAX_TOKEN).contains(&token.len()) || !token.bytes().all(plain) {
        return None;
    }
    let host = host.assignment.as_ref()?;
    let arguments = BootArgs {
        url: format!("http://{server}/install/{token}"),
        mac,
        address: Ipv4Net::new(host.address, host.subnet.network.prefix_len()).ok()?,
        gateway: host.subnet.gateway,
    }
    .to_command_line();
    let (kernel, initrd) = (asset_path(KERNEL), asset_path(INITRD));
    // The retries outlast a restart of the agent, and a switch port that is slow to come up.
    Some(format!(
        "\
#!ipxe
echo Rackwright: loading the installer
set attempts:int32 0
:load
imgfree
kernel http://{server}{kernel} initrd=initrd {arguments} console=tty0 console=ttyS0,115200 panic=10 || goto retry
initrd http://{server}{initrd} || goto retry
boot || goto retry
:retry
inc attempts
iseq ${{attempts}} 20 && goto failed ||
sleep 5
dhcp ||
goto load
:failed
echo Rackwright: cannot load the installer from {server}
exit 1
"
    ))
}
