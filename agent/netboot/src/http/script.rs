//! iPXE scripts. They use nothing that iPXE lacked in 2019.

use std::net::SocketAddr;

use ipnet::Ipv4Net;
use rackwright_protocol::{Mac, boot::Arch, install::BootArgs};

use super::routes::asset_path;
use crate::{Assignment, assets};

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
/// Without an assignment, the installer takes over iPXE's lease.
pub fn installer(
    server: SocketAddr,
    mac: Mac,
    token: &str,
    assignment: Option<&Assignment>,
) -> Option<String> {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    if !(1..=MAX_TOKEN).contains(&token.len()) || !token.bytes().all(plain) {
        return None;
    }
    let url = format!("http://{server}/install/{token}");
    let arguments = match assignment {
        Some(Assignment { address, subnet }) => {
            let address = Ipv4Net::new(*address, subnet.network.prefix_len()).ok()?;
            BootArgs { url, mac: Some(mac), address, gateway: subnet.gateway }.to_command_line()
        }
        // netX is the NIC that booted. Another may still have a lease that led nowhere.
        None => BootArgs::template(&url, Some(mac), "${netX/ip}/${netX/netmask}", Some("${netX/gateway}")),
    };
    let load = |arch| {
        let consoles = assets::console_arguments(arch);
        let [kernel, initrd] = assets::installer(arch).map(asset_path);
        format!(
            "\
kernel http://{server}{kernel} initrd=initrd {arguments} {consoles} || goto retry
initrd http://{server}{initrd} || goto retry
boot || goto retry"
        )
    };
    let (x86_64, arm64) = (load(Arch::X86_64), load(Arch::Arm64));
    // The retries outlast a restart of the agent, and a switch port that is slow to come up.
    Some(format!(
        "\
#!ipxe
echo Rackwright: loading the installer
set attempts:int32 0
:load
imgfree
iseq ${{buildarch}} arm64 && goto arm64 ||
{x86_64}
goto retry
:arm64
{arm64}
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
