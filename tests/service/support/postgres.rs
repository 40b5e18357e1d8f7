//! A PostgreSQL server that one test starts for itself on loopback.

#[cfg(unix)]
use std::os::unix::{fs::PermissionsExt, process::CommandExt};
use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use super::{free_port, skip, stdout, wait_until};

/// The user that the server runs as when the tests run as root, which PostgreSQL refuses.
#[cfg(unix)]
const NOBODY: u32 = 65534;

pub struct Postgres {
    pub url: String,
    programs: PathBuf,
    pub port: u16,
    folder: tempfile::TempDir,
}

/// The folder that holds PostgreSQL's programs. Debian keeps them off the `PATH`.
fn find_programs() -> Option<PathBuf> {
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten();
    let debian_folders = versions.map(|version| version.unwrap().path().join("bin"));
    let path = std::env::var_os("PATH").unwrap_or_default();
    let found = debian_folders
        .chain(std::env::split_paths(&path))
        .find(|folder| folder.join("initdb").exists());
    if found.is_none() {
        let thread = std::thread::current();
        let test = thread.name().unwrap();
        skip(&format!(
            "{test} on PostgreSQL, since its server is not installed"
        ));
    }
    found
}

#[cfg(unix)]
fn give_to_server(path: &Path) {
    if super::system::is_root() {
        std::os::unix::fs::chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
    }
}

#[cfg(windows)]
fn give_to_server(_path: &Path) {}

impl Postgres {
    /// Whether the server is installed. If it is not, this reports that the test is skipped.
    pub fn is_installed() -> bool {
        find_programs().is_some()
    }

    /// Creates a database and starts its server. If that is not installed, this reports that the
    /// test is skipped and returns `None`.
    pub fn start() -> Option<Self> {
        let server = Self::without_data(find_programs()?);
        let flags = [
            "--no-sync",
            "--auth=trust",
            "--username=loggia",
            "--encoding=UTF8",
        ];
        stdout(server.program("initdb").args(flags).output().unwrap());
        server.start_server();
        Some(server)
    }

    fn without_data(programs: PathBuf) -> Self {
        let port = free_port();
        let folder = tempfile::tempdir().unwrap();
        give_to_server(folder.path());
        Self {
            url: format!("postgres://loggia@127.0.0.1:{port}/postgres"),
            programs,
            port,
            folder,
        }
    }

    /// Starts a standby of this server, for which every later commit here waits.
    pub fn start_synchronous_standby(&self) -> Self {
        let standby = Self::without_data(self.programs.clone());
        let mut backup = standby.program("pg_basebackup");
        backup.args([
            "--pgdata=data",
            "--write-recovery-conf",
            "--checkpoint=fast",
            "--no-sync",
        ]);
        stdout(backup.args(["--dbname", &self.url]).output().unwrap());
        standby.start_server();
        self.query("ALTER SYSTEM SET synchronous_standby_names = '*'");
        self.query("SELECT pg_reload_conf()");
        wait_until(|| self.query("SELECT sync_state FROM pg_stat_replication") == "sync");
        standby
    }

    /// Turns a standby into a primary.
    pub fn promote(&self) {
        stdout(
            self.program("pg_ctl")
                .args(["promote", "--wait"])
                .output()
                .unwrap(),
        );
    }

    /// Restarts the server as a standby, as the old primary is after a switchover.
    pub fn restart_as_standby(&self) {
        self.crash();
        self.write_file("standby.signal", "");
        self.start_server();
    }

    /// Restarts the server with this certificate and key, in PEM.
    pub fn restart_with_tls(&self, certificate: &str, key: &str) {
        self.write_file("server.crt", certificate);
        self.write_file("server.key", key);
        self.query("ALTER SYSTEM SET ssl = on");
        self.crash();
        self.start_server();
    }

    fn write_file(&self, name: &str, text: &str) {
        let path = self.folder.path().join("data").join(name);
        fs::write(&path, text).unwrap();
        #[cfg(unix)]
        fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
        give_to_server(&path);
    }

    /// Runs a statement, and returns its rows as text.
    pub fn query(&self, statement: &str) -> String {
        self.client("psql", &["-XAtc", statement]).trim_end().into()
    }

    fn program(&self, name: &str) -> Command {
        let mut command = Command::new(self.programs.join(name));
        command
            .env_clear()
            .env("PGDATA", self.folder.path().join("data"))
            .current_dir(&self.folder);
        #[cfg(unix)]
        if super::system::is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    /// Runs a client program such as `psql` against the database, and returns its output.
    pub fn client(&self, name: &str, arguments: &[&str]) -> String {
        let mut command = Command::new(self.programs.join(name));
        stdout(
            command
                .env_clear()
                .args(arguments)
                .args(["--dbname", &self.url])
                .output()
                .unwrap(),
        )
    }

    /// Starts the server, for the first time or after `crash`.
    pub fn start_server(&self) {
        let options = format!(
            "-p {} -c listen_addresses=127.0.0.1 -c unix_socket_directories='' -c fsync=off",
            self.port
        );
        stdout(
            self.program("pg_ctl")
                .args(["start", "--wait", "--log=log", "-o", &options])
                .output()
                .unwrap(),
        );
    }

    /// Stops the server at once, with no clean shutdown.
    pub fn crash(&self) {
        let _ = self
            .program("pg_ctl")
            .args(["stop", "--mode=immediate"])
            .output();
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.crash();
    }
}
