//! A BMC's IPMI port.

use std::sync::Arc;

use tokio::net::UdpSocket;

use crate::node::Node;

pub async fn serve(_socket: UdpSocket, _node: Arc<Node>) {}
