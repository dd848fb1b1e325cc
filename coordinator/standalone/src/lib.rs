//! A supervised Kubernetes control plane for a coordinator that has no cluster.
