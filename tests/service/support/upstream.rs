//! A stand-in for a remote workspace's server. It records each request, and sends whatever response
//! the test has set.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    sync::Arc,
    thread,
};

use parking_lot::Mutex;

pub struct Upstream {
    pub url: String,
    /// The request line and headers of each request so far.
    pub requests: Arc<Mutex<Vec<String>>>,
    response: Arc<Mutex<String>>,
}

impl Upstream {
    /// The smallest valid page, which is the response until the test sets another.
    pub const PAGE: &str = r#"{"runtime": "other", "supported": true, "lines": [{"type": "user", "content": "hi"}], "cursor": 1, "more": false}"#;

    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let upstream = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            requests: Arc::default(),
            response: Arc::default(),
        };
        upstream.respond_with("200 OK", Self::PAGE);
        let requests = upstream.requests.clone();
        let response = upstream.response.clone();
        thread::spawn(move || {
            let mut left_open = Vec::new();
            for mut connection in listener.incoming().map(Result::unwrap) {
                let head = BufReader::new(&connection)
                    .lines()
                    .map_while(Result::ok)
                    .take_while(|line| !line.is_empty());
                let head = head.collect::<Vec<_>>().join("\n");
                let response = response.lock().clone();
                requests.lock().push(head);
                let _ = connection.write_all(response.as_bytes());
                left_open.push(connection);
            }
        });
        upstream
    }

    /// Sets the response to every later request.
    pub fn respond_with(&self, status: &str, body: &str) {
        let headers = format!(
            "Connection: close\r\nContent-Type: text/html\r\nContent-Length: {}",
            body.len()
        );
        self.respond_raw(format!("HTTP/1.1 {status}\r\n{headers}\r\n\r\n{body}"));
    }

    /// Sets the exact text to send. The connection then stays open and silent.
    pub fn respond_raw(&self, text: String) {
        *self.response.lock() = text;
    }
}
