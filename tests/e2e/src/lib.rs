//! End-to-end tests of Rackwright's binaries.
