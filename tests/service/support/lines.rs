//! What a stream or a process says, a line at a time, without blocking the test.

use std::{
    io::{BufRead, BufReader, Read},
    process::{Child, Command, ExitStatus, Stdio},
    sync::mpsc::{self, Receiver, RecvTimeoutError},
};

use reqwest::blocking::RequestBuilder;

use super::{PATIENCE, Value, eventually};

fn lines_of(source: impl Read + Send + 'static) -> Receiver<String> {
    let (sender, lines) = mpsc::channel();
    std::thread::spawn(move || {
        BufReader::new(source)
            .lines()
            .map_while(Result::ok)
            .try_for_each(|line| sender.send(line))
    });
    lines
}

/// `None` once the source has closed.
#[track_caller]
fn next(lines: &Receiver<String>) -> Option<String> {
    let line = lines.recv_timeout(PATIENCE);
    assert_ne!(line, Err(RecvTimeoutError::Timeout), "nothing came");
    line.ok()
}

/// Server-Sent Events.
pub struct Events {
    lines: Receiver<String>,
    /// What a browser would send as `Last-Event-ID`.
    pub last_id: String,
}

impl Events {
    #[track_caller]
    pub fn open(request: RequestBuilder) -> Self {
        Self::try_open(request).expect("the stream opens")
    }

    pub fn try_open(request: RequestBuilder) -> Option<Self> {
        let response = request
            .timeout(PATIENCE * 10)
            .send()
            .ok()?
            .error_for_status()
            .ok()?;
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        let events = Self {
            lines: lines_of(response),
            last_id: String::new(),
        };
        assert!(next(&events.lines)?.starts_with(':'));

        Some(events)
    }

    /// The next event's name and data, or `None` once the stream has closed.
    #[track_caller]
    pub fn event(&mut self) -> Option<(String, Value)> {
        let (mut id, mut name, mut data) = (None, String::new(), None);
        let deadline = std::time::Instant::now() + PATIENCE;
        loop {
            assert!(std::time::Instant::now() < deadline, "only comments came");
            match next(&self.lines)?.split_once(": ") {
                Some(("id", value)) => id = Some(value.to_owned()),
                Some(("event", value)) => name = value.into(),
                Some(("data", value)) => data = serde_json::from_str(value).ok(),
                Some(_) => {}
                None => {
                    self.last_id = id.take().unwrap_or(self.last_id.clone());
                    if let Some(data) = data {
                        return Some((name, data));
                    }
                }
            }
        }
    }

    #[track_caller]
    pub fn expect(&mut self, name: &str) -> Value {
        let (came, data) = self.event().expect("the stream is open");
        assert_eq!(came, name, "{data}");
        data
    }

    #[track_caller]
    pub fn said(&mut self, count: usize) -> Vec<Value> {
        (0..count)
            .map(|_| self.expect("line")["content"].take())
            .collect()
    }

    /// Passes over events until the summary of `id` fits.
    #[track_caller]
    pub fn summary_of(&mut self, id: &str, fits: impl Fn(&Value) -> bool) -> Value {
        loop {
            let (name, data) = self.event().expect("the stream is open");
            if name == "summary" && data["id"] == id && fits(&data) {
                return data;
            }
        }
    }
}

/// A process that is killed when it is dropped.
pub struct Running {
    process: Child,
    lines: parking_lot::Mutex<Receiver<String>>,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let mut process = command
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        Self {
            lines: lines_of(process.stdout.take().unwrap()).into(),
            process,
        }
    }

    #[track_caller]
    pub fn line(&self) -> Option<String> {
        next(&self.lines.lock())
    }

    pub fn id(&self) -> u32 {
        self.process.id()
    }

    pub fn status(&mut self) -> ExitStatus {
        eventually(|| self.process.try_wait().unwrap())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
