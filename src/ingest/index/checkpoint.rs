//! Saves indexes to disk, one file for each transcript, so that a restart need not read it all.
//!
//! Checkpoints are a cache. If one is missing, damaged or from another version of loggia, loading
//! it gives `None` and the index is rebuilt. That is why read errors are ignored here.
//!
//! A file has three sections, so that a reader can stop when it has what it needs:
//!
//! 1. The [`LastLocation`] and the [`IndexHeader`].
//! 2. The header's [`Fingerprint`] and the [`UsageLedger`].
//! 3. The rest of the [`IndexTables`].
//!
//! Each section is its length, its checksum, and then its value encoded with postcard.
#![expect(clippy::disallowed_methods, reason = "these are loggia's own files")]

use std::{
    fs::{self, File},
    io::{self, BufWriter, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use foldhash::HashSet;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use xxhash_rust::xxh3::{Xxh3, xxh3_64, xxh3_64_with_seed, xxh3_128};

use super::{Fingerprint, IndexHeader, IndexTables, UsageLedger};
use crate::{
    ingest::{harness, harness::Identity, roots::SessionId},
    model::Prices,
    support::platform,
};

/// Raise this when any type in a checkpoint changes. Postcard goes by the order of fields.
const FORMAT: u32 = 15;
const WRITE_BUFFER_BYTES: usize = 64 << 10;

/// Says which transcript a checkpoint belongs to, and where its files were.
#[derive(Serialize, Deserialize)]
pub(crate) struct LastLocation {
    pub runtime: String,
    /// The numbering version that the harness had when the index was made.
    pub numbering: u32,
    pub identity: Identity,
    pub files: Vec<PathBuf>,
}

/// The folder of checkpoint files.
pub(crate) struct Checkpoints {
    folder: PathBuf,
    /// Depends on loggia's version, `FORMAT` and the prices, so checksums from others never match.
    checksum_seed: u64,
}

impl Checkpoints {
    pub fn new(folder: PathBuf) -> Self {
        let version = format!("{} {FORMAT}", env!("CARGO_PKG_VERSION"));
        Self {
            folder,
            checksum_seed: xxh3_64(version.as_bytes()) ^ Prices::current().version,
        }
    }

    fn path(&self, id: &SessionId) -> PathBuf {
        self.folder.join(format!("{:032x}", name_of(id)))
    }

    /// Loads the header, unless the harness has since changed how it numbers entries.
    pub fn load_header(&self, id: &SessionId) -> Option<(LastLocation, IndexHeader)> {
        let (location, header) = self.read_first_section(&self.path(id))?;
        let is_current = harness::for_runtime(&location.runtime)?.numbering() == location.numbering;
        is_current.then_some((location, header))
    }

    /// Loads only the ledger, if the checkpoint covers exactly the bytes of `fingerprint`.
    pub fn load_ledger(&self, id: &SessionId, fingerprint: &Fingerprint) -> Option<UsageLedger> {
        let mut file = File::open(self.path(id)).ok()?;
        self.read_ledger(&mut file, fingerprint)
    }

    /// Loads the tables, if the checkpoint covers exactly the bytes of `fingerprint`.
    pub fn load_tables(&self, id: &SessionId, fingerprint: &Fingerprint) -> Option<IndexTables> {
        let mut file = File::open(self.path(id)).ok()?;
        let ledger = self.read_ledger(&mut file, fingerprint)?;
        let mut tables: IndexTables = self.read_section(&mut file)?;
        tables.ledger = ledger;
        Some(tables)
    }

    /// Writes a temporary file and renames it, so that no reader sees half a checkpoint.
    pub fn save(
        &self,
        location: &LastLocation,
        header: &IndexHeader,
        tables: &IndexTables,
    ) -> io::Result<()> {
        let path = self.path(&location.identity.id);
        let temporary = path.with_extension("new");
        platform::create_private_folder(&self.folder)?;
        let mut file = platform::private_file_options()
            .create(true)
            .truncate(true)
            .open(&temporary)?;
        self.write_section(&mut file, &(location, header))?;
        self.write_section(&mut file, &(header.fingerprint, &tables.ledger))?;
        self.write_section(&mut file, tables)?;
        fs::rename(temporary, path)
    }

    pub fn remove(&self, id: &SessionId) {
        // There may be no checkpoint, and `remove_orphans` tries again after the next start.
        let _ = fs::remove_file(self.path(id));
    }

    /// Removes the checkpoints of transcripts that were deleted while loggia was not running.
    /// A checkpoint is kept if its transcript is in `found`, or if `may_still_exist` says so.
    pub fn remove_orphans<'a>(
        &self,
        found: impl Iterator<Item = &'a SessionId>,
        may_still_exist: impl Fn(LastLocation) -> bool,
    ) {
        let in_use: HashSet<u128> = found.map(name_of).collect();
        // The folder does not exist until the first checkpoint is saved.
        let Ok(files) = fs::read_dir(&self.folder) else {
            return;
        };
        for path in files.flatten().map(|file| file.path()) {
            // Ignoring the extension protects the temporary file of a save that is under way.
            let stem = path.file_stem().and_then(|stem| stem.to_str());
            let name = stem.and_then(|stem| u128::from_str_radix(stem, 16).ok());
            let is_kept = name.is_some_and(|name| in_use.contains(&name))
                || self
                    .read_first_section(&path)
                    .is_some_and(|(location, _)| may_still_exist(location));
            if !is_kept && let Err(error) = fs::remove_file(&path) {
                tracing::debug!(path = %path.display(), %error, "cannot remove a checkpoint");
            }
        }
    }

    fn read_first_section(&self, path: &Path) -> Option<(LastLocation, IndexHeader)> {
        self.read_section(&mut File::open(path).ok()?)
    }

    /// Skips the first section and reads the second, which leaves `file` at the tables.
    fn read_ledger(&self, file: &mut File, fingerprint: &Fingerprint) -> Option<UsageLedger> {
        let first_section = SectionPrefix::read(file)?;
        file.seek_relative(first_section.len.try_into().ok()?)
            .ok()?;
        let (saved, ledger): (Fingerprint, UsageLedger) = self.read_section(file)?;
        (saved == *fingerprint).then_some(ledger)
    }

    fn write_section(&self, file: &mut File, value: &impl Serialize) -> io::Result<()> {
        // The tables of a large transcript take megabytes, so they are not first encoded in memory.
        let start = file.stream_position()?;
        file.seek_relative(SectionPrefix::BYTES)?;
        let checksum = Xxh3::with_seed(self.checksum_seed);
        let mut writer =
            BufWriter::with_capacity(WRITE_BUFFER_BYTES, ChecksumWriter(file, checksum));
        postcard::to_io(value, &mut writer).map_err(io::Error::other)?;
        let ChecksumWriter(file, checksum) =
            writer.into_inner().map_err(|error| error.into_error())?;
        let end = file.stream_position()?;
        file.seek(SeekFrom::Start(start))?;
        let prefix = SectionPrefix {
            len: end - start - SectionPrefix::BYTES as u64,
            checksum: checksum.digest(),
        };
        prefix.write(file)?;
        file.seek(SeekFrom::Start(end)).map(drop)
    }

    fn read_section<T: DeserializeOwned>(&self, file: &mut File) -> Option<T> {
        let prefix = SectionPrefix::read(file)?;
        // A damaged length must not cause a huge allocation.
        let len = prefix.len.min(file.metadata().ok()?.len());
        let mut bytes = vec![0; len as usize];
        file.read_exact(&mut bytes).ok()?;
        if xxh3_64_with_seed(&bytes, self.checksum_seed) != prefix.checksum {
            return None;
        }
        postcard::from_bytes(&bytes).ok()
    }
}

/// A file's name is a hash, because some filesystems confuse ids that differ only in case.
fn name_of(id: &SessionId) -> u128 {
    xxh3_128(id.as_str().as_bytes())
}

/// The two little-endian numbers that come before a section's bytes.
struct SectionPrefix {
    len: u64,
    checksum: u64,
}

impl SectionPrefix {
    const BYTES: i64 = 16;

    fn read(file: &mut File) -> Option<Self> {
        let mut numbers = [[0; 8]; 2];
        file.read_exact(numbers.as_flattened_mut()).ok()?;
        let [len, checksum] = numbers.map(u64::from_le_bytes);
        Some(Self { len, checksum })
    }

    fn write(&self, file: &mut File) -> io::Result<()> {
        let numbers = [self.len, self.checksum].map(u64::to_le_bytes);
        file.write_all(numbers.as_flattened())
    }
}

struct ChecksumWriter<'a>(&'a mut File, Xxh3);

impl Write for ChecksumWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.0.write(bytes)?;
        self.1.update(&bytes[..written]);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
