//! Sets options of TCP sockets.

use std::{io, path::Path};

use tokio::net::{TcpSocket, TcpStream};

/// Does nothing. Windows allows a quick restart by default, and its `SO_REUSEADDR` would let two
/// programs listen on one port.
pub(crate) fn allow_quick_restart(_socket: &TcpSocket) -> io::Result<()> {
    Ok(())
}

/// Does nothing, so the system's own limit on the send buffer applies.
pub(crate) fn limit_unsent_bytes(_stream: &TcpStream) {}

/// Always fails, because Tokio has no Unix sockets on Windows.
pub(crate) async fn connect_to_own_socket(path: &Path) -> io::Result<TcpStream> {
    path.symlink_metadata()?;
    Err(io::Error::new(
        io::ErrorKind::Unsupported,
        "loggia cannot connect to its socket on Windows",
    ))
}
