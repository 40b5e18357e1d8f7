//! A running service, and requests to it over loopback.

use std::{
    fs,
    process::{Command, ExitStatus},
};

use reqwest::{
    Method,
    blocking::{Client, RequestBuilder},
    header::HeaderMap,
};
#[cfg(unix)]
use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};

use super::{Bearer, CWD, Process, REF, TIMEOUT, Value, json};

const LOG_LEVEL: &str = "LOGGIA_LOG_LEVEL";

/// Dropping it kills the process, as `kill -9` does, and fails the test if the process
/// panicked.
pub struct Service {
    process: Process,
    pub url: String,
    pub http: Client,
    /// The owner's token, if this is a node that `Machine` started.
    pub(super) owner: String,
    #[cfg(windows)]
    stop_command: Command,
}

/// An HTTP response, read to its end.
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Reply {
    /// Sends the request.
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

    /// Checks that the status is 200, and returns the body as JSON.
    #[track_caller]
    pub fn ok(&self) -> Value {
        assert_eq!(self.status, 200, "{}", self.text());
        serde_json::from_slice(&self.body).unwrap()
    }

    /// Checks the status and the shape of the error, and returns its `detail`.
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
    /// Starts the command and waits until it listens. It logs at debug level, unless the command
    /// sets `LOGGIA_LOG_LEVEL` itself.
    pub fn start(command: &mut Command) -> Self {
        if !command.get_envs().any(|(name, _)| name == LOG_LEVEL) {
            command.env(LOG_LEVEL, "debug");
        }
        Self::start_as_given(command)
    }

    /// Like `start`, but leaves the log level to the command.
    pub fn start_as_given(command: &mut Command) -> Self {
        let process = Process::start(command);
        let first_line = process
            .line()
            .expect("the service exited before it listened");
        let url = first_line
            .strip_prefix("listening on ")
            .expect("the first line of output gives the address");
        let http = Client::builder()
            .no_proxy()
            .tls_certs_only([])
            .timeout(TIMEOUT)
            .build()
            .unwrap();
        Self {
            process,
            url: url.into(),
            http,
            owner: String::new(),
            #[cfg(windows)]
            stop_command: stop_command(command),
        }
    }

    /// What the service has written to standard error so far.
    pub fn log(&self) -> String {
        self.process.log()
    }

    pub fn with_token(&self, token: &str) -> Bearer<'_> {
        Bearer {
            service: self,
            token: token.into(),
        }
    }

    /// Makes requests with the token of the node's owner.
    pub fn owner(&self) -> Bearer<'_> {
        self.with_token(&self.owner)
    }

    pub fn address(&self) -> &str {
        self.url.split_once("://").unwrap().1
    }

    /// Its resident memory in megabytes, and its number of open files. This needs Linux.
    pub fn resource_usage(&self) -> (usize, usize) {
        let folder = format!("/proc/{}", self.process.id());
        let status = fs::read_to_string(format!("{folder}/status")).unwrap();
        let (_, after_label) = status.split_once("VmRSS:").unwrap();
        let kilobytes = after_label.split_whitespace().next().unwrap();
        let megabytes = kilobytes.parse::<usize>().unwrap() / 1024;
        let open_files = fs::read_dir(format!("{folder}/fd")).unwrap().count();
        (megabytes, open_files)
    }

    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    #[cfg(unix)]
    fn signal(&self, signal: Signal) -> Pid {
        let pid = Pid::from_raw(self.process.id() as i32).unwrap();
        kill_process(pid, signal).unwrap();
        pid
    }

    /// Runs `action` while the service is suspended.
    #[cfg(unix)]
    pub fn while_suspended(&self, action: impl FnOnce()) {
        let pid = self.signal(Signal::STOP);
        // A signal takes effect later, and this returns only once every thread has stopped.
        waitpid(Some(pid), WaitOptions::UNTRACED).unwrap();
        action();
        self.signal(Signal::CONT);
    }

    /// Sends SIGTERM, and waits for the process to exit.
    #[cfg(unix)]
    pub fn terminate(mut self) -> ExitStatus {
        self.signal(Signal::TERM);
        self.process.status()
    }

    /// Windows has no SIGTERM, so this runs `loggia stop` as the service was run.
    #[cfg(windows)]
    pub fn terminate(mut self) -> ExitStatus {
        super::stdout(self.stop_command.output().unwrap());
        self.process.status()
    }

    /// Waits for the process to exit by itself.
    pub fn exit_status(mut self) -> ExitStatus {
        self.process.status()
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url))
    }

    pub fn get(&self, path: &str) -> Reply {
        Reply::to(self.request(Method::GET, path))
    }

    /// A GET with one extra header.
    pub fn get_with(&self, path: &str, header: &str, value: &str) -> Reply {
        Reply::to(self.request(Method::GET, path).header(header, value))
    }

    pub fn post(&self, path: &str, body: Value) -> Reply {
        Reply::to(self.request(Method::POST, path).json(&body))
    }

    /// Registers the session to the work item `REF`.
    pub fn register(&self, session: &str) -> Reply {
        self.register_with(session, json!({}))
    }

    /// The same as `register`, with `changes` replacing or adding fields of the body.
    pub fn register_with(&self, session: &str, changes: Value) -> Reply {
        let mut body =
            json!({"ref": REF, "harness": "claude", "harnessSessionId": session, "cwd": CWD});
        body.as_object_mut()
            .unwrap()
            .extend(changes.as_object().unwrap().clone());
        self.post("/api/v1/sessions/register", body)
    }

    /// The raw tail of the session that is registered to `REF`.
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
    pub fn tail_prompts(&self, work_item: &str) -> Vec<Value> {
        super::each(
            &self.tail_of(work_item, "").ok()["entries"],
            "/message/content",
        )
    }

    /// Builds a JSON-RPC request to the MCP endpoint.
    pub fn rpc(&self, method: &str, params: Value) -> RequestBuilder {
        let request = self
            .request(Method::POST, "/mcp")
            .header("Accept", "application/json, text/event-stream");
        request.json(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
    }

    /// Calls an MCP tool with no token, and returns its result even if that is an error.
    pub fn tool(&self, name: &str, arguments: Value) -> Value {
        let request = self.rpc("tools/call", json!({"name": name, "arguments": arguments}));
        Reply::to(request).ok()["result"].take()
    }
}

#[cfg(windows)]
fn stop_command(service: &Command) -> Command {
    let variables = service.get_envs();
    let mut stop = Command::new(service.get_program());
    stop.arg("stop")
        .env_clear()
        .envs(variables.filter_map(|(name, value)| Some((name, value?))));
    stop
}
