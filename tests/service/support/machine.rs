//! A simulated machine: a scratch home folder and data folder in which loggia runs with an
//! otherwise empty environment.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Output, Stdio},
};

use super::{
    CWD, CheckedOutput, Postgres, Process, Service, Transcript, system::home_variables, wait_until,
};

pub struct Machine {
    pub home: PathBuf,
    /// The folder of Claude Code's projects.
    pub root: PathBuf,
    /// loggia's data folder.
    pub data: PathBuf,
    /// The loggia that this machine runs. It starts as the one that was just built.
    pub binary: String,
    /// The URL of its PostgreSQL database, or `None` for SQLite in the data folder.
    pub(super) database: Option<String>,
    /// Environment variables that each command gets, besides those that every machine sets.
    pub(super) variables: Vec<(String, String)>,
    /// The program and arguments that go before each command, such as `prlimit`.
    pub(super) launcher: Vec<String>,
    /// The process whose mount namespace holds the small disk, if there is one.
    pub(super) disk: Option<Process>,
    pub(super) _scratch: tempfile::TempDir,
}

impl Machine {
    pub fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let home = dunce::canonicalize(scratch.path()).unwrap();
        Self {
            root: home.join(".claude").join("projects"),
            data: home.join("data"),
            home,
            binary: env!("CARGO_BIN_EXE_loggia").into(),
            database: None,
            variables: Vec::new(),
            launcher: Vec::new(),
            disk: None,
            _scratch: scratch,
        }
    }

    /// A machine whose commands use this PostgreSQL server in place of SQLite.
    pub fn with_postgres(postgres: &Postgres) -> Self {
        Self::with_database(&postgres.url)
    }

    pub fn with_database(url: &str) -> Self {
        Self {
            database: Some(url.into()),
            ..Self::new()
        }
    }

    pub fn set_variable(&mut self, name: &str, value: &str) {
        self.variables.push((name.into(), value.into()));
    }

    /// Starts a gateway.
    pub fn gateway(&self, flags: &[&str]) -> Service {
        Service::start(self.command(&["gateway"]).args(flags))
    }

    /// Starts a node that serves `CWD` as a remote workspace, and waits until the gateway can read it.
    pub fn join(&self, gateway: &Service, workspace: &str, token: &str) -> Service {
        let flags = [
            "--join",
            &gateway.url,
            "--workspace",
            workspace,
            "--cwd",
            CWD,
        ];
        let node = self.serve_with_token(&flags, token);
        let feed = format!("/workspaces/{workspace}/transcript");
        wait_until(|| gateway.with_token(token).get(&feed).status == 200);
        node
    }

    /// Starts a node that pushes every transcript to the workspace `shop` as it is written.
    pub fn serve_and_push(&self, gateway: &str, token: &str) -> Service {
        let flags = ["--join", gateway, "--workspace", "shop", "--all", "--push"];
        self.serve_with_token(&flags, token)
    }

    /// Runs `loggia push`, which sends every transcript to the workspace `shop` and exits.
    pub fn push(&self, gateway: &str, token: &str) -> Output {
        let flags = ["push", "--join", gateway, "--workspace", "shop", "--all"];
        self.command(&flags)
            .env("LOGGIA_TOKEN", token)
            .checked_output()
    }

    pub fn owner_token(&self) -> String {
        fs::read_to_string(self.in_data("owner.token"))
            .unwrap()
            .trim()
            .into()
    }

    /// Builds a loggia command. Run it with `checked_output`, `Service::start` or `Process::start`,
    /// so that a panic in it fails the test.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut words = self
            .launcher
            .iter()
            .map(String::as_str)
            .chain([self.binary.as_str()]);
        let mut command = Command::new(words.next().unwrap());
        command
            .args(words)
            .args(arguments)
            .env_clear()
            // Only a `BackgroundMachine` stops the node that a command would start.
            .env("LOGGIA_NO_START", "true")
            .envs(self.variables.iter().cloned())
            .envs(home_variables(&self.home))
            .env("LOGGIA_DATA_DIR", &self.data);
        command
            .env("LOGGIA_LISTEN", "127.0.0.1:0")
            .current_dir(&self.home)
            .stdin(Stdio::null());
        if let Some(url) = &self.database {
            command
                .env("LOGGIA_DATABASE", url)
                .env("LOGGIA_AUDIT_KEY", "5e".repeat(32));
        }
        command
    }

    /// Runs a command to its end, whether it succeeds or not.
    pub fn run(&self, arguments: &[&str]) -> Output {
        self.command(arguments).checked_output()
    }

    /// Starts a node.
    pub fn serve(&self, flags: &[&str]) -> Service {
        self.start_node(self.command(&["serve"]).args(flags))
    }

    /// Starts a node that has a workspace's token, for use with `--join`.
    pub fn serve_with_token(&self, flags: &[&str], token: &str) -> Service {
        self.start_node(
            self.command(&["serve"])
                .args(flags)
                .env("LOGGIA_TOKEN", token),
        )
    }

    fn start_node(&self, command: &mut Command) -> Service {
        let mut node = Service::start(command);
        node.owner = self.owner_token();
        node
    }

    /// Runs a command that must succeed, and returns what it prints. `arguments` is split at spaces.
    #[track_caller]
    pub fn run_ok(&self, arguments: &str) -> String {
        let arguments: Vec<_> = arguments.split(' ').collect();
        stdout(self.run(&arguments)).trim_end().into()
    }

    /// Adds the local workspace `shop` for `CWD`, and returns its token.
    pub fn add_local_workspace(&self) -> String {
        self.run_ok(&format!("workspace add shop --cwd {CWD}"))
    }

    /// Writes a new Claude Code transcript that holds these prompts, with `CWD` as its directory.
    pub fn transcript(&self, prompts: &[impl AsRef<str>]) -> Transcript {
        self.transcript_in(CWD, prompts)
    }

    pub fn transcript_in(&self, cwd: &str, prompts: &[impl AsRef<str>]) -> Transcript {
        let folder = self
            .root
            .join(cwd.replace(|c: char| !c.is_ascii_alphanumeric(), "-"));
        let mut transcript = Transcript::new(&folder, cwd);
        transcript.write_prompts(prompts);
        transcript
    }

    /// Copies in the files that a version of Claude Code recorded.
    pub fn load_claude_fixture(&self, version: &str) {
        self.load_fixture("claude-code", version);
    }

    /// Copies in the files that a version of any harness recorded, and returns their new paths.
    pub fn load_fixture(&self, runtime: &str, version: &str) -> Vec<PathBuf> {
        copy(
            &fixture(&format!("{runtime}/{version}")),
            &self.harness_folder(runtime),
        )
    }

    pub fn harness_folder(&self, runtime: &str) -> PathBuf {
        self.home.join(match runtime {
            "opencode" => ".local/share/opencode".into(),
            "kilo-cli" => ".local/share/kilo".into(),
            "goose" if cfg!(windows) => ".config/Block/goose/data".into(),
            "goose" => ".local/share/goose".into(),
            "hermes" if cfg!(windows) => ".local/hermes".into(),
            "kimi-code" => ".kimi-code".into(),
            "droid" => ".factory".into(),
            "mistral-vibe" => ".vibe".into(),
            _ => format!(".{}", runtime.split('-').next().unwrap()),
        })
    }

    /// Runs statements on the service's database, as another process would.
    pub fn sql(&self, statements: &'static str) {
        self.sql_in("loggia.db", statements);
    }

    /// Runs a query that gives one integer.
    pub fn count(&self, query: &'static str) -> i64 {
        self.count_in("loggia.db", query)
    }

    /// The same as `count`, on another SQLite file in the data folder.
    pub fn count_in(&self, file: &str, query: &'static str) -> i64 {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap();
        runtime.block_on(async {
            if let Some(url) = &self.database {
                let pool = sqlx::PgPool::connect(url).await.unwrap();
                return sqlx::query_scalar(query).fetch_one(&pool).await.unwrap();
            }
            let url = format!("sqlite://{}", self.data.join(file).display());
            sqlx::query_scalar(query)
                .fetch_one(&sqlx::SqlitePool::connect(&url).await.unwrap())
                .await
                .unwrap()
        })
    }

    /// The same as `sql`, on another SQLite file in the data folder.
    pub fn sql_in(&self, file: &str, statements: &'static str) {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap();
        runtime.block_on(async {
            if let Some(url) = &self.database {
                let pool = sqlx::PgPool::connect(url).await.unwrap();
                sqlx::raw_sql(statements).execute(&pool).await.unwrap();
                return pool.close().await;
            }
            let url = format!("sqlite://{}", self.data.join(file).display());
            let pool = sqlx::SqlitePool::connect(&url).await.unwrap();
            sqlx::raw_sql(statements).execute(&pool).await.unwrap();
            pool.close().await;
        });
    }
}

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/fixtures")
        .join(name)
}

/// Copies a file or a whole folder, and returns the paths of the new files.
pub fn copy(from: &Path, to: &Path) -> Vec<PathBuf> {
    if from.is_file() {
        fs::write(to, fs::read(from).unwrap()).unwrap();
        return vec![to.into()];
    }
    fs::create_dir_all(to).unwrap();
    let mut names: Vec<_> = fs::read_dir(from)
        .unwrap()
        .map(|entry| entry.unwrap().file_name())
        .collect();
    names.sort();
    names
        .iter()
        .flat_map(|name| copy(&from.join(name), &to.join(name)))
        .collect()
}

/// Checks that a command succeeded, and returns its standard output.
#[track_caller]
pub fn stdout(output: Output) -> String {
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

/// Checks that a command failed with exactly one line on standard error, and returns that line.
#[track_caller]
pub fn one_line_failure(output: Output) -> String {
    let line = String::from_utf8(output.stderr).unwrap();
    assert!(!output.status.success(), "{line}");
    assert!(output.stdout.is_empty(), "{line}");
    assert!(line.lines().count() == 1, "{line}");
    line
}
