//! The soak test's clients, which read a workspace through the gateway.

use std::{
    sync::atomic::{AtomicUsize, Ordering::SeqCst},
    thread::sleep,
    time::{Duration, Instant},
};

use crate::support::*;

pub const PAUSE: Duration = Duration::from_millis(20);

/// A client of one workspace, which retries after any failure.
pub struct Client<'a> {
    pub http: reqwest::blocking::Client,
    pub base: String,
    pub token: &'a str,
    /// How many entries there are in all, once the writers are about to stop.
    pub total: &'a AtomicUsize,
    pub deadline: Instant,
}

impl Client<'_> {
    fn request(&self, path: &str) -> reqwest::blocking::RequestBuilder {
        assert!(
            Instant::now() < self.deadline,
            "{}{path} never caught up",
            self.base
        );
        sleep(PAUSE);
        self.http
            .get(format!("{}{path}", self.base))
            .bearer_auth(self.token)
    }

    pub fn get(&self, path: &str) -> Option<Value> {
        self.request(path)
            .send()
            .ok()?
            .error_for_status()
            .ok()?
            .json()
            .ok()
    }

    pub fn poll(&self) -> Vec<Value> {
        let mut entries = Vec::new();
        while entries.len() < self.total.load(SeqCst) {
            if let Some(mut page) = self.get(&format!("/transcript?since={}&wait=1", entries.len()))
            {
                assert_eq!(page["reset"], false);
                assert_eq!(page.get("gap"), None);
                entries.append(page["lines"].as_array_mut().unwrap());
            }
        }
        entries
    }

    /// Streams the feed, and reconnects every 40 entries so that a leak for each stream would show.
    pub fn follow(&self) -> Vec<Value> {
        let mut entries = Vec::new();
        let mut last_id = String::new();
        while entries.len() < self.total.load(SeqCst) {
            let request = self
                .request("/transcript/stream?since=0")
                .header("Last-Event-ID", &last_id);
            let Some(mut events) = Events::try_open(request) else {
                continue;
            };
            let enough = entries.len() + 40;
            while entries.len() < enough.min(self.total.load(SeqCst))
                && let Some((name, entry)) = events.event()
            {
                assert_eq!(name, "line");
                entries.push(entry);
                last_id.clone_from(&events.last_id);
            }
        }
        entries
    }

    /// Searches, and reads each entry once. Gives the paths that were answered.
    pub fn browse(&self, session: &str) -> Vec<String> {
        let mut answered = Vec::new();
        while self.total.load(SeqCst) == usize::MAX {
            let path = format!("/transcripts/{session}/lines/{}", answered.len());
            if self.get(&path).is_some() {
                answered.push(path);
            }
            self.get(&format!("/search?q=prompt+{}", answered.len()));
        }
        answered
    }
}
