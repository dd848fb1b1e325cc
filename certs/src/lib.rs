//! Rackwright's certificate authority, join tokens and TLS configurations.
