//! A running service, and requests to it over loopback.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Command, ExitStatus, Stdio},
};

use reqwest::{
    Method,
    blocking::{Client, RequestBuilder},
    header::HeaderMap,
};
use rustix::process::{Pid, Signal, kill_process};

use super::{Bearer, CWD, PATIENCE, REF, Value, eventually, json};

/// Dropping it is `kill -9`.
pub struct Service {
    process: Child,
    pub url: String,
    pub http: Client,
    pub(super) owner: String,
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn to(request: RequestBuilder) -> Self {
        let response = request.send().unwrap();
        Self {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            body: response.bytes().unwrap().into(),
        }
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }

    #[track_caller]
    pub fn ok(&self) -> Value {
        assert_eq!(self.status, 200, "{}", self.text());
        serde_json::from_slice(&self.body).unwrap()
    }

    /// Checks the status and the error's form, and gives its detail.
    #[track_caller]
    pub fn refused(&self, status: u16) -> String {
        assert_eq!(self.status, status, "{}", self.text());
        let error: Value = serde_json::from_slice(&self.body).unwrap();
        assert_eq!(
            error.as_object().unwrap().keys().collect::<Vec<_>>(),
            ["error", "detail"]
        );
        error["detail"].as_str().unwrap().into()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }
}

impl Service {
    pub fn start(command: &mut Command) -> Self {
        let mut process = command
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut first = String::new();
        BufReader::new(process.stdout.take().unwrap())
            .read_line(&mut first)
            .unwrap();
        let url = first
            .trim_end()
            .strip_prefix("listening on ")
            .expect("it says where it listens")
            .into();
        let http = Client::builder()
            .no_proxy()
            .tls_certs_only([])
            .timeout(PATIENCE)
            .build()
            .unwrap();
        Self {
            process,
            url,
            http,
            owner: String::new(),
        }
    }

    pub fn with(&self, token: &str) -> Bearer<'_> {
        Bearer {
            service: self,
            token: token.into(),
        }
    }

    pub fn owner(&self) -> Bearer<'_> {
        self.with(&self.owner)
    }

    pub fn address(&self) -> &str {
        self.url.split_once("://").unwrap().1
    }

    /// Its resident megabytes and its open files, on Linux.
    pub fn footprint(&self) -> (usize, usize) {
        let own = format!("/proc/{}", self.process.id());
        let status = std::fs::read_to_string(format!("{own}/status")).unwrap();
        let resident = status
            .split_once("VmRSS:")
            .unwrap()
            .1
            .split_whitespace()
            .next()
            .unwrap();
        (
            resident.parse::<usize>().unwrap() >> 10,
            std::fs::read_dir(format!("{own}/fd")).unwrap().count(),
        )
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
    }

    pub fn terminate(mut self) -> ExitStatus {
        self.signal(Signal::TERM);
        eventually(|| self.process.try_wait().unwrap())
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url))
    }

    pub fn get(&self, path: &str) -> Reply {
        Reply::to(self.request(Method::GET, path))
    }

    pub fn get_with(&self, path: &str, header: &str, value: &str) -> Reply {
        Reply::to(self.request(Method::GET, path).header(header, value))
    }

    pub fn post(&self, path: &str, body: Value) -> Reply {
        Reply::to(self.request(Method::POST, path).json(&body))
    }

    pub fn register(&self, session: &str) -> Reply {
        self.register_with(session, json!({}))
    }

    pub fn register_with(&self, session: &str, changes: Value) -> Reply {
        let mut body =
            json!({"ref": REF, "harness": "claude", "harnessSessionId": session, "cwd": CWD});
        body.as_object_mut()
            .unwrap()
            .extend(changes.as_object().unwrap().clone());
        self.post("/api/v1/sessions/register", body)
    }

    pub fn tail(&self, query: &str) -> Reply {
        self.tail_of(REF, query)
    }

    pub fn tail_of(&self, work_item: &str, query: &str) -> Reply {
        Reply::to(
            self.request(Method::GET, &format!("/api/v1/sessions/transcript?{query}"))
                .query(&[("ref", work_item)]),
        )
    }

    /// The prompts in a work item's raw tail.
    #[track_caller]
    pub fn said(&self, work_item: &str) -> Vec<Value> {
        super::each(
            &self.tail_of(work_item, "").ok()["entries"],
            "/message/content",
        )
    }

    pub fn rpc(&self, method: &str, params: Value) -> RequestBuilder {
        let request = self
            .request(Method::POST, "/mcp")
            .header("Accept", "application/json, text/event-stream");
        request.json(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
    }

    pub fn tool(&self, name: &str, arguments: Value) -> Value {
        Reply::to(self.rpc("tools/call", json!({"name": name, "arguments": arguments}))).ok()["result"].take()
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
