//! Pools, Hardware, Inventories and Clusters. The tests play each node's installer with curl.

mod guest;
mod hardware;
mod installer;
mod lifecycle;
mod pools;
mod refusals;
mod rivals;
mod site;
mod story;
mod switch;
