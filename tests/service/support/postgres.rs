//! A PostgreSQL server of the test's own, on loopback.

use std::{fs, os::unix::process::CommandExt, path::PathBuf, process::Command};

use super::{free_port, skip, stdout};

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

pub struct Postgres {
    pub url: String,
    programs: PathBuf,
    port: u16,
    folder: tempfile::TempDir,
}

impl Postgres {
    /// `None`, and says so, if it is not installed.
    pub fn start() -> Option<Self> {
        let debian = fs::read_dir("/usr/lib/postgresql")
            .into_iter()
            .flatten()
            .map(|version| version.unwrap().path().join("bin"));
        let path = std::env::var_os("PATH").unwrap_or_default();
        let Some(programs) = debian
            .chain(std::env::split_paths(&path))
            .find(|folder| folder.join("initdb").exists())
        else {
            skip(&format!(
                "{} on PostgreSQL, since its server is not installed",
                std::thread::current().name().unwrap()
            ));
            return None;
        };
        let (port, folder) = (free_port(), tempfile::tempdir().unwrap());
        if rustix::process::geteuid().is_root() {
            std::os::unix::fs::chown(&folder, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let server = Self {
            url: format!("postgres://loggia@127.0.0.1:{port}/postgres"),
            programs,
            port,
            folder,
        };
        stdout(
            server
                .program("initdb")
                .args([
                    "--no-sync",
                    "--auth=trust",
                    "--username=loggia",
                    "--encoding=UTF8",
                ])
                .output()
                .unwrap(),
        );
        server.resume();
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

    /// Runs one of its client programs on it.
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

    pub fn resume(&self) {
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
