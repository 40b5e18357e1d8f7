//! Sets options of TCP sockets.

use std::io;

use tokio::net::{TcpSocket, TcpStream};

/// Does nothing. Windows allows a quick restart by default, and its `SO_REUSEADDR` would let two
/// programs listen on one port.
pub(crate) fn allow_quick_restart(_socket: &TcpSocket) -> io::Result<()> {
    Ok(())
}

/// Does nothing, so the system's own limit on the send buffer applies.
pub(crate) fn limit_unsent_bytes(_stream: &TcpStream) {}
