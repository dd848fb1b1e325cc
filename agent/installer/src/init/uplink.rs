//! Finds the NIC that reaches the agent, when no boot loader has named it.

use std::{
    io,
    net::{SocketAddr, TcpStream},
    path::Path,
    thread,
    time::{Duration, Instant},
};

use rackwright_installer::{Journal, PATIENCE};
use rackwright_protocol::{Mac, hardware::Nic, install::BootArgs};

use super::{Error, inventory, network};

/// Time for three ARP requests. A switch port that is still learning gets another turn.
const KNOCK: Duration = Duration::from_secs(3);
const PAUSE: Duration = Duration::from_secs(1);

/// Gives the address to each port with a link in turn, and leaves it with the one that the agent answers on.
pub fn find(sys: &Path, args: &BootArgs, journal: &Journal) -> Result<Mac, Error> {
    let agent = agent_address(&args.url).ok_or(rackwright_installer::Error::Url)?;
    let (started, mut tried) = (Instant::now(), Vec::new());
    while started.elapsed() < PATIENCE {
        for nic in inventory::nics(sys).iter().filter(|nic| inventory::has_link(sys, nic)) {
            match knock(nic, args, agent) {
                Ok(()) => {
                    journal.note(format!("{} ({}) has {}", nic.name, nic.mac, args.address));
                    return Ok(nic.mac);
                }
                Err(error) if !tried.contains(&nic.name) => {
                    journal.note(format!("{} ({}) does not reach the agent: {error}", nic.name, nic.mac));
                    tried.push(nic.name.clone());
                }
                Err(_) => {}
            }
            network::unconfigure(&nic.name).map_err(|error| Error::System("take the address back", error))?;
        }
        thread::sleep(PAUSE);
    }
    Err(Error::NoUplink { agent, with_link: tried.len() })
}

fn knock(nic: &Nic, args: &BootArgs, agent: SocketAddr) -> io::Result<()> {
    network::configure(&nic.name, args)?;
    TcpStream::connect_timeout(&agent, KNOCK).map(drop)
}

/// The ramdisk has no resolver, so the agent's URL holds an address.
fn agent_address(url: &str) -> Option<SocketAddr> {
    let authority = url.strip_prefix("http://")?.split('/').next()?;
    authority.parse().ok().or_else(|| Some(SocketAddr::new(authority.parse().ok()?, 80)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_agents_port_may_be_left_out() {
        assert_eq!(agent_address("http://192.0.2.1:8080/install/t"), "192.0.2.1:8080".parse().ok());
        assert_eq!(agent_address("http://192.0.2.1/install/t"), "192.0.2.1:80".parse().ok());
        assert_eq!(agent_address("http://agent/install/t"), None);
    }
}
