//! A request whose client stops reading after the status, as a stalled or very slow one does.

use std::{
    io::{Read, Write},
    net::TcpStream,
};

use super::{Bearer, TIMEOUT};

/// Dropping it hangs up.
pub struct Download(TcpStream);

impl Download {
    /// Sends the request, and reads nothing.
    pub fn request(caller: &Bearer, path: &str) -> Self {
        let mut connection = TcpStream::connect(caller.service.address()).unwrap();
        connection.set_read_timeout(Some(TIMEOUT)).unwrap();
        let request = format!(
            "GET {path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nAuthorization: Bearer {}\r\n\r\n",
            caller.token
        );
        connection.write_all(request.as_bytes()).unwrap();
        Self(connection)
    }

    /// Sends the request, and checks that its status is 200.
    #[track_caller]
    pub fn begin(caller: &Bearer, path: &str) -> Self {
        let mut download = Self::request(caller, path);
        let mut start = [0; "HTTP/1.1 200".len()];
        download.0.read_exact(&mut start).unwrap();
        assert_eq!(&start, b"HTTP/1.1 200", "{path}");
        download
    }

    /// Reads until the service closes the connection, and returns what came.
    pub fn rest(mut self) -> String {
        let mut bytes = Vec::new();
        if let Err(error) = self.0.read_to_end(&mut bytes) {
            assert_eq!(error.kind(), std::io::ErrorKind::ConnectionReset);
        }
        String::from_utf8_lossy(&bytes).into()
    }
}
