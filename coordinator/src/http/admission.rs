//! Which connections the API takes.

use std::time::Duration;

use anyhow::Result;
use rackwright_protocol::quota::Quota;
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
    let (mut connections, quota) = (JoinSet::new(), Quota::new(MAX_CONNECTIONS, MAX_ADDRESS_CONNECTIONS));
    loop {
        let accepted = tokio::select! {
            biased;
            Some(ended) = connections.join_next() => {
                ended?;
                continue;
            }
            accepted = listener.accept(), if connections.len() < MAX_CONNECTIONS => accepted,
        };
        let Ok((stream, remote)) = accepted else {
            // Out of file descriptors, most likely, which passes.
            tokio::time::sleep(ACCEPT_PAUSE).await;
            continue;
        };
        if let Ok(place) = quota.take(remote.ip()) {
            let served = serve(stream);
            connections.spawn(async move {
                served.await;
                drop(place);
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use std::{net::SocketAddr, sync::Arc};

    use nix::sys::resource::{Resource, getrlimit, setrlimit};
    use tokio::{
        io::{AsyncReadExt, AsyncWriteExt},
        net::TcpSocket,
    };

    use super::*;

    /// It greets with the number of connections that it then has, and hangs up when it is answered.
    async fn server() -> SocketAddr {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (address, open) = (listener.local_addr().unwrap(), Arc::new(()));
        let greet = move |mut stream: TcpStream| {
            let counted = open.clone();
            async move {
                stream.write_u64(Arc::strong_count(&counted) as u64 - 1).await.unwrap();
                let _ = stream.read_u8().await;
            }
        };
        tokio::spawn(async move { accept(&listener, greet).await });
        address
    }

    async fn connect(server: SocketAddr, host: u8) -> TcpStream {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, host], 0).into()).unwrap();
        socket.connect(server).await.unwrap()
    }

    async fn served(server: SocketAddr, host: u8) -> Option<TcpStream> {
        let mut stream = connect(server, host).await;
        stream.read_u64().await.ok().map(|_| stream)
    }

    async fn end(stream: &mut TcpStream) {
        stream.write_u8(0).await.unwrap();
        stream.read_u8().await.unwrap_err();
    }

    #[tokio::test]
    async fn an_address_at_its_limit_is_turned_away_until_it_has_room_and_others_are_served() {
        let (server, mut held) = (server().await, Vec::new());
        for _ in 0..256 {
            held.push(served(server, 2).await.unwrap());
        }
        assert!(served(server, 2).await.is_none());
        assert!(served(server, 3).await.is_some());

        end(&mut held[0]).await;
        assert!(served(server, 2).await.is_some());
    }

    #[tokio::test]
    async fn beyond_the_limit_for_all_a_connection_waits_for_its_turn() {
        // Both ends of each connection are in this process.
        let (_, most) = getrlimit(Resource::RLIMIT_NOFILE).unwrap();
        setrlimit(Resource::RLIMIT_NOFILE, most, most).unwrap();
        let (server, mut held) = (server().await, Vec::new());
        for host in (2..6).cycle().take(512) {
            held.push(served(server, host).await.unwrap());
        }
        let mut waiting = [connect(server, 6).await, connect(server, 7).await];
        for (next, ending) in waiting.iter_mut().zip(&mut held) {
            end(ending).await;
            assert_eq!(next.read_u64().await.unwrap(), 512);
        }
    }
}
