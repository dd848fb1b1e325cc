//! OperatedAssets, with OLM's own CRDs and under the chart's RBAC. The tests play OLM's part.

mod api;
mod deletion;
mod lifecycle;
mod olm;
mod refusals;
mod remote;
mod setup;

// A Cluster is provisioned as in the tests of Clusters.
#[path = "../seeder/guest.rs"]
mod guest;
#[allow(dead_code)]
#[path = "../seeder/installer.rs"]
mod installer;
#[allow(dead_code)]
#[path = "../seeder/site.rs"]
mod site;
