//! The product as an operator uses it: real binaries, a real API server, and simulated racks.

mod install;
