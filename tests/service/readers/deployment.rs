//! Starts the services that each reader needs, and hides how their routes differ.

use std::{fs, thread};

use crate::support::*;

/// The workspace `shop` covers this directory, which holds `CWD`.
pub const WORKSPACE_DIRECTORY: &str = "/home/dev";

/// One way of reading a machine's transcripts.
#[derive(Clone, Copy, PartialEq)]
pub enum Reader {
    /// A node's own `/api/v1`.
    Node,
    /// A local workspace on a node.
    LocalWorkspace,
    /// A workspace on a gateway, which asks the joined node at each request.
    Remote,
    /// A workspace that is stored in a gateway's SQLite database.
    Pushed,
    /// The same, in PostgreSQL.
    PushedToPostgres,
    /// The `/api/v1` of a node with `--keep`. Its feed is that of a local workspace.
    Kept,
    /// The same, after every file has been deleted.
    KeptAfterDeletion,
    /// A gateway's `/api/v1` over a remote workspace. Transcripts are read through their `href`.
    FleetOfRemote,
    /// The same, over a pushed workspace.
    FleetOfPushed,
}

impl Reader {
    pub fn can_run_here(self) -> bool {
        self != Self::PushedToPostgres || Postgres::is_installed()
    }

    pub fn is_pushed(self) -> bool {
        matches!(
            self,
            Self::Pushed | Self::PushedToPostgres | Self::FleetOfPushed
        )
    }

    pub fn is_kept(self) -> bool {
        matches!(self, Self::Kept | Self::KeptAfterDeletion)
    }

    pub fn is_fleet(self) -> bool {
        matches!(self, Self::FleetOfRemote | Self::FleetOfPushed)
    }

    /// Whether it reads the harness's files, and not entries that were stored.
    pub fn has_files(self) -> bool {
        !self.is_pushed() && self != Self::KeptAfterDeletion
    }

    /// The workspace that its answers name.
    pub fn workspace(self) -> Option<&'static str> {
        (self != Self::Node && !self.is_kept()).then_some("shop")
    }

    /// Starts this reader over the machine's files. It has seen all of them when this returns.
    pub fn start(self, machine: &Machine) -> Deployment<'_> {
        self.start_with(machine, Options::default())
    }

    pub fn start_with<'a>(self, machine: &'a Machine, options: Options) -> Deployment<'a> {
        let deployment = match self {
            Self::Node | Self::LocalWorkspace | Self::Kept | Self::KeptAfterDeletion => {
                Deployment::on_one_node(self, machine, options)
            }
            _ => Deployment::behind_a_gateway(self, machine, options),
        };
        match deployment.node() {
            Some(node) => drop(node.owner().list("")),
            None => deployment.push(),
        }
        if self == Self::KeptAfterDeletion {
            deployment.delete_every_file();
        }
        deployment
    }
}

#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// More flags for every node and gateway.
    pub service_flags: &'a [&'a str],
    /// The runtime that the workspace is added with.
    pub runtime: Option<&'a str>,
}

impl Options<'_> {
    /// Adds the workspace `shop` with these flags, and returns its token.
    fn add_workspace(self, machine: &Machine, flags: &[&str]) -> String {
        let mut arguments = [&["workspace", "add", "shop"], flags].concat();
        if let Some(runtime) = self.runtime {
            arguments.extend(["--runtime", runtime]);
        }
        stdout(machine.run(&arguments)).trim_end().into()
    }
}

/// The running services behind one reader.
pub struct Deployment<'a> {
    reader: Reader,
    /// The machine that has the transcripts.
    machine: &'a Machine,
    joined_node: Option<Service>,
    /// The service that clients talk to: a node or a gateway.
    service: Service,
    client_token: String,
    workspace_token: String,
    _gateway_machine: Option<Machine>,
    _postgres: Option<Postgres>,
}

impl<'a> Deployment<'a> {
    fn on_one_node(reader: Reader, machine: &'a Machine, options: Options) -> Self {
        let workspace_token = options.add_workspace(machine, &["--cwd", WORKSPACE_DIRECTORY]);
        let mut flags = options.service_flags.to_vec();
        if reader.is_kept() {
            flags.push("--keep");
        }
        let service = machine.serve(&flags);
        let client_token = match reader {
            Reader::LocalWorkspace => workspace_token.clone(),
            _ => service.owner().token,
        };
        Self {
            reader,
            machine,
            joined_node: None,
            service,
            client_token,
            workspace_token,
            _gateway_machine: None,
            _postgres: None,
        }
    }

    fn behind_a_gateway(reader: Reader, machine: &'a Machine, options: Options) -> Self {
        let postgres = (reader == Reader::PushedToPostgres).then(|| Postgres::start().unwrap());
        let gateway_machine = postgres
            .as_ref()
            .map_or_else(Machine::new, Machine::with_postgres);
        let kind: &[&str] = if reader.is_pushed() { &["--push"] } else { &[] };
        let workspace_token = options.add_workspace(&gateway_machine, kind);
        let client_token = if reader.is_fleet() {
            gateway_machine.run_ok("token create --role read")
        } else {
            workspace_token.clone()
        };
        let gateway = gateway_machine.gateway(options.service_flags);
        let joined_node = (!reader.is_pushed()).then(|| {
            let flags = [&join_flags(&gateway), options.service_flags].concat();
            let node = machine.serve_with_token(&flags, &workspace_token);
            let client = gateway.with_token(&client_token);
            wait_until(|| client.get(&format!("{SHOP}/transcripts")).status == 200);
            node
        });
        Self {
            reader,
            machine,
            joined_node,
            service: gateway,
            client_token,
            workspace_token,
            _gateway_machine: Some(gateway_machine),
            _postgres: postgres,
        }
    }

    /// The node that reads the files. A pushed workspace has none running.
    fn node(&self) -> Option<&Service> {
        let node = self.joined_node.as_ref().unwrap_or(&self.service);
        (!self.reader.is_pushed()).then_some(node)
    }

    fn push(&self) {
        let mut command = self.machine.command(&["push"]);
        command.args(join_flags(&self.service));
        command.env("LOGGIA_TOKEN", &self.workspace_token);
        stdout(command.checked_output());
    }

    /// Makes the reader see what has been written to this transcript.
    pub fn sync(&self, transcript: &Transcript) {
        match self.node() {
            // A request for a transcript by its id reads the file first.
            Some(node) => drop(node.owner().summary(&transcript.id)),
            None => self.push(),
        }
    }

    /// Deletes a transcript's file once its entries are stored, and waits until that is noticed.
    /// `stored_entries` is how many entries the whole machine has.
    pub fn delete_file(&self, transcript: &Transcript, stored_entries: u64) {
        self.wait_until_kept(stored_entries);
        fs::remove_file(&transcript.path).unwrap();
        if self.reader.is_kept() {
            wait_until(|| self.summary(&transcript.id)["fileGone"] == true);
        } else if self.reader.is_pushed() {
            self.push();
        }
    }

    fn delete_every_file(&self) {
        let summaries = with_subagents(&self.client(), self.list(""));
        let totals = summaries
            .iter()
            .map(|summary| summary["total"].as_u64().unwrap());
        self.wait_until_kept(totals.sum());
        for folder in [".claude", ".codex", ".copilot", ".gemini", ".pi"] {
            let _ = fs::remove_dir_all(self.machine.home.join(folder));
        }
        for summary in summaries {
            let id = summary["id"].as_str().unwrap();
            wait_until(|| self.summary(id)["fileGone"] == true);
        }
    }

    /// No route says how much `--keep` has stored, so this asks the database.
    fn wait_until_kept(&self, entries: u64) {
        if self.reader.is_kept() {
            let query = "SELECT coalesce(sum(entries), 0) FROM archive_chunks";
            wait_until(|| self.machine.count(query) == entries as i64);
        }
    }

    /// Sends a request with `wait`, runs `action` once it is waiting, and returns the answer.
    pub fn get_while(&self, path: &str, action: impl FnOnce()) -> Value {
        thread::scope(|scope| {
            let request = scope.spawn(|| self.client().get(path).ok());
            let observer = match self.node() {
                Some(node) => node.owner(),
                None => self.client(),
            };
            wait_until(|| request.is_finished() || observer.open_streams() == 1);
            action();
            request.join().unwrap()
        })
    }

    pub fn client(&self) -> Bearer<'_> {
        self.service.with_token(&self.client_token)
    }

    pub fn workspace_client(&self) -> Bearer<'_> {
        self.service.with_token(&self.workspace_token)
    }

    /// The full path of a route that covers many transcripts, such as `search?q=a`.
    pub fn path(&self, route: &str) -> String {
        if self.reader.workspace().is_none() || self.reader.is_fleet() {
            format!("/api/v1/{route}")
        } else {
            format!("{SHOP}/{route}")
        }
    }

    /// The path that a transcript's own routes start with, whether or not it exists.
    pub fn expected_href(&self, id: &str) -> String {
        match self.reader.workspace() {
            Some(workspace) => format!("/workspaces/{workspace}/transcripts/{id}"),
            None => format!("/api/v1/transcripts/{id}"),
        }
    }

    /// The full path of one of a transcript's routes, found through its summary's `href`.
    #[track_caller]
    pub fn transcript_path(&self, id: &str, route: &str) -> String {
        format!("{}/{route}", self.summary(id)["href"].as_str().unwrap())
    }

    pub fn get(&self, route: &str) -> Reply {
        self.client().get(&self.path(route))
    }

    #[track_caller]
    pub fn get_in(&self, id: &str, route: &str) -> Reply {
        self.client().get(&self.transcript_path(id, route))
    }

    #[track_caller]
    pub fn list(&self, query: &str) -> Value {
        self.get(&format!("transcripts?{query}")).ok()["transcripts"].take()
    }

    #[track_caller]
    pub fn summary(&self, id: &str) -> Value {
        self.get(&format!("transcripts/{id}")).ok()
    }

    #[track_caller]
    pub fn page(&self, id: &str, query: &str) -> Value {
        self.get_in(id, &format!("lines?{query}")).ok()
    }

    #[track_caller]
    pub fn feed(&self, query: &str) -> Value {
        self.client().get(&format!("{FEED}?{query}")).ok()
    }

    /// Every hit. `query` is the value of `q`, and any further parameters.
    #[track_caller]
    pub fn search(&self, query: &str) -> Value {
        search_hits(&self.client(), &self.path(&format!("search?q={query}"))).into()
    }

    #[track_caller]
    pub fn usage(&self, query: &str) -> Value {
        self.get(&format!("usage?{query}")).ok()["rows"].take()
    }
}

fn join_flags(gateway: &Service) -> [&str; 6] {
    [
        "--join",
        &gateway.url,
        "--workspace",
        "shop",
        "--cwd",
        WORKSPACE_DIRECTORY,
    ]
}

/// The listed summaries, followed by those of their subagents at every depth.
pub fn with_subagents(node_owner: &Bearer, listed: Value) -> Vec<Value> {
    let mut summaries = each(&listed, "");
    let mut next = 0;
    while let Some(summary) = summaries.get(next) {
        let query = format!("parent={}", summary["id"].as_str().unwrap());
        summaries.extend(each(&node_owner.list(&query), ""));
        next += 1;
    }
    summaries
}
