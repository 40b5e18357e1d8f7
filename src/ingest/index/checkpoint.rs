//! Indexes on disk, a file for each transcript. They are a cache: one that is missing, damaged or
//! from another version is made again.
#![expect(clippy::disallowed_methods, reason = "these are loggia's own files")]

use std::{
    collections::HashSet,
    fs::{
        DirBuilder, File, {self},
    },
    io::{
        Read, Seek, Write, {self},
    },
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::PathBuf,
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed, xxh3_128};

use super::{Fingerprint, IndexHeader, IndexTables, UsageLedger};
use crate::ingest::{harness, harness::Identity, roots::SessionId};

/// Raise it when `IndexHeader` or `IndexTables` changes.
const FORMAT: u32 = 6;

/// Which transcript a checkpoint is of, and where its files were.
#[derive(Serialize, Deserialize)]
pub(crate) struct LastLocation {
    pub runtime: String,
    /// The numbering version that the harness had when the index was made.
    pub numbering: u32,
    pub identity: Identity,
    pub files: Vec<PathBuf>,
}

/// A file is a head, a ledger and tables, so that each reader takes only what it needs.
pub(crate) struct Checkpoints {
    folder: PathBuf,
    /// Seeds each section's checksum, so that another version's does not match.
    version: u64,
}

impl Checkpoints {
    pub fn new(folder: PathBuf) -> Self {
        Self {
            folder,
            version: xxh3_64(format!("{} {FORMAT}", env!("CARGO_PKG_VERSION")).as_bytes()),
        }
    }

    /// Hashed, since ids that differ only in case are one name on some filesystems.
    fn path(&self, id: &SessionId) -> PathBuf {
        self.folder
            .join(format!("{:032x}", xxh3_128(id.as_str().as_bytes())))
    }

    pub fn header(&self, id: &SessionId) -> Option<(LastLocation, IndexHeader)> {
        let (location, header): (LastLocation, _) =
            self.read_section(&mut File::open(self.path(id)).ok()?)?;
        let is_current = harness::for_runtime(&location.runtime)?.numbering() == location.numbering;
        is_current.then_some((location, header))
    }

    pub fn ledger(&self, id: &SessionId, fingerprint: &Fingerprint) -> Option<UsageLedger> {
        self.open_at_tables(id, fingerprint)
            .map(|(_, ledger)| ledger)
    }

    pub fn tables(&self, id: &SessionId, fingerprint: &Fingerprint) -> Option<IndexTables> {
        let (mut file, ledger) = self.open_at_tables(id, fingerprint)?;
        let mut tables: IndexTables = self.read_section(&mut file)?;
        tables.ledger = ledger;
        Some(tables)
    }

    fn open_at_tables(
        &self,
        id: &SessionId,
        fingerprint: &Fingerprint,
    ) -> Option<(File, UsageLedger)> {
        let mut file = File::open(self.path(id)).ok()?;
        let (len, _) = read_frame(&mut file)?;
        file.seek_relative(len.try_into().ok()?).ok()?;
        let (saved, ledger): (Fingerprint, _) = self.read_section(&mut file)?;
        (saved == *fingerprint).then_some((file, ledger))
    }

    pub fn save(
        &self,
        transcript: &LastLocation,
        header: &IndexHeader,
        tables: &IndexTables,
    ) -> io::Result<()> {
        let (path, mut options) = (self.path(&transcript.identity.id), File::options());
        let draft = path.with_extension("new");
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&self.folder)?;
        let mut file = options
            .write(true)
            .create(true)
            .truncate(true)
            .mode(0o600)
            .open(&draft)?;
        self.write_section(&mut file, &(transcript, header))?;
        self.write_section(&mut file, &(header.fingerprint, &tables.ledger))?;
        self.write_section(&mut file, tables)?;
        fs::rename(draft, path)
    }

    pub fn remove(&self, id: &SessionId) {
        let _ = fs::remove_file(self.path(id));
    }

    /// Removes those of transcripts that went while the service was not running: any that is not
    /// among `found`, unless `may_be_there`.
    pub fn remove_strays<'a>(
        &self,
        found: impl Iterator<Item = &'a SessionId>,
        may_be_there: impl Fn(LastLocation) -> bool,
    ) {
        let kept: HashSet<PathBuf> = found.map(|id| self.path(id)).collect();
        for path in fs::read_dir(&self.folder)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
        {
            let last_location =
                || self.read_section::<(_, IndexHeader)>(&mut File::open(&path).ok()?);
            if !kept.contains(&path.with_extension(""))
                && !last_location().is_some_and(|(it, _)| may_be_there(it))
            {
                let _ = fs::remove_file(path);
            }
        }
    }

    fn write_section(&self, file: &mut File, value: &impl Serialize) -> io::Result<()> {
        let bytes = postcard::to_stdvec(value).map_err(io::Error::other)?;
        file.write_all(
            [bytes.len() as u64, xxh3_64_with_seed(&bytes, self.version)]
                .map(u64::to_le_bytes)
                .as_flattened(),
        )?;
        file.write_all(&bytes)
    }

    fn read_section<T: DeserializeOwned>(&self, file: &mut File) -> Option<T> {
        let (len, checksum) = read_frame(file)?;
        let mut bytes = vec![0; len.min(file.metadata().ok()?.len()) as usize];
        file.read_exact(&mut bytes).ok()?;
        (xxh3_64_with_seed(&bytes, self.version) == checksum)
            .then(|| postcard::from_bytes(&bytes).ok())?
    }
}

/// A section's length and checksum.
fn read_frame(file: &mut File) -> Option<(u64, u64)> {
    let mut frame = [[0; 8]; 2];
    file.read_exact(frame.as_flattened_mut()).ok()?;
    Some(frame.map(u64::from_le_bytes).into())
}
