mod captured;
mod dhcp;
mod direct;
mod packet;
mod properties;
mod rack;
mod sockets;
mod tftp;
