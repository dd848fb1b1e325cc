//! One static IPv4 address, set with the classic ioctls.
#![allow(unsafe_code)]

use std::{
    fs, io, mem,
    net::Ipv4Addr,
    os::fd::{AsRawFd, OwnedFd},
};

use nix::{
    libc,
    sys::socket::{AddressFamily, SockFlag, SockType, socket},
};
use rackwright_protocol::install::BootArgs;

nix::ioctl_write_ptr_bad!(set_address, libc::SIOCSIFADDR, libc::ifreq);
nix::ioctl_write_ptr_bad!(set_netmask, libc::SIOCSIFNETMASK, libc::ifreq);
nix::ioctl_write_ptr_bad!(set_flags, libc::SIOCSIFFLAGS, libc::ifreq);
nix::ioctl_write_ptr_bad!(add_route, libc::SIOCADDRT, libc::rtentry);

/// Starts a port, so that its link negotiates.
pub fn bring_up(nic: &str) -> io::Result<()> {
    let (socket, mut request) = request(nic)?;
    request.ifr_ifru.ifru_flags = (libc::IFF_UP | libc::IFF_MULTICAST) as libc::c_short;
    // SAFETY: the socket is open, and the request is live and has a name that ends in a zero.
    unsafe { set_flags(socket.as_raw_fd(), &request) }?;
    Ok(())
}

pub fn configure(nic: &str, args: &BootArgs) -> io::Result<()> {
    bring_up(nic)?;
    let (socket, mut request) = request(nic)?;
    let fd = socket.as_raw_fd();
    // SAFETY: each call gets an open socket and a live structure of the type that its request reads. The
    // name ends in a zero. Zero is valid for all of a route, whose null pointer means any device.
    unsafe {
        request.ifr_ifru.ifru_addr = sockaddr(args.address.addr());
        set_address(fd, &request)?;
        request.ifr_ifru.ifru_netmask = sockaddr(args.address.netmask());
        set_netmask(fd, &request)?;
        if let Some(gateway) = args.gateway {
            let mut route: libc::rtentry = mem::zeroed();
            route.rt_dst = sockaddr(Ipv4Addr::UNSPECIFIED);
            route.rt_genmask = sockaddr(Ipv4Addr::UNSPECIFIED);
            route.rt_gateway = sockaddr(gateway);
            route.rt_flags = libc::RTF_UP | libc::RTF_GATEWAY;
            add_route(fd, &route)?;
        }
    }
    Ok(())
}

/// Removes the address, and with it the routes. The link stays up.
pub fn unconfigure(nic: &str) -> io::Result<()> {
    let (socket, mut request) = request(nic)?;
    request.ifr_ifru.ifru_addr = sockaddr(Ipv4Addr::UNSPECIFIED);
    // SAFETY: the socket is open, and the request is live and has a name that ends in a zero.
    unsafe { set_address(socket.as_raw_fd(), &request) }?;
    Ok(())
}

/// Keeps other ports on the same network from answering for the address.
pub fn answer_arp_strictly() -> io::Result<()> {
    fs::write("/proc/sys/net/ipv4/conf/all/arp_ignore", "1")
}

/// Keeps the ports that are only listened to from announcing themselves. A kernel may have no IPv6.
pub fn silence_ipv6() {
    fs::write("/proc/sys/net/ipv6/conf/all/disable_ipv6", "1").ok();
}

fn request(nic: &str) -> io::Result<(OwnedFd, libc::ifreq)> {
    // SAFETY: it is a C structure of integers and raw pointers, for which zero is valid.
    let mut request: libc::ifreq = unsafe { mem::zeroed() };
    for (slot, byte) in request.ifr_name[..libc::IFNAMSIZ - 1].iter_mut().zip(nic.bytes()) {
        *slot = byte as libc::c_char;
    }
    Ok((socket(AddressFamily::Inet, SockType::Datagram, SockFlag::empty(), None)?, request))
}

fn sockaddr(address: Ipv4Addr) -> libc::sockaddr {
    let mut sa_data = [0; 14];
    // The port comes first.
    sa_data[2..6].copy_from_slice(&address.octets().map(|octet| octet as libc::c_char));
    libc::sockaddr { sa_family: libc::AF_INET as libc::sa_family_t, sa_data }
}
