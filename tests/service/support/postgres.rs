//! A PostgreSQL server that one test starts for itself on loopback.

use std::{fs, os::unix::process::CommandExt, path::PathBuf, process::Command};

use super::{free_port, skip, stdout};

/// The user that the server runs as when the tests run as root, which PostgreSQL refuses.
const NOBODY: u32 = 65534;

pub struct Postgres {
    pub url: String,
    programs: PathBuf,
    port: u16,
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

impl Postgres {
    /// Whether the server is installed. If it is not, this reports that the test is skipped.
    pub fn is_installed() -> bool {
        find_programs().is_some()
    }

    /// Creates a database and starts its server. If that is not installed, this reports that the
    /// test is skipped and returns `None`.
    pub fn start() -> Option<Self> {
        let programs = find_programs()?;
        let port = free_port();
        let folder = tempfile::tempdir().unwrap();
        if rustix::process::geteuid().is_root() {
            std::os::unix::fs::chown(&folder, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let server = Self {
            url: format!("postgres://loggia@127.0.0.1:{port}/postgres"),
            programs,
            port,
            folder,
        };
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

    fn program(&self, name: &str) -> Command {
        let mut command = Command::new(self.programs.join(name));
        command
            .env_clear()
            .env("PGDATA", self.folder.path().join("data"))
            .current_dir(&self.folder);
        if rustix::process::geteuid().is_root() {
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
