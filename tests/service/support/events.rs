//! A client for Server-Sent Events.

use std::time::Instant;

use reqwest::blocking::RequestBuilder;

use super::{TIMEOUT, Value, line_reader::LineReader};

/// An open stream of events.
pub struct Events {
    lines: LineReader,
    /// What a browser would send as `Last-Event-ID`.
    pub last_id: String,
}

impl Events {
    #[track_caller]
    pub fn open(request: RequestBuilder) -> Self {
        Self::try_open(request).expect("the stream opens")
    }

    /// Returns `None` if the service cannot be reached or answers with an error.
    pub fn try_open(request: RequestBuilder) -> Option<Self> {
        let response = request
            .timeout(TIMEOUT * 10)
            .send()
            .ok()?
            .error_for_status()
            .ok()?;
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        let events = Self {
            lines: LineReader::new(response),
            last_id: String::new(),
        };
        assert!(events.lines.next_line()?.starts_with(':'));

        Some(events)
    }

    /// The next event's name and data, or `None` once the stream has closed.
    #[track_caller]
    pub fn event(&mut self) -> Option<(String, Value)> {
        let mut id = None;
        let mut name = String::new();
        let mut data = None;
        let deadline = Instant::now() + TIMEOUT;
        loop {
            assert!(Instant::now() < deadline, "only comments arrived");
            match self.lines.next_line()?.split_once(": ") {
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

    /// Checks the name of the next event, and returns its data.
    #[track_caller]
    pub fn expect(&mut self, name: &str) -> Value {
        let (actual, data) = self.event().expect("the stream is open");
        assert_eq!(actual, name, "{data}");
        data
    }

    /// The `content` of each of the next `count` events, which must all be entries.
    #[track_caller]
    pub fn next_contents(&mut self, count: usize) -> Vec<Value> {
        (0..count)
            .map(|_| self.expect("line")["content"].take())
            .collect()
    }

    /// Skips events until a summary of the transcript `id` passes `is_wanted`, and returns it.
    #[track_caller]
    pub fn wait_for_summary(&mut self, id: &str, is_wanted: impl Fn(&Value) -> bool) -> Value {
        self.wait_for("summary", |summary| {
            summary["id"] == id && is_wanted(summary)
        })
    }

    /// Skips events until one with this name passes `is_wanted`, and returns its data.
    #[track_caller]
    pub fn wait_for(&mut self, name: &str, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            let (actual, data) = self.event().expect("the stream is open");
            if actual == name && is_wanted(&data) {
                return data;
            }
        }
    }
}
