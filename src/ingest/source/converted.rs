//! Temporary copies of files that had to be converted to lines before they could be read.
//!
//! A copy is an unnamed file in the data folder, so it takes no memory and vanishes with the
//! process.

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use quick_cache::sync::Cache;

use super::{assemblies::Assemblies, connections::close_idle_connections, records::Records};
use crate::{
    ingest::{
        harness::Labels,
        roots::{FileStat, Location, OpenError, OpenFile, SessionId},
    },
    support::time::Time,
};

const MAX_COPIES: usize = 16;
const IDLE_TIMEOUT: Duration = Duration::from_secs(60);

pub(crate) struct ConvertedFiles {
    /// The copies of stores that change in place, which grow and are not made anew.
    pub assemblies: Assemblies,
    folder: PathBuf,
    /// Readers of one file lock its slot in turn, so that only the first has to convert it.
    slots: Cache<(PathBuf, SessionId), Arc<Mutex<Option<Conversion>>>>,
}

struct Conversion {
    copy: Arc<File>,
    labels: Option<Labels>,
    /// The stat of the original file, with the length of the copy.
    stat: FileStat,
    /// Whether any later change to the original is sure to change its stat.
    settled: bool,
    last_used: Instant,
}

impl Conversion {
    fn is_current(&self, original: &FileStat) -> bool {
        self.settled && original.is_source_of(&self.stat)
    }
}

impl ConvertedFiles {
    pub fn new(folder: &Path) -> Self {
        Self {
            assemblies: Assemblies::new(folder),
            folder: folder.into(),
            slots: Cache::new(MAX_COPIES),
        }
    }

    /// Frees the disk space of copies that have not been read lately, and closes idle databases.
    pub fn drop_unused(&self) {
        self.assemblies.save_orders();
        self.assemblies.drop_unused();
        close_idle_connections();
        self.slots.retain(|_, slot| {
            // A slot that is locked is in use.
            slot.try_lock().is_none_or(|conversion| {
                conversion
                    .as_ref()
                    .is_some_and(|conversion| conversion.last_used.elapsed() < IDLE_TIMEOUT)
            })
        });
    }

    /// Opens the copy of a file, first making it with `convert` if it is missing or out of date.
    /// `convert` returns the labels, if the file is a document.
    pub(super) fn open(
        &self,
        file: &Location,
        transcript: &SessionId,
        convert: impl FnOnce(&OpenFile, &mut File) -> io::Result<Option<Labels>>,
    ) -> Result<Records, OpenError> {
        let key = (file.path().to_owned(), transcript.clone());
        let Ok(slot) = self
            .slots
            .get_or_insert_with(&key, || Ok::<_, std::convert::Infallible>(Arc::default()));
        let mut slot = slot.lock();
        let now = Time::now();
        let original = file.open()?;
        let conversion = match slot.take() {
            Some(previous) if previous.is_current(&original.stat) => previous,
            previous => match self.make_copy(&original, now, convert) {
                Ok(fresh) => {
                    tracing::debug!(
                        path = %file.path().display(),
                        bytes = fresh.stat.len,
                        elapsed_ms = Time::now().0 - now.0,
                        "converted a file to lines"
                    );
                    fresh
                }
                // While the harness is still writing, the previous version is served.
                Err(cause) => previous
                    .filter(|_| original.stat.may_be_half_written())
                    .ok_or(OpenError::Unreadable(cause))?,
            },
        };
        let conversion = slot.insert(Conversion {
            last_used: Instant::now(),
            ..conversion
        });
        let mut records = Records::new(conversion.copy.clone(), conversion.stat);
        records.labels.clone_from(&conversion.labels);
        Ok(records)
    }

    /// `opened_after` is a time from before the original was opened.
    fn make_copy(
        &self,
        original: &OpenFile,
        opened_after: Time,
        convert: impl FnOnce(&OpenFile, &mut File) -> io::Result<Option<Labels>>,
    ) -> io::Result<Conversion> {
        let mut copy = tempfile::tempfile_in(&self.folder)?;
        let labels = convert(original, &mut copy)?;
        Ok(Conversion {
            labels,
            stat: original.stat.with_len(copy.metadata()?.len()),
            copy: copy.into(),
            settled: original.stat.is_settled(opened_after),
            last_used: Instant::now(),
        })
    }
}
