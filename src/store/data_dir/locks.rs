//! Empty files whose locks pass facts between processes. The system releases a lock when its holder
//! dies, so nothing needs cleaning after a crash, and no process id has to be trusted.
#![expect(clippy::disallowed_methods, reason = "these are loggia's own files")]

use std::fs::{File, TryLockError};

use anyhow::Context;

use super::files::DataDir;
use crate::support::platform;

#[derive(Clone, Copy)]
pub(super) enum Lock {
    /// Its holder is the one service, or `loggia push`, that uses the folder.
    Service,
    /// A node that a command started on demand holds this, before and while it holds `Service`.
    OnDemand,
    /// Its holder wants the folder, so a node that was started on demand must stop.
    GiveWay,
    /// Its holder wants any service on the folder to stop.
    Stop,
}

impl Lock {
    fn file_name(self) -> &'static str {
        match self {
            Self::Service => "service.lock",
            Self::OnDemand => "on-demand.lock",
            Self::GiveWay => "give-way.lock",
            Self::Stop => "stop.lock",
        }
    }
}

impl DataDir {
    /// Takes the lock until the returned file is closed, or returns `None` if it is in use.
    /// Another process's `is_held` uses it for an instant, so callers try more than once.
    pub(super) fn try_take(&self, lock: Lock) -> anyhow::Result<Option<File>> {
        self.try_with(lock, File::try_lock)
    }

    /// Like `try_take`, but the lock does not count as held. It only keeps others from taking it.
    pub(super) fn try_block(&self, lock: Lock) -> anyhow::Result<Option<File>> {
        self.try_with(lock, File::try_lock_shared)
    }

    fn try_with(
        &self,
        lock: Lock,
        attempt: fn(&File) -> Result<(), TryLockError>,
    ) -> anyhow::Result<Option<File>> {
        let path = self.path().join(lock.file_name());
        let mut options = platform::private_file_options();
        let file = self
            .create()
            .and_then(|()| options.read(true).create(true).open(path))
            .with_context(|| self.unwritable())?;
        match attempt(&file) {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).with_context(|| self.unwritable()),
        }
    }

    pub(super) fn is_held(&self, lock: Lock) -> bool {
        File::open(self.path().join(lock.file_name()))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// Returns whether the lock's file has been deleted, usually with the whole folder.
    pub(super) fn is_deleted(&self, lock: Lock) -> bool {
        matches!(self.path().join(lock.file_name()).try_exists(), Ok(false))
    }
}
