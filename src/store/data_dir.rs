//! loggia's own folder: the database, and what tells the command line where its node listens.
#![expect(clippy::disallowed_methods, reason = "these are loggia's own files")]

use std::{
    fs::{
        DirBuilder, File, OpenOptions, TryLockError, {self},
    },
    io::{
        Write, {self},
    },
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::PathBuf,
    time::Duration,
};

use anyhow::{Context, bail};
use etcetera::BaseStrategy;
use serde::{Deserialize, Serialize};

use crate::{
    store::{access::Secret, audit::AuditKey},
    support::random,
};

const LOCK: &str = "service.lock";
const ADDRESS: &str = "service.json";
const AUDIT_KEY: &str = "audit.key";
const OWNER_TOKEN: &str = "owner.token";

#[derive(Clone)]
pub(crate) struct DataDir(PathBuf);

/// How to reach the service that runs on a data folder.
#[derive(Serialize, Deserialize)]
pub(crate) struct Address {
    pub url: String,
    /// With TLS, the SHA-256 of its certificate, which need not name a loopback address.
    pub certificate: Option<String>,
}

impl DataDir {
    pub fn new(chosen: Option<PathBuf>) -> anyhow::Result<Self> {
        if let Some(path) = chosen {
            return Ok(Self(path));
        }
        let platform = etcetera::base_strategy::choose_native_strategy();
        Ok(Self(
            platform
                .context("cannot find a home folder; give --data-dir")?
                .data_dir()
                .join("loggia"),
        ))
    }

    /// Makes the folder if need be, and gives the path of the database in it.
    pub fn database(&self) -> anyhow::Result<PathBuf> {
        self.private_database("loggia.db")
    }

    /// With `afresh`, what was there is removed.
    pub fn search_cache(&self, afresh: bool) -> anyhow::Result<PathBuf> {
        for suffix in ["", "-wal", "-shm"].iter().filter(|_| afresh) {
            let _ = fs::remove_file(self.0.join(format!("search.db{suffix}")));
        }
        self.private_database("search.db")
    }

    /// An index that is no longer kept up would hold the terms of deleted files.
    pub fn remove_search_cache(&self) {
        self.search_cache(true)
            .iter()
            .for_each(|empty| drop(fs::remove_file(empty)));
    }

    fn private_database(&self, name: &str) -> anyhow::Result<PathBuf> {
        let path = self.0.join(name);
        // SQLite would make the file readable by all, and its journals copy the file's mode.
        // An existing one is left alone: closing it would drop this process's locks on it.
        match self
            .create()
            .and_then(|()| private().create_new(true).open(&path))
        {
            Err(error) if !path.is_file() => Err(error).with_context(|| self.unwritable()),
            _ => Ok(path),
        }
    }

    pub fn path(&self) -> &std::path::Path {
        &self.0
    }

    pub fn indexes(&self) -> PathBuf {
        self.0.join("index")
    }

    /// Makes one on first use.
    pub fn audit_key(&self) -> anyhow::Result<AuditKey> {
        let path = self.0.join(AUDIT_KEY);
        if !path.exists() {
            // A link never replaces a file, so of two commands that start at once, both use the winner's.
            let draft = format!("{AUDIT_KEY}.{}", random::id());
            self.write(&draft, format!("{}\n", AuditKey::generate()).as_bytes())?;
            File::open(self.0.join(&draft))
                .and_then(|file| file.sync_all())
                .with_context(|| self.unwritable())?;
            let _ = fs::hard_link(self.0.join(&draft), &path);
            let _ = fs::remove_file(self.0.join(draft));
        }
        let text =
            fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
        text.parse()
            .map_err(|why| anyhow::anyhow!("{}: {why}", path.display()))
    }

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
            .and_then(|()| private().create(true).open(self.0.join(LOCK)));
        let file = file.with_context(|| self.unwritable())?;
        // A client holds the lock for an instant when it looks for a service.
        for _ in 0..10 {
            match file.try_lock() {
                Ok(()) => {
                    // A service that crashed left its address, which may be anyone's by now.
                    let _ = fs::remove_file(self.0.join(ADDRESS));
                    return Ok(file);
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(20)),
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

    pub fn announce(&self, address: &Address) -> anyhow::Result<()> {
        self.write(ADDRESS, &serde_json::to_vec(address)?)
    }

    /// The address of the service that is running on this folder now.
    pub fn running_service(&self) -> anyhow::Result<Address> {
        let locked =
            File::open(self.0.join(LOCK)).is_ok_and(|lock| lock.try_lock_shared().is_err());
        let address = fs::read(self.0.join(ADDRESS)).ok().filter(|_| locked);
        address
            .and_then(|json| serde_json::from_slice(&json).ok())
            .with_context(|| {
                format!(
                    "no loggia is running on {}; start one with `loggia serve`, or give --url",
                    self.0.display()
                )
            })
    }

    /// Replaces a file whole, readable by its owner alone.
    fn write(&self, name: &str, contents: &[u8]) -> anyhow::Result<()> {
        let draft = self.0.join(format!("{name}.new"));
        let written = private()
            .create(true)
            .truncate(true)
            .open(&draft)
            .and_then(|mut file| {
                file.write_all(contents)?;
                fs::rename(&draft, self.0.join(name))
            });
        written.with_context(|| self.unwritable())
    }
}

fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true).mode(0o600);
    options
}
