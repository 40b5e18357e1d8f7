//! Sets options of TCP sockets.

use std::io;

use tokio::net::{TcpSocket, TcpStream};

/// Lets the socket take a port on which a stopped service's connections are still closing.
pub(crate) fn allow_quick_restart(socket: &TcpSocket) -> io::Result<()> {
    socket.set_reuseaddr(true)
}

/// Keeps the kernel from queueing megabytes for a slow client. With a short queue, the service sees
/// each step that the client reads, and an answer that is cut off stops soon after.
#[cfg(target_os = "linux")]
pub(crate) fn limit_unsent_bytes(stream: &TcpStream) {
    const MAX_UNSENT_BYTES: u32 = 256 << 10;
    if let Err(error) = socket2::SockRef::from(stream).set_tcp_notsent_lowat(MAX_UNSENT_BYTES) {
        tracing::debug!(%error, "cannot limit a connection's unsent bytes");
    }
}

/// Does nothing, so the system's own limit on the send buffer applies.
#[cfg(not(target_os = "linux"))]
pub(crate) fn limit_unsent_bytes(_stream: &TcpStream) {}
