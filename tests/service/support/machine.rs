//! A home folder and a data folder that inherit nothing from the real ones.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Output, Stdio},
};

use super::{CWD, FEED, Postgres, Running, Service, Transcript, eventually};

pub struct Machine {
    pub home: PathBuf,
    pub root: PathBuf,
    pub data: PathBuf,
    pub(super) database: Option<String>,
    /// What each command is run through.
    pub(super) launcher: Vec<String>,
    /// A process that keeps a mount of its own alive.
    pub(super) disk: Option<Running>,
    pub(super) _scratch: tempfile::TempDir,
}

impl Machine {
    pub fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let home = scratch.path().canonicalize().unwrap();
        Self {
            root: home.join(".claude/projects"),
            data: home.join("data"),
            home,
            database: None,
            launcher: Vec::new(),
            disk: None,
            _scratch: scratch,
        }
    }

    pub fn on(postgres: &Postgres) -> Self {
        Self {
            database: Some(postgres.url.clone()),
            ..Self::new()
        }
    }

    pub fn gateway(&self, flags: &[&str]) -> Service {
        Service::start(self.command(&["gateway"]).args(flags))
    }

    /// Serves `CWD` as a workspace, once the gateway can read it.
    pub fn join(&self, gateway: &Service, workspace: &str, token: &str) -> Service {
        let flags = [
            "serve",
            "--join",
            &gateway.url,
            "--workspace",
            workspace,
            "--cwd",
            CWD,
        ];
        let mut node = Service::start(self.command(&flags).env("LOGGIA_TOKEN", token));
        node.owner = self.owner_token();
        eventually(|| {
            (gateway
                .with(token)
                .get(&FEED.replace("shop", workspace))
                .status
                == 200)
                .then_some(())
        });
        node
    }

    /// Pushes everything to `shop`, as it is written.
    pub fn pushing(&self, gateway: &str, token: &str) -> Service {
        let flags = [
            "serve",
            "--join",
            gateway,
            "--workspace",
            "shop",
            "--all",
            "--push",
        ];
        Service::start(self.command(&flags).env("LOGGIA_TOKEN", token))
    }

    /// Pushes everything to `shop`, once.
    pub fn push(&self, gateway: &str, token: &str) -> Output {
        let flags = ["push", "--join", gateway, "--workspace", "shop", "--all"];
        self.command(&flags)
            .env("LOGGIA_TOKEN", token)
            .output()
            .unwrap()
    }

    fn owner_token(&self) -> String {
        fs::read_to_string(self.in_data("owner.token"))
            .unwrap()
            .trim()
            .into()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut words = self
            .launcher
            .iter()
            .map(String::as_str)
            .chain([env!("CARGO_BIN_EXE_loggia")]);
        let mut command = Command::new(words.next().unwrap());
        command
            .args(words)
            .args(arguments)
            .env_clear()
            .env("HOME", &self.home)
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

    pub fn run(&self, arguments: &[&str]) -> Output {
        self.command(arguments).output().unwrap()
    }

    pub fn serve(&self, flags: &[&str]) -> Service {
        let mut service = Service::start(self.command(&["serve"]).args(flags));
        service.owner = self.owner_token();
        service
    }

    /// What a command that must succeed prints. Its arguments are split at spaces.
    #[track_caller]
    pub fn ask(&self, arguments: &str) -> String {
        stdout(self.run(&arguments.split(' ').collect::<Vec<_>>()))
            .trim_end()
            .into()
    }

    /// Adds the local workspace `shop`, and gives its token.
    pub fn shop(&self) -> String {
        self.ask(&format!("workspace add shop --cwd {CWD}"))
    }

    pub fn transcript(&self, prompts: &[impl AsRef<str>]) -> Transcript {
        self.transcript_in(CWD, prompts)
    }

    pub fn transcript_in(&self, cwd: &str, prompts: &[impl AsRef<str>]) -> Transcript {
        let folder = self
            .root
            .join(cwd.replace(|c: char| !c.is_ascii_alphanumeric(), "-"));
        let mut transcript = Transcript::new(&folder, cwd);
        transcript.say(prompts);
        transcript
    }

    /// Copies in what a version of Claude Code recorded.
    pub fn load(&self, version: &str) {
        self.load_from("claude-code", version);
    }

    /// The same for any harness. Gives the files.
    pub fn load_from(&self, runtime: &str, version: &str) -> Vec<PathBuf> {
        let folder = format!(".{}", runtime.split('-').next().unwrap());
        copy(
            &fixture(&format!("{runtime}/{version}")),
            &self.home.join(folder),
        )
    }

    /// Runs statements on the service's database, as another process would.
    pub fn sql(&self, statements: &'static str) {
        self.sql_in("loggia.db", statements);
    }

    /// The one integer that a query gives.
    pub fn count(&self, query: &'static str) -> i64 {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap();
        runtime.block_on(async {
            if let Some(url) = &self.database {
                let pool = sqlx::PgPool::connect(url).await.unwrap();
                return sqlx::query_scalar(query).fetch_one(&pool).await.unwrap();
            }
            let url = format!("sqlite://{}", self.data.join("loggia.db").display());
            sqlx::query_scalar(query)
                .fetch_one(&sqlx::SqlitePool::connect(&url).await.unwrap())
                .await
                .unwrap()
        })
    }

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

#[track_caller]
pub fn stdout(output: Output) -> String {
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
pub fn one_line_failure(output: Output) -> String {
    let line = String::from_utf8(output.stderr).unwrap();
    assert!(
        !output.status.success() && output.stdout.is_empty() && line.lines().count() == 1,
        "{line}"
    );
    line
}
