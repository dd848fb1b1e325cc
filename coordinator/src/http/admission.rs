//! Which connections the API takes.

use std::{collections::HashMap, net::IpAddr, time::Duration};

use anyhow::Result;
use tokio::{
    net::{TcpListener, TcpStream},
    task::JoinSet,
};

const MAX_CONNECTIONS: usize = 512;
/// Anybody can connect. One address must not keep the others out, least of all the liveness probe.
const MAX_ADDRESS_CONNECTIONS: usize = 256;
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

pub async fn accept<F>(listener: &TcpListener, serve: impl Fn(TcpStream) -> F) -> Result<()>
where
    F: Future<Output = ()> + Send + 'static,
{
    let (mut connections, mut open) = (JoinSet::new(), HashMap::<IpAddr, usize>::new());
    loop {
        let accepted = tokio::select! {
            biased;
            Some(ended) = connections.join_next() => {
                let address = ended?;
                if let Some(count) = open.remove(&address).filter(|count| *count > 1) {
                    open.insert(address, count - 1);
                }
                continue;
            }
            accepted = listener.accept(), if connections.len() < MAX_CONNECTIONS => accepted,
        };
        let Ok((stream, remote)) = accepted else {
            // Out of file descriptors, most likely, which passes.
            tokio::time::sleep(ACCEPT_PAUSE).await;
            continue;
        };
        let count = open.entry(remote.ip()).or_default();
        if *count < MAX_ADDRESS_CONNECTIONS {
            *count += 1;
            let served = serve(stream);
            connections.spawn(async move {
                served.await;
                remote.ip()
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::{
        io::{AsyncReadExt, AsyncWriteExt},
        net::TcpSocket,
    };

    use super::*;

    #[tokio::test]
    async fn an_address_at_its_limit_is_turned_away_until_it_has_room_and_others_are_served() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let target = listener.local_addr().unwrap();
        let greet = async |mut stream: TcpStream| {
            stream.write_u8(1).await.unwrap();
            let _ = stream.read_u8().await;
        };
        tokio::spawn(async move { accept(&listener, greet).await });
        let served = async |host: u8| {
            let socket = TcpSocket::new_v4().unwrap();
            socket.bind(([127, 0, 0, host], 0).into()).unwrap();
            let mut stream = socket.connect(target).await.unwrap();
            stream.read_u8().await.ok().map(|_| stream)
        };

        let mut held = Vec::new();
        for _ in 0..256 {
            held.push(served(2).await.unwrap());
        }
        assert!(served(2).await.is_none());
        assert!(served(3).await.is_some());

        held[0].write_u8(0).await.unwrap();
        held[0].read_u8().await.unwrap_err();
        assert!(served(2).await.is_some());
    }
}
