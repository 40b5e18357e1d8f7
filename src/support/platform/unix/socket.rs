//! Sets options of TCP sockets, and connects to local ones.

use std::{io, path::Path};

use tokio::net::{TcpSocket, TcpStream, UnixStream};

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

/// Connects to a Unix socket on which a process of this user listens.
pub(crate) async fn connect_to_own_socket(path: &Path) -> io::Result<UnixStream> {
    // A link may be too long for a socket's address, although its target is not.
    let stream = UnixStream::connect(path.canonicalize()?).await?;
    if stream.peer_cred()?.uid() != rustix::process::geteuid().as_raw() {
        return Err(io::Error::new(
            io::ErrorKind::PermissionDenied,
            "another user listens on its socket",
        ));
    }
    Ok(stream)
}
