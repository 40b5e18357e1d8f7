//! A TCP proxy that forwards every request to a service, but drops some of the responses.

use std::{
    io::{self, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
};

pub struct LossyProxy {
    pub url: String,
    /// How many responses the service has sent, including the dropped ones.
    pub responses: Arc<AtomicUsize>,
}

impl LossyProxy {
    /// Forwards to `address`, and closes the connection in place of every `nth` response.
    pub fn to(address: &str, nth: usize) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            responses: Arc::default(),
        };
        let address = address.to_owned();
        let responses = proxy.responses.clone();
        thread::spawn(move || {
            for mut caller in listener.incoming().map(Result::unwrap) {
                let Ok(mut service) = TcpStream::connect(&address) else {
                    continue;
                };
                let mut from = caller.try_clone().unwrap();
                let mut to = service.try_clone().unwrap();
                thread::spawn(move || {
                    let _ = io::copy(&mut from, &mut to);
                    to.shutdown(Shutdown::Both)
                });
                let responses = responses.clone();
                thread::spawn(move || {
                    let mut buffer = [0; 65536];
                    while let Ok(length @ 1..) = service.read(&mut buffer) {
                        let is_lost = buffer.starts_with(b"HTTP/")
                            && (responses.fetch_add(1, Ordering::Relaxed) + 1).is_multiple_of(nth);
                        if is_lost || caller.write_all(&buffer[..length]).is_err() {
                            break;
                        }
                    }
                    caller.shutdown(Shutdown::Both)
                });
            }
        });
        proxy
    }
}
