//! The MACs behind addresses on the agent's own links, from the kernel's ARP table.

use std::{collections::HashMap, net::IpAddr};

use rackwright_protocol::Mac;

const COMPLETE: u32 = 0x2;

pub fn table() -> HashMap<IpAddr, Mac> {
    parse(&std::fs::read_to_string("/proc/net/arp").unwrap_or_default())
}

/// Of an address that is on several links, the first entry counts.
fn parse(table: &str) -> HashMap<IpAddr, Mac> {
    let entry = |line: &str| {
        let [ip, _, flags, mac, ..] = line.split_whitespace().collect::<Vec<_>>()[..] else { return None };
        let flags = u32::from_str_radix(flags.trim_start_matches("0x"), 16).ok()?;
        Some((
            ip.parse().ok()?,
            mac.parse().ok().filter(|mac: &Mac| flags & COMPLETE != 0 && mac.is_usable())?,
        ))
    };
    table.lines().rev().filter_map(entry).collect()
}

/// The MACs that answer for several addresses. Such a one is a router's or an emulator host's.
pub fn shared(seen: impl IntoIterator<Item = (IpAddr, Mac)>) -> Vec<Mac> {
    let mut first = HashMap::new();
    seen.into_iter()
        .filter(|(address, mac)| first.entry(*mac).or_insert(*address) != address)
        .map(|(_, mac)| mac)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_complete_entries_count() {
        let table = "IP address       HW type     Flags       HW address            Mask     Device\n\
                     192.0.2.10       0x1         0x0         08:94:ef:00:00:01     *        eth0\n\
                     192.0.2.1        0x1         0x2         08:94:ef:00:00:02     *        eth0\n";
        assert_eq!(parse(table), [([192, 0, 2, 1].into(), Mac([8, 0x94, 0xef, 0, 0, 2]))].into());
    }

    #[test]
    fn a_router_that_answers_for_all_is_no_bmc() {
        let at = |host, mac| (IpAddr::from([192, 0, 2, host]), Mac([2, 0, 0, 0, 0, mac]));
        assert_eq!(shared([at(1, 1), at(1, 1), at(2, 9), at(3, 9)]), [at(0, 9).1]);
    }
}
