//! Holds many small values in one unnamed file, so that they take no memory while nobody reads them.

use std::{
    fs::File,
    io,
    path::PathBuf,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
};

use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_64;

use super::platform;

pub(crate) const MAX_VALUE_BYTES: usize = 2048;
/// A value takes a whole number of these, so that its place suits others of about its size.
const UNIT_BYTES: usize = 128;

pub(crate) struct ScratchFile {
    folder: PathBuf,
    /// This is made for the first value. The system deletes it when the process ends.
    file: OnceLock<File>,
    space: Mutex<Space>,
    /// After a read has failed, nothing more is trusted to the file.
    has_lost_value: AtomicBool,
    on_loss: Box<dyn Fn(&io::Error) + Send + Sync>,
}

#[derive(Default)]
struct Space {
    end_unit: u32,
    /// The first units of the places whose values were dropped, for each length in units.
    free: [Vec<u32>; MAX_VALUE_BYTES / UNIT_BYTES + 1],
}

/// A value in a [`ScratchFile`]. Dropping it frees its place.
pub(crate) struct StoredBytes {
    owner: Arc<ScratchFile>,
    first_unit: u32,
    len: u16,
    /// A write can fail after it has returned, which leaves zeros or an earlier value in the place.
    checksum: u16,
}

impl ScratchFile {
    /// `on_loss` is called each time that a value cannot be read back.
    pub fn new(folder: PathBuf, on_loss: impl Fn(&io::Error) + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self {
            folder,
            file: OnceLock::new(),
            space: Mutex::default(),
            has_lost_value: AtomicBool::default(),
            on_loss: Box::new(on_loss),
        })
    }

    /// Panics if there are more than [`MAX_VALUE_BYTES`].
    pub fn store(self: &Arc<Self>, bytes: &[u8]) -> io::Result<StoredBytes> {
        assert!(bytes.len() <= MAX_VALUE_BYTES);
        if self.has_lost_value.load(Ordering::SeqCst) {
            return Err(io::Error::other("the file has lost an earlier value"));
        }
        let stored = StoredBytes {
            first_unit: self.space.lock().take(bytes.len().div_ceil(UNIT_BYTES)),
            len: bytes.len() as u16,
            checksum: checksum(bytes),
            owner: self.clone(),
        };
        platform::write_all_at(self.file()?, bytes, stored.offset())?;
        Ok(stored)
    }

    fn file(&self) -> io::Result<&File> {
        if let Some(file) = self.file.get() {
            return Ok(file);
        }
        let file = tempfile::tempfile_in(&self.folder)?;
        Ok(self.file.get_or_init(|| file))
    }
}

impl Space {
    /// Returns the first unit of an unused place.
    fn take(&mut self, units: usize) -> u32 {
        self.free[units].pop().unwrap_or_else(|| {
            let first = self.end_unit;
            self.end_unit += units as u32;
            first
        })
    }
}

impl StoredBytes {
    /// Returns `None`, and reports the loss, if the bytes cannot be read as they were written.
    pub fn read(&self) -> Option<Vec<u8>> {
        let report_loss = |error: &io::Error| {
            self.owner.has_lost_value.store(true, Ordering::SeqCst);
            (self.owner.on_loss)(error);
        };
        self.read_checked().inspect_err(report_loss).ok()
    }

    fn read_checked(&self) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; self.len.into()];
        platform::read_exact_at(self.owner.file()?, &mut bytes, self.offset())?;
        if checksum(&bytes) != self.checksum {
            return Err(io::Error::other("the disk returned other bytes"));
        }
        Ok(bytes)
    }

    fn offset(&self) -> u64 {
        u64::from(self.first_unit) * UNIT_BYTES as u64
    }
}

fn checksum(bytes: &[u8]) -> u16 {
    xxh3_64(bytes) as u16
}

impl Drop for StoredBytes {
    fn drop(&mut self) {
        let units = usize::from(self.len).div_ceil(UNIT_BYTES);
        self.owner.space.lock().free[units].push(self.first_unit);
    }
}

#[cfg(test)]
mod tests {
    use proptest::{
        prelude::*,
        test_runner::{Config, RngSeed},
    };

    use super::*;

    proptest! {
        #![proptest_config(Config { cases: 32, rng_seed: RngSeed::Fixed(1), ..Config::default() })]

        #[test]
        fn values_read_the_same_while_others_are_replaced(
            writes in prop::collection::vec((0..8usize, 0..=MAX_VALUE_BYTES, any::<u8>()), 1..100),
        ) {
            let folder = tempfile::tempdir().unwrap();
            let file = ScratchFile::new(folder.path().into(), |_| ());
            let mut held: [Option<(StoredBytes, Vec<u8>)>; 8] = Default::default();
            for (index, len, byte) in writes {
                let bytes = vec![byte; len];
                held[index] = Some((file.store(&bytes).unwrap(), bytes));
                for (stored, bytes) in held.iter().flatten() {
                    prop_assert_eq!(&stored.read().unwrap(), bytes);
                }
            }
        }
    }

    #[test]
    fn a_value_that_is_stored_again_and_again_does_not_grow_the_file() {
        let folder = tempfile::tempdir().unwrap();
        let file = ScratchFile::new(folder.path().into(), |_| ());
        for len in 513..=640 {
            file.store(&vec![1; len]).unwrap();
        }
        assert_eq!(file.file().unwrap().metadata().unwrap().len(), 640);
    }

    #[test]
    fn changed_bytes_are_reported_as_lost_and_nothing_more_is_stored() {
        let folder = tempfile::tempdir().unwrap();
        let (report, losses) = std::sync::mpsc::channel();
        let file = ScratchFile::new(folder.path().into(), move |_| report.send(()).unwrap());
        let stored = file.store(b"first").unwrap();
        platform::write_all_at(file.file().unwrap(), &[0; 5], 0).unwrap();
        assert_eq!((stored.read(), losses.try_iter().count()), (None, 1));
        assert!(file.store(b"second").is_err());
    }

    #[test]
    fn a_folder_that_could_not_be_written_is_tried_again() {
        let parent = tempfile::tempdir().unwrap();
        let folder = parent.path().join("data");
        let file = ScratchFile::new(folder.clone(), |_| ());
        assert!(file.store(b"first").is_err());
        std::fs::create_dir(folder).unwrap();
        assert_eq!(file.store(b"second").unwrap().read().unwrap(), b"second");
    }
}
