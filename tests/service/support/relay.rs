//! Passes requests on to a service, and loses some of its answers.

use std::{
    io::{self, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
};

pub struct ForgetfulRelay {
    pub url: String,
    pub answers: Arc<AtomicUsize>,
}

impl ForgetfulRelay {
    /// In place of every `nth` answer, it hangs up.
    pub fn to(address: &str, nth: usize) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            answers: Arc::default(),
        };
        let (address, answers) = (address.to_owned(), relay.answers.clone());
        thread::spawn(move || {
            for mut caller in listener.incoming().map(Result::unwrap) {
                let Ok(mut service) = TcpStream::connect(&address) else {
                    continue;
                };
                let (mut from, mut to) =
                    (caller.try_clone().unwrap(), service.try_clone().unwrap());
                thread::spawn(move || {
                    let _ = io::copy(&mut from, &mut to);
                    to.shutdown(Shutdown::Both)
                });
                let answers = answers.clone();
                thread::spawn(move || {
                    let mut buffer = [0; 65536];
                    while let Ok(length @ 1..) = service.read(&mut buffer) {
                        let is_lost = buffer.starts_with(b"HTTP/")
                            && (answers.fetch_add(1, Ordering::Relaxed) + 1) % nth == 0;
                        if is_lost || caller.write_all(&buffer[..length]).is_err() {
                            break;
                        }
                    }
                    caller.shutdown(Shutdown::Both)
                });
            }
        });
        relay
    }
}
