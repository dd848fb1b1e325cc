//! Redfish and IPMI behind one interface.
