//! Keeps the assembled records of the transcripts that are in use, and frees the others.

use std::{
    collections::HashMap,
    io,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use super::{
    assembly::{Assembly, ReadStore},
    record_order::{OrderFile, remove_orphans},
    records::Records,
};
use crate::{
    ingest::roots::{FileStat, Location, OpenError, SessionId},
    support::time::Time,
};

/// Each assembly holds a file open.
const MAX_KEPT: usize = 128;
const KEPT_AFTER_READ: Duration = Duration::from_secs(60);
/// A session that has changed will probably change again, and then need not be read whole.
const KEPT_AFTER_CHANGE: Duration = Duration::from_secs(30 * 60);

/// A transcript's main file, and its id.
type SlotKey = (PathBuf, SessionId);

pub(crate) struct Assemblies {
    data_folder: PathBuf,
    /// Readers of one transcript lock its slot in turn, so that only the first reads the store.
    slots: Mutex<HashMap<SlotKey, Arc<Mutex<Slot>>>>,
}

pub(super) struct Slot {
    data_folder: PathBuf,
    order: OrderFile,
    assembly: Option<Assembly>,
    /// The store's stat before it was last read, and whether any later change is sure to alter it.
    stat: FileStat,
    is_settled: bool,
    expires: Instant,
}

impl Assemblies {
    pub(super) fn new(data_folder: &Path) -> Self {
        Self {
            data_folder: data_folder.into(),
            slots: Mutex::default(),
        }
    }

    fn order_folder(&self) -> PathBuf {
        self.data_folder.join("order")
    }

    /// Opens a transcript's records, after `update` has brought them up to date.
    pub(super) fn open(
        &self,
        file: &Location,
        id: &SessionId,
        update: impl FnOnce(&mut Slot) -> Result<(), OpenError>,
    ) -> Result<Records, OpenError> {
        let slot = self.slot(file, id);
        let mut slot = slot.lock();
        slot.keep_for(KEPT_AFTER_READ);
        let outcome = update(&mut slot);
        match (outcome, &slot.assembly) {
            (Ok(()), Some(assembly)) => Ok(assembly.records(slot.stat)),
            // The records keep their old stat, so the next refresh tries the store again.
            (Err(OpenError::Unreadable(cause)), Some(assembly)) if is_being_written(&cause) => {
                Ok(assembly.records(slot.stat))
            }
            (outcome, _) => Err(outcome.err().unwrap_or(OpenError::Missing)),
        }
    }

    fn slot(&self, file: &Location, id: &SessionId) -> Arc<Mutex<Slot>> {
        let key = (file.path().to_owned(), id.clone());
        let mut slots = self.slots.lock();
        let mut evicted = None;
        if slots.len() >= MAX_KEPT && !slots.contains_key(&key) {
            let unused = slots
                .iter()
                .filter_map(|(key, slot)| Some((expiry(slot)?, key)));
            let first_to_expire = unused.min_by_key(|(expires, _)| *expires);
            let first_to_expire = first_to_expire.map(|(_, key)| key.clone());
            evicted = first_to_expire.and_then(|key| slots.remove(&key));
        }
        let new_slot = || Slot {
            data_folder: self.data_folder.clone(),
            order: OrderFile::new(&self.order_folder(), id, file.path()),
            assembly: None,
            stat: FileStat::default(),
            is_settled: false,
            expires: Instant::now(),
        };
        let slot = slots
            .entry(key)
            .or_insert_with(|| Mutex::new(new_slot()).into())
            .clone();
        // Closing a large file takes a while, so other readers do not wait for that.
        drop(slots);
        drop(evicted);
        slot
    }

    /// Tries again to save each order that could not be saved, as on a disk that was full. A slot
    /// that is locked is left to its reader.
    pub(super) fn save_orders(&self) {
        // The list is copied so that other readers do not wait for the disk.
        let slots = Vec::from_iter(self.slots.lock().values().cloned());
        for slot in slots {
            if let Some(Slot {
                assembly: Some(assembly),
                order,
                ..
            }) = slot.try_lock().as_deref_mut()
            {
                assembly.save_order(order);
            }
        }
    }

    pub(super) fn drop_unused(&self) {
        let now = Some(Instant::now());
        let is_expired =
            |_: &_, slot: &mut _| expiry(slot).is_some_and(|expires| Some(expires) < now);
        let expired: Vec<_> = self.slots.lock().extract_if(is_expired).collect();
        drop(expired);
    }

    /// Forgets a transcript that was deleted.
    pub fn remove(&self, file: &Location, id: &SessionId) {
        self.slots
            .lock()
            .remove(&(file.path().to_owned(), id.clone()));
        OrderFile::new(&self.order_folder(), id, file.path()).remove();
    }

    /// Forgets the transcripts that are not among those that `known` returns.
    pub fn remove_orphans(&self, known: impl FnOnce() -> Vec<SessionId>) {
        remove_orphans(&self.order_folder(), known);
    }
}

/// Returns when a slot may be dropped, or `None` while a reader has it.
fn expiry(slot: &Arc<Mutex<Slot>>) -> Option<Instant> {
    (Arc::strong_count(slot) == 1).then(|| slot.lock().expires)
}

fn is_being_written(cause: &io::Error) -> bool {
    matches!(
        cause.kind(),
        io::ErrorKind::Interrupted | io::ErrorKind::WouldBlock
    )
}

impl Slot {
    /// Reads what is new in the store, unless `stat` shows that nothing is. `before_stat` is a time
    /// from before that stat was taken.
    pub fn update(
        &mut self,
        stat: FileStat,
        before_stat: Time,
        read: &ReadStore,
    ) -> io::Result<()> {
        let is_extended = match &mut self.assembly {
            Some(_) if self.is_settled && self.stat == stat => return Ok(()),
            Some(assembly) if self.stat.is_same_file(&stat) => {
                assembly.extend(&self.order, read)?
            }
            _ => false,
        };
        if self.assembly.is_some() && self.stat != stat {
            self.keep_for(KEPT_AFTER_CHANGE);
        }
        if !is_extended {
            self.assembly = Some(Assembly::build(&self.data_folder, &self.order, read)?);
        }
        (self.stat, self.is_settled) = (stat, stat.is_settled(before_stat));
        Ok(())
    }

    fn keep_for(&mut self, duration: Duration) {
        self.expires = self.expires.max(Instant::now() + duration);
    }
}
