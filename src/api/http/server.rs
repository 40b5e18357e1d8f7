//! Accepts connections, and lets them finish when the service stops.

use std::{io, net::SocketAddr, pin::Pin, time::Duration};

use axum::{Router, extract::Request};
use hyper::{body::Incoming, server::conn::http1};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpSocket, TcpStream},
    time::timeout,
};
use tokio_io_timeout::TimeoutStream;
use tokio_rustls::Accept;
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tower::ServiceExt;

use super::Tls;
use crate::support::platform;

/// How long a client may take over the TLS handshake, and over each request's headers.
/// `axum::serve` has no such limit, which is why this file drives hyper itself.
const HEADER_TIMEOUT: Duration = Duration::from_secs(10);
/// A client that takes none of its answer for this long is disconnected, which frees its memory.
const WRITE_TIMEOUT: Duration = Duration::from_secs(60);
/// How long responses in progress may take once the service is told to stop.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(2);
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(250);
/// The queue of connections not yet accepted has room for thousands of followers, who all
/// reconnect at once after a restart.
const BACKLOG: u32 = 8192;

pub(crate) fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() {
        TcpSocket::new_v4()
    } else {
        TcpSocket::new_v6()
    }?;
    platform::allow_quick_restart(&socket)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// Answers requests until `stop` is cancelled, and then briefly waits for those in progress.
pub(crate) async fn serve(
    listener: TcpListener,
    tls: Option<Tls>,
    router: Router,
    stop: CancellationToken,
) {
    let connections = TaskTracker::new();
    while let Some(accepted) = stop.run_until_cancelled(listener.accept()).await {
        let (stream, peer) = match accepted {
            Ok(connection) => connection,
            Err(error) => {
                // The likely cause is a lack of file descriptors, so retrying at once would spin.
                tracing::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(ACCEPT_RETRY_DELAY).await;
                continue;
            }
        };
        let stream = configure(stream);
        let router = router.clone();
        let stop = stop.child_token();
        match &tls {
            Some(tls) => {
                connections.spawn(serve_tls(tls.acceptor.accept(stream), peer, router, stop))
            }
            None => connections.spawn(serve_connection(stream, peer, router, stop)),
        };
    }
    drop(listener);
    connections.close();
    if timeout(SHUTDOWN_TIMEOUT, connections.wait()).await.is_err() {
        tracing::debug!(
            connections = connections.len(),
            "stopping with connections still open"
        );
    }
}

type Connection = Pin<Box<TimeoutStream<TcpStream>>>;

fn configure(stream: TcpStream) -> Connection {
    // If this fails the connection still works, only with more latency.
    let _ = stream.set_nodelay(true);
    platform::limit_unsent_bytes(&stream);
    let mut stream = TimeoutStream::new(stream);
    stream.set_write_timeout(Some(WRITE_TIMEOUT));
    Box::pin(stream)
}

async fn serve_tls(
    handshake: Accept<Connection>,
    peer: SocketAddr,
    router: Router,
    stop: CancellationToken,
) {
    let handshake = timeout(HEADER_TIMEOUT, handshake);
    match stop.run_until_cancelled(handshake).await {
        Some(Ok(Ok(stream))) => serve_connection(stream, peer, router, stop).await,
        Some(Ok(Err(error))) => tracing::debug!(%peer, "the TLS handshake failed: {error}"),
        Some(Err(_elapsed)) => tracing::debug!(%peer, "the TLS handshake timed out"),
        None => {}
    }
}

/// Answers the requests on one connection. Each gets the peer's address as an extension.
async fn serve_connection(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    peer: SocketAddr,
    router: Router,
    stop: CancellationToken,
) {
    let service = hyper::service::service_fn(move |mut request: Request<Incoming>| {
        request.extensions_mut().insert(peer);
        router.clone().oneshot(request)
    });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEADER_TIMEOUT)
        .serve_connection(TokioIo::new(stream), service);
    let mut connection = std::pin::pin!(connection);
    // A connection's errors are ignored. They mean that the client hung up or did not speak HTTP.
    let was_stopped = stop
        .run_until_cancelled(connection.as_mut())
        .await
        .is_none();
    if was_stopped {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}

#[cfg(test)]
mod tests {
    use tokio::{io::AsyncWriteExt, time::Instant};

    use super::*;

    #[tokio::test]
    async fn a_client_that_takes_nothing_is_disconnected() {
        let listener = bind(([127, 0, 0, 1], 0).into()).unwrap();
        let _client = TcpStream::connect(listener.local_addr().unwrap())
            .await
            .unwrap();
        let mut connection = configure(listener.accept().await.unwrap().0);
        tokio::time::pause();
        let started = Instant::now();
        let outcome = connection.write_all(&vec![0; 64 << 20]).await;
        assert_eq!(outcome.unwrap_err().kind(), io::ErrorKind::TimedOut);
        assert!(started.elapsed() >= WRITE_TIMEOUT);
    }
}
