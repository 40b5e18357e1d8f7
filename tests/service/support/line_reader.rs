//! Reads lines on another thread, so that a test can wait for the next one with a timeout.

use std::{
    io::{BufRead, BufReader, Read},
    sync::mpsc::{self, Receiver, RecvTimeoutError},
};

use parking_lot::Mutex;

use super::TIMEOUT;

pub struct LineReader(Mutex<Receiver<String>>);

impl LineReader {
    pub fn new(source: impl Read + Send + 'static) -> Self {
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || {
            for line in BufReader::new(source).lines().map_while(Result::ok) {
                if sender.send(line).is_err() {
                    break;
                }
            }
        });
        Self(Mutex::new(receiver))
    }

    /// The next line, or `None` once the source has closed.
    #[track_caller]
    pub fn next_line(&self) -> Option<String> {
        let line = self.0.lock().recv_timeout(TIMEOUT);
        assert_ne!(line, Err(RecvTimeoutError::Timeout), "no line arrived");
        line.ok()
    }
}
