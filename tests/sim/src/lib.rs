//! Simulated racks of servers, for tests and the demo.
