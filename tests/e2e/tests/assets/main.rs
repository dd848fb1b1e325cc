//! OperatedAssets, with OLM's own CRDs and under the chart's RBAC. The tests play OLM's part.

mod api;
mod deletion;
mod lifecycle;
mod olm;
mod refusals;
mod remote;
mod setup;

use rackwright_e2e::seeder::{guest, site};
