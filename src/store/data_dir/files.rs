//! The files in the data folder: its databases, its keys and its log.
#![expect(clippy::disallowed_methods, reason = "these are loggia's own files")]

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::Context;

use crate::{
    store::{access::Secret, audit::AuditKey},
    support::{platform, random},
};

const DATABASE: &str = "loggia.db";
const SEARCH_CACHE: &str = "search.db";
const LOG: &str = "loggia.log";
const AUDIT_KEY: &str = "audit.key";
const SETUP_RECORD: &str = "setup.json";
const OWNER_TOKEN: &str = "owner.token";

#[derive(Clone)]
pub(crate) struct DataDir(PathBuf);

impl DataDir {
    /// Uses the `chosen` folder, or else the platform's usual place for application data.
    pub fn new(chosen: Option<PathBuf>) -> anyhow::Result<Self> {
        let path = chosen
            .or_else(|| Some(platform::data_folder()?.join("loggia")))
            .context("cannot find a home folder; give --data-dir")?;
        Ok(Self(std::path::absolute(path).context("--data-dir")?))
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
        let created = self.create().and_then(|()| {
            platform::private_file_options()
                .create_new(true)
                .open(&path)
        });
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

    /// Returns the path of the log that a node writes when it runs in the background.
    pub fn log_file(&self) -> PathBuf {
        self.0.join(LOG)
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
        platform::private_file_options()
            .open(self.0.join(&temporary))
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

    /// Returns what `loggia setup` has noted about its changes, if anything.
    pub fn setup_record(&self) -> Option<Vec<u8>> {
        fs::read(self.0.join(SETUP_RECORD)).ok()
    }

    pub fn save_setup_record(&self, json: &[u8]) -> anyhow::Result<()> {
        self.create().with_context(|| self.unwritable())?;
        self.write(SETUP_RECORD, json)
    }

    pub(super) fn create(&self) -> io::Result<()> {
        platform::create_private_folder(&self.0)
    }

    /// Returns the message for any failure to write to the folder.
    pub(super) fn unwritable(&self) -> String {
        format!(
            "cannot write to the data folder {} (choose another with --data-dir)",
            self.0.display()
        )
    }

    /// Deletes a file that the caller can carry on without deleting.
    pub(super) fn remove_if_possible(&self, name: &str) {
        if let Err(error) = fs::remove_file(self.0.join(name))
            && error.kind() != io::ErrorKind::NotFound
        {
            tracing::debug!(name, %error, "cannot remove a file from the data folder");
        }
    }

    /// Replaces a file atomically. Only its owner can read the new file.
    pub(super) fn write(&self, name: &str, contents: &[u8]) -> anyhow::Result<()> {
        let temporary = self.0.join(format!("{name}.new"));
        let written = platform::private_file_options()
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
