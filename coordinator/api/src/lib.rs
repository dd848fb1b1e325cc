//! Rackwright's Kubernetes resources.
