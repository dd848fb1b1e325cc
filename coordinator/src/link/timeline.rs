//! Servers' timelines, which agents hold in memory.

use anyhow::Result;
use rackwright_protocol::{
    ServerId,
    message::Request,
    timeline::{self, Entry},
};

use crate::context::Context;

/// Oldest first. It starts anew when the agent does.
pub async fn ask(context: &Context, rack: &str, server: ServerId) -> Result<Vec<Entry>> {
    let entries = super::request(context, rack, Request::Timeline(server), timeline::MAX_FRAME).await?;
    Ok(timeline::bounded(entries))
}
