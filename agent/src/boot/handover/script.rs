//! The iPXE scripts that start a foreign installer.

use rackwright_protocol::{
    Mac,
    boot::{AGENT_URL, FILES, Handover},
    plan::Assignment,
};

pub const NAME: &str = "script.ipxe";

pub fn path(token: &str) -> String {
    format!("/handover/{token}")
}

/// What the gate gives. The next script needs the agent's address, which only a connection shows.
pub fn first(token: &str) -> String {
    format!("#!ipxe\nchain --replace {}/{NAME}\n", path(token))
}

/// `fixed` is for a host that DHCP would not give its own address. `None` if a word could be read as a command.
pub fn second(url: &str, handover: &Handover, fixed: Option<(Mac, &Assignment)>) -> Option<String> {
    let is_plain =
        |word: &String| word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.,:/=+".contains(&byte));
    if !handover.arguments.iter().chain(handover.artifacts.names()).all(is_plain) {
        return None;
    }
    let network = fixed.map_or("ip=dhcp".into(), |(mac, Assignment { address, subnet })| {
        let gateway = subnet.gateway.map(|gateway| gateway.to_string()).unwrap_or_default();
        format!("ifname=netboot:{mac} ip={address}::{gateway}:{}::netboot:off", subnet.network.netmask())
    });
    let (kernel, initrd) = (&handover.artifacts.kernel, &handover.artifacts.initrd);
    let arguments = handover.arguments.join(" ").replace(AGENT_URL, url);
    // The retries outlast a restart of the agent, and a switch port that is slow to come up.
    Some(format!(
        "\
#!ipxe
set attempts:int32 0
:load
imgfree
kernel {url}/{FILES}/{kernel} initrd={initrd} {network} {arguments} || goto retry
initrd {url}/{FILES}/{initrd} || goto retry
boot || goto retry
:retry
inc attempts
iseq ${{attempts}} 20 && exit 1 ||
sleep 5
dhcp ||
goto load
"
    ))
}

#[cfg(test)]
mod tests {
    use super::{super::tests::handover, *};
    use crate::boot::booting;

    #[test]
    fn a_host_behind_another_dhcp_server_is_told_its_address_and_no_word_becomes_a_command() {
        let order = booting(1).0;
        let fixed = Some((Mac([2, 0, 0, 0, 0, 1]), order.assignment().unwrap()));
        let script = second("http://a", &handover(), fixed).unwrap();
        let network = "ifname=netboot:02:00:00:00:00:01 ip=192.0.2.1:::255.255.255.0::netboot:off";
        assert!(
            script.contains(&format!(
                "kernel http://a/files/k initrd=i {network} config=http://a/config.yaml ||"
            ))
        );
        for word in ["a\nshell", "a && shell", "${a}", "a;b"] {
            assert_eq!(
                second("http://a", &Handover { arguments: vec![word.into()], ..handover() }, None),
                None
            );
        }
    }
}
