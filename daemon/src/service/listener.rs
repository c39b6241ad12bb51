//! Takes HTTP connections, within limits that keep one client from starving the rest or the rollouts.

use std::collections::HashMap;
use std::io::Write;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use parking_lot::Mutex;
use socket2::SockRef;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tracing::{debug, warn};

const MOST_CONNECTIONS: usize = 256;
const MOST_FROM_ONE_ADDRESS: usize = 64;
const LARGEST_HEAD: usize = 64 << 10;
/// For a request's head, which also ends a connection that is idle.
const HEAD_PATIENCE: Duration = Duration::from_secs(10);
/// For a client that takes no more of its answer.
const WRITE_PATIENCE: Duration = Duration::from_secs(30);
const BUSY: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\nRetry-After: 1\r\n\
    Content-Type: application/json\r\nContent-Length: 32\r\n\r\n{\"error\":\"too many connections\"}";

type Counts = Arc<Mutex<HashMap<IpAddr, usize>>>;

/// One connection's place in the counts.
struct Seat(Counts, IpAddr);

impl Seat {
    fn take(counts: &Counts, address: IpAddr) -> Option<Self> {
        let mut open = counts.lock();
        let has_room = open.values().sum::<usize>() < MOST_CONNECTIONS
            && open.get(&address).is_none_or(|count| *count < MOST_FROM_ONE_ADDRESS);
        has_room.then(|| {
            *open.entry(address).or_default() += 1;
            Self(counts.clone(), address)
        })
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let mut open = self.0.lock();
        open.entry(self.1).and_modify(|count| *count -= 1);
        open.retain(|_, count| *count > 0);
    }
}

/// Never ends. Its connections end when it is dropped.
pub(super) async fn serve(listener: TcpListener, router: Router) {
    let (counts, mut connections) = (Counts::default(), JoinSet::new());
    loop {
        match listener.accept().await {
            Ok((stream, peer)) => match Seat::take(&counts, peer.ip()) {
                Some(seat) => _ = connections.spawn(converse(stream, router.clone(), seat)),
                None => _ = stream.into_std().and_then(|mut stream| stream.write(BUSY)),
            },
            Err(error) => {
                warn!("the HTTP server took no connection: {error}");
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        }
        while connections.try_join_next().is_some() {}
    }
}

async fn converse(stream: TcpStream, router: Router, _seat: Seat) {
    _ = stream.set_nodelay(true);
    _ = SockRef::from(&stream).set_tcp_user_timeout(Some(WRITE_PATIENCE));
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEAD_PATIENCE)
        .max_buf_size(LARGEST_HEAD)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(router));
    connection.await.unwrap_or_else(|error| debug!("HTTP: {error}"));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_address_cannot_take_every_seat_and_all_together_are_bounded() {
        let counts = Counts::default();
        let take = |host: u8| Seat::take(&counts, [127, 0, 0, host].into());
        let first: Vec<_> = std::iter::from_fn(|| take(1)).collect();
        let others: Vec<_> = (2..=255).map_while(take).collect();
        assert_eq!((first.len(), others.len()), (MOST_FROM_ONE_ADDRESS, MOST_CONNECTIONS - first.len()));
        drop((first, others));
        assert!(counts.lock().is_empty());
    }
}
