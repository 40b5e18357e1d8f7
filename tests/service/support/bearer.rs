//! Requests made with a token.

use reqwest::{Method, blocking::RequestBuilder};

use super::{Events, Reply, Service, Value, eventually};

pub struct Bearer<'a> {
    pub service: &'a Service,
    pub token: String,
}

impl Bearer<'_> {
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.service.request(method, path).bearer_auth(&self.token)
    }

    pub fn get(&self, path: &str) -> Reply {
        Reply::to(self.request(Method::GET, path))
    }

    pub fn post(&self, path: &str, body: Value) -> Reply {
        Reply::to(self.request(Method::POST, path).json(&body))
    }

    #[track_caller]
    pub fn stream(&self, path: &str) -> Events {
        Events::open(self.request(Method::GET, path))
    }

    #[track_caller]
    pub fn resume(&self, path: &str, last_id: &str) -> Events {
        Events::open(self.resuming(path, last_id))
    }

    pub fn resuming(&self, path: &str, last_id: &str) -> RequestBuilder {
        self.request(Method::GET, path)
            .header("Last-Event-ID", last_id)
    }

    pub fn delete(&self, path: &str) -> Reply {
        Reply::to(self.request(Method::DELETE, path))
    }

    #[track_caller]
    pub fn summary(&self, id: &str) -> Value {
        self.get(&format!("/api/v1/transcripts/{id}")).ok()
    }

    #[track_caller]
    pub fn page(&self, id: &str, query: &str) -> Value {
        self.get(&format!("/api/v1/transcripts/{id}/lines?{query}"))
            .ok()
    }

    #[track_caller]
    pub fn entries(&self, id: &str) -> Value {
        self.drain(&format!("/api/v1/transcripts/{id}/lines?"), 0)
    }

    /// Every entry from `since` on, as a poller gets them.
    #[track_caller]
    pub fn drain(&self, path: &str, mut since: u64) -> Value {
        let mut entries = Vec::new();
        loop {
            let reply = self.get(&format!("{path}&since={since}"));
            assert!(reply.body.len() <= 1_000_000);
            let mut page = reply.ok();
            entries.append(page["lines"].as_array_mut().unwrap());
            since = page["cursor"].as_u64().unwrap();
            if page["more"] == false {
                return entries.into();
            }
        }
    }

    /// The summaries, once the first pass is over.
    pub fn list(&self, query: &str) -> Value {
        let path = format!("/api/v1/transcripts?limit=1000&{query}");
        eventually(|| Some(self.get(&path).ok()).filter(|list| list["indexing"] == false))["transcripts"].take()
    }
}
