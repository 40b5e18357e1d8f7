//! PgBouncer in transaction mode, in front of a test's PostgreSQL server.

use std::{fs, process::Command};

use super::{Postgres, Process, find_program, free_port, wait_until_listening};

pub struct PgBouncer {
    pub url: String,
    _process: Process,
    _folder: tempfile::TempDir,
}

impl PgBouncer {
    /// Starts it with these extra `settings`, or returns `None` if it is not installed.
    pub fn start(postgres: &Postgres, settings: &str) -> Option<Self> {
        let mut command = Command::new(find_program("pgbouncer")?);
        let (port, folder) = (free_port(), tempfile::tempdir().unwrap());
        let file = folder.path().join("pgbouncer.ini");
        let configuration = format!(
            "[databases]\npooled = host=127.0.0.1 port={} dbname=postgres user=loggia\n\
             [pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n\
             auth_type = any\npool_mode = transaction\nlog_connections = 0\n\
             log_disconnections = 0\n{settings}\n",
            postgres.port
        );
        fs::write(&file, configuration).unwrap();
        if super::system::is_root() {
            command.args(["--user", "nobody"]);
        }
        let process = Process::start(command.env_clear().arg(file));
        wait_until_listening(port);
        Some(Self {
            url: format!("postgres://loggia@127.0.0.1:{port}/pooled"),
            _process: process,
            _folder: folder,
        })
    }
}
