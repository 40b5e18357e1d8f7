//! loggia's data folder, which holds its databases, its keys and the running service's address.
#![expect(clippy::disallowed_methods, reason = "these are loggia's own files")]

use std::{
    fs::{self, DirBuilder, File, OpenOptions, TryLockError},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, bail};
use etcetera::BaseStrategy;
use serde::{Deserialize, Serialize};

use crate::{
    store::{access::Secret, audit::AuditKey},
    support::random,
};

const DATABASE: &str = "loggia.db";
const SEARCH_CACHE: &str = "search.db";
const LOCK: &str = "service.lock";
const ADDRESS: &str = "service.json";
const AUDIT_KEY: &str = "audit.key";
const OWNER_TOKEN: &str = "owner.token";

const LOCK_ATTEMPTS: usize = 10;
const LOCK_RETRY_DELAY: Duration = Duration::from_millis(20);

#[derive(Clone)]
pub(crate) struct DataDir(PathBuf);

/// How to reach the service that runs on a data folder.
#[derive(Serialize, Deserialize)]
pub(crate) struct Address {
    pub url: String,
    /// The SHA-256 of the service's TLS certificate, if it has one. A local client checks this
    /// hash, because the certificate need not name a loopback address.
    pub certificate: Option<String>,
}

impl DataDir {
    /// Uses the `chosen` folder, or else the platform's usual place for application data.
    pub fn new(chosen: Option<PathBuf>) -> anyhow::Result<Self> {
        if let Some(path) = chosen {
            return Ok(Self(path));
        }
        let platform = etcetera::base_strategy::choose_native_strategy()
            .context("cannot find a home folder; give --data-dir")?;
        Ok(Self(platform.data_dir().join("loggia")))
    }

    /// Returns the path of the main database. The folder and the file are created if necessary.
    pub fn database(&self) -> anyhow::Result<PathBuf> {
        self.create_database_file(DATABASE)
    }

    /// Returns the path of a node's search index. The file is created if necessary.
    pub fn search_cache(&self) -> anyhow::Result<PathBuf> {
        self.create_database_file(SEARCH_CACHE)
    }

    /// Deletes the search index. One that is no longer updated would keep words of deleted files.
    pub fn remove_search_cache(&self) {
        for suffix in ["", "-wal", "-shm"] {
            self.remove_if_possible(&format!("{SEARCH_CACHE}{suffix}"));
        }
    }

    /// Creates an empty file for a database unless one exists, and returns its path.
    fn create_database_file(&self, name: &str) -> anyhow::Result<PathBuf> {
        let path = self.0.join(name);
        // SQLite would make the file readable by all, and its journals copy the file's mode.
        // An existing file is never opened, since closing it would drop this process's locks on it.
        let created = self
            .create()
            .and_then(|()| owner_only().create_new(true).open(&path));
        match created {
            Err(error) if !path.is_file() => Err(error).with_context(|| self.unwritable()),
            _ => Ok(path),
        }
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Returns the folder for the checkpoints of transcripts' indexes.
    pub fn checkpoints_dir(&self) -> PathBuf {
        self.0.join("index")
    }

    /// Reads the key of the audit log, which is generated on first use.
    pub fn audit_key(&self) -> anyhow::Result<AuditKey> {
        let path = self.0.join(AUDIT_KEY);
        if !path.exists() {
            self.create_audit_key(&path)?;
        }
        let text =
            fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
        text.parse()
            .map_err(|why| anyhow::anyhow!("{}: {why}", path.display()))
    }

    fn create_audit_key(&self, path: &Path) -> anyhow::Result<()> {
        let temporary = format!("{AUDIT_KEY}.{}", random::id());
        self.write(&temporary, format!("{}\n", AuditKey::generate()).as_bytes())?;
        File::open(self.0.join(&temporary))
            .and_then(|file| file.sync_all())
            .with_context(|| self.unwritable())?;
        // A hard link never replaces a file, so two commands that start together use the same key.
        // If the link fails for another reason, the caller reports that it cannot read the key.
        if let Err(error) = fs::hard_link(self.0.join(&temporary), path) {
            tracing::debug!(%error, "did not install a new audit key");
        }
        self.remove_if_possible(&temporary);
        Ok(())
    }

    /// Returns the token that the command line uses for this folder's service, if one is saved.
    pub fn owner_token(&self) -> Option<Secret> {
        fs::read_to_string(self.0.join(OWNER_TOKEN))
            .ok()
            .map(|text| Secret::new(&text))
    }

    pub fn save_owner_token(&self, token: &Secret) -> anyhow::Result<()> {
        self.write(OWNER_TOKEN, format!("{}\n", token.reveal()).as_bytes())
    }

    fn create(&self) -> io::Result<()> {
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&self.0)
    }

    /// Returns the message for any failure to write to the folder.
    fn unwritable(&self) -> String {
        format!(
            "cannot write to the data folder {} (choose another with --data-dir)",
            self.0.display()
        )
    }

    /// Claims the folder for one service, until the returned file is closed or the process dies.
    pub fn lock(&self) -> anyhow::Result<File> {
        let file = self
            .create()
            .and_then(|()| owner_only().create(true).open(self.0.join(LOCK)));
        let file = file.with_context(|| self.unwritable())?;
        // A client holds the lock for an instant when it looks for a service, so try again.
        for _ in 0..LOCK_ATTEMPTS {
            match file.try_lock() {
                Ok(()) => {
                    // A crashed service left its address, where another program may listen now.
                    self.remove_if_possible(ADDRESS);
                    return Ok(file);
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(LOCK_RETRY_DELAY),
                Err(TryLockError::Error(error)) => {
                    return Err(error).with_context(|| self.unwritable());
                }
            }
        }
        bail!(
            "another loggia is already serving from {}; stop it, or choose another --data-dir",
            self.0.display()
        )
    }

    /// Saves the service's address, so that the command line can find it.
    pub fn save_address(&self, address: &Address) -> anyhow::Result<()> {
        self.write(ADDRESS, &serde_json::to_vec(address)?)
    }

    /// Returns the address of the service that is running on this folder now.
    pub fn running_service(&self) -> anyhow::Result<Address> {
        self.read_address().with_context(|| {
            format!(
                "no loggia is running on {}; start one with `loggia serve`, or give --url",
                self.0.display()
            )
        })
    }

    /// Returns the saved address, unless no service holds the lock and so the address is stale.
    fn read_address(&self) -> Option<Address> {
        let is_locked = File::open(self.0.join(LOCK))
            .ok()?
            .try_lock_shared()
            .is_err();
        if !is_locked {
            return None;
        }
        let json = fs::read(self.0.join(ADDRESS)).ok()?;
        serde_json::from_slice(&json).ok()
    }

    /// Deletes a file that the caller can carry on without deleting.
    fn remove_if_possible(&self, name: &str) {
        if let Err(error) = fs::remove_file(self.0.join(name))
            && error.kind() != io::ErrorKind::NotFound
        {
            tracing::debug!(name, %error, "cannot remove a file from the data folder");
        }
    }

    /// Replaces a file atomically. Only its owner can read the new file.
    fn write(&self, name: &str, contents: &[u8]) -> anyhow::Result<()> {
        let temporary = self.0.join(format!("{name}.new"));
        let written = owner_only()
            .create(true)
            .truncate(true)
            .open(&temporary)
            .and_then(|mut file| {
                file.write_all(contents)?;
                fs::rename(&temporary, self.0.join(name))
            });
        written.with_context(|| self.unwritable())
    }
}

/// Returns options for writing a file that only its owner can read.
fn owner_only() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true).mode(0o600);
    options
}
