//! Requests to a service that carry a bearer token.

use reqwest::{Method, blocking::RequestBuilder};

use super::{Events, Reply, Service, Value, eventually, json};

pub struct Bearer<'a> {
    pub service: &'a Service,
    pub token: String,
}

impl<'a> Bearer<'a> {
    /// As an admin of the default org, makes a token. Returns its id, and a caller who has it.
    #[track_caller]
    pub fn issue(&self, fields: Value) -> (String, Bearer<'a>) {
        let issued = self.post("/admin/orgs/default/tokens", fields).ok();
        let caller = self.service.with_token(issued["token"].as_str().unwrap());
        (issued["id"].as_str().unwrap().into(), caller)
    }

    /// As an admin of the default org, returns the audit events that match, the newest first.
    #[track_caller]
    pub fn audit_events(&self, query: &str) -> Value {
        let path = format!("/admin/orgs/default/audit-logs?limit=1000&{query}");
        self.get(&path).ok()["events"].take()
    }

    /// The audit events of one type, from the oldest to the newest.
    pub fn events_of_type(&self, name: &str) -> Value {
        self.get(&format!("/api/v1/events?type={name}")).ok()
    }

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

    /// Opens a stream again, just after the event with this id.
    #[track_caller]
    pub fn resume(&self, path: &str, last_id: &str) -> Events {
        Events::open(self.resume_request(path, last_id))
    }

    pub fn resume_request(&self, path: &str, last_id: &str) -> RequestBuilder {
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

    /// Waits until the transcript is in this state, and returns its summary.
    #[track_caller]
    pub fn wait_for_state(&self, id: &str, state: &str) -> Value {
        super::eventually(|| Some(self.summary(id)).filter(|summary| summary["state"] == state))
    }

    #[track_caller]
    pub fn page(&self, id: &str, query: &str) -> Value {
        self.get(&format!("/api/v1/transcripts/{id}/lines?{query}"))
            .ok()
    }

    /// Every entry of one of a node's own transcripts.
    #[track_caller]
    pub fn entries(&self, id: &str) -> Value {
        self.read_all_pages(&format!("/api/v1/transcripts/{id}/lines?"), 0)
    }

    /// Every entry from position `since` on. `path` must already have its `?`.
    #[track_caller]
    pub fn read_all_pages(&self, path: &str, mut since: u64) -> Value {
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

    /// The listed summaries, once the service has finished its first pass over the files.
    #[track_caller]
    pub fn list(&self, query: &str) -> Value {
        let path = format!("/api/v1/transcripts?limit=1000&{query}");
        self.get_when_indexed(&path)["transcripts"].take()
    }

    /// Repeats a request until its answer says that indexing is over.
    #[track_caller]
    pub fn get_when_indexed(&self, path: &str) -> Value {
        eventually(|| {
            let answer = self.get(path).ok();
            (answer["indexing"] == false).then_some(answer)
        })
    }

    /// How many streams and waiting requests the service has open, by its metrics.
    pub fn open_streams(&self) -> usize {
        let metrics = self.get("/metrics");
        let mut lines = metrics.text().lines();
        let count = lines.find_map(|line| line.strip_prefix("loggia_streams "));
        count.unwrap().parse().unwrap()
    }

    /// Calls an MCP tool that must succeed, and returns its structured content.
    #[track_caller]
    pub fn call_tool(&self, name: &str, arguments: Value) -> Value {
        let params = json!({"name": name, "arguments": arguments});
        let request = self
            .service
            .rpc("tools/call", params)
            .bearer_auth(&self.token);
        let mut result = Reply::to(request).ok()["result"].take();
        assert_ne!(result["isError"], true, "{result}");
        result["structuredContent"].take()
    }
}

/// Every hit of a search, fetched a few at a time once the index has caught up.
#[track_caller]
pub fn search_hits(caller: &Bearer, path: &str) -> Vec<Value> {
    let mut hits = Vec::new();
    let mut after = String::new();
    loop {
        let mut answer = caller.get_when_indexed(&format!("{path}&limit=7&after={after}"));
        hits.append(answer["hits"].as_array_mut().unwrap());
        match answer["next"].as_str() {
            Some(next) => after = next.into(),
            None => return hits,
        }
    }
}
