//! One static IPv4 address, set with the classic ioctls.
#![allow(unsafe_code)]

use std::{
    io, mem,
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

pub fn configure(nic: &str, args: &BootArgs) -> io::Result<()> {
    let socket: OwnedFd = socket(AddressFamily::Inet, SockType::Datagram, SockFlag::empty(), None)?;
    let fd = socket.as_raw_fd();
    // SAFETY: both are C structures of integers and raw pointers, for which zero is valid.
    let (mut request, mut route): (libc::ifreq, libc::rtentry) = unsafe { mem::zeroed() };
    for (slot, byte) in request.ifr_name[..libc::IFNAMSIZ - 1].iter_mut().zip(nic.bytes()) {
        *slot = byte as libc::c_char;
    }

    // SAFETY: each call gets an open socket and a live structure of the type that its request reads. The
    // name ends in a zero, and the route's only pointer is null, which means any device.
    unsafe {
        request.ifr_ifru.ifru_addr = sockaddr(args.address.addr());
        set_address(fd, &request)?;
        request.ifr_ifru.ifru_netmask = sockaddr(args.address.netmask());
        set_netmask(fd, &request)?;
        request.ifr_ifru.ifru_flags = (libc::IFF_UP | libc::IFF_MULTICAST) as libc::c_short;
        set_flags(fd, &request)?;
        if let Some(gateway) = args.gateway {
            route.rt_dst = sockaddr(Ipv4Addr::UNSPECIFIED);
            route.rt_genmask = sockaddr(Ipv4Addr::UNSPECIFIED);
            route.rt_gateway = sockaddr(gateway);
            route.rt_flags = libc::RTF_UP | libc::RTF_GATEWAY;
            add_route(fd, &route)?;
        }
    }
    Ok(())
}

fn sockaddr(address: Ipv4Addr) -> libc::sockaddr {
    let mut sa_data = [0; 14];
    // The port comes first.
    sa_data[2..6].copy_from_slice(&address.octets().map(|octet| octet as libc::c_char));
    libc::sockaddr { sa_family: libc::AF_INET as libc::sa_family_t, sa_data }
}
