//! A server on loopback that takes webhooks.

use std::{
    collections::{BTreeMap, VecDeque},
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::Arc,
    thread,
};

use parking_lot::Mutex;

use super::{Value, eventually};

#[derive(Clone)]
pub struct Delivery {
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

impl Delivery {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

pub struct Receiver {
    pub url: String,
    deliveries: Arc<Mutex<Vec<Delivery>>>,
}

impl Receiver {
    /// Stands for a request that is never answered.
    pub const SILENCE: u16 = 0;

    /// Answers the first requests with these statuses, and all later ones with 200.
    pub fn start(statuses: &[u16]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let receiver = Self {
            url: format!("http://{}/secret-path", listener.local_addr().unwrap()),
            deliveries: Arc::default(),
        };
        let (deliveries, mut statuses) = (
            receiver.deliveries.clone(),
            VecDeque::from(statuses.to_vec()),
        );
        thread::spawn(move || {
            let mut left_open = Vec::new();
            for mut connection in listener.incoming().map(Result::unwrap) {
                let Some(delivery) = read_delivery(&connection) else {
                    continue;
                };
                deliveries.lock().push(delivery);
                match statuses.pop_front().unwrap_or(200) {
                    Self::SILENCE => left_open.push(connection),
                    status => {
                        let _ = write!(
                            connection,
                            "HTTP/1.1 {status} \r\nConnection: close\r\nContent-Length: 0\r\n\r\n"
                        );
                    }
                }
            }
        });
        receiver
    }

    /// Waits until at least this many requests have arrived, and returns all of them.
    #[track_caller]
    pub fn wait_for(&self, count: usize) -> Vec<Delivery> {
        eventually(|| Some(self.deliveries.lock().clone()).filter(|all| all.len() >= count))
    }

    /// Like `wait_for`, but gives the type and the session of each alert.
    #[track_caller]
    pub fn alerts(&self, count: usize) -> Vec<String> {
        let describe = |alert: Value| {
            format!(
                "{} {}",
                alert["type"].as_str().unwrap(),
                alert["data"]["id"].as_str().unwrap()
            )
        };
        self.wait_for(count)
            .iter()
            .map(Delivery::json)
            .map(describe)
            .collect()
    }
}

fn read_delivery(connection: &TcpStream) -> Option<Delivery> {
    let mut reader = BufReader::new(connection);
    let head = reader
        .by_ref()
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty());
    let to_header = |line: String| {
        line.split_once(": ")
            .map(|(name, value)| (name.to_lowercase(), value.to_owned()))
    };
    let headers: BTreeMap<_, _> = head.filter_map(to_header).collect();
    let mut body = vec![0; headers.get("content-length")?.parse().ok()?];
    reader.read_exact(&mut body).ok()?;
    let body = String::from_utf8(body).unwrap();
    Some(Delivery { headers, body })
}
