//! DHCP, TFTP and boot HTTP for a rack.
