//! Pools, Hardware, Inventories and Clusters. The tests play each node's installer with curl.

mod hardware;
mod lifecycle;
mod pools;
mod refusals;
mod rivals;
mod story;
mod switch;

use rackwright_e2e::seeder::{guest, installer, site};
