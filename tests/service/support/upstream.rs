//! A workspace's server that is not loggia. It notes what it is asked, and answers as told.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    sync::Arc,
    thread,
};

use parking_lot::Mutex;

pub struct Upstream {
    pub url: String,
    /// Each request's head.
    pub asked: Arc<Mutex<Vec<String>>>,
    answer: Arc<Mutex<String>>,
}

impl Upstream {
    pub const PAGE: &str = r#"{"runtime": "other", "supported": true, "lines": [{"type": "user", "content": "hi"}], "cursor": 1, "more": false}"#;

    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let upstream = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            asked: Arc::default(),
            answer: Arc::default(),
        };
        upstream.answer("200 OK", Self::PAGE);
        let (asked, answer) = (upstream.asked.clone(), upstream.answer.clone());
        thread::spawn(move || {
            let mut left_open = Vec::new();
            for mut connection in listener.incoming().map(Result::unwrap) {
                let head = BufReader::new(&connection)
                    .lines()
                    .map_while(Result::ok)
                    .take_while(|line| !line.is_empty());
                let (head, answer) = (head.collect::<Vec<_>>().join("\n"), answer.lock().clone());
                asked.lock().push(head);
                let _ = connection.write_all(answer.as_bytes());
                left_open.push(connection);
            }
        });
        upstream
    }

    pub fn answer(&self, status: &str, body: &str) {
        self.write(format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Type: text/html\r\nContent-Length: {}\r\n\r\n{body}", body.len()));
    }

    /// Writes just this, and then stays silent.
    pub fn write(&self, text: String) {
        *self.answer.lock() = text;
    }
}
