//! A place under a root, and the containment check that every use of one passes.
#![expect(clippy::disallowed_methods, reason = "this is the door")]

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
};

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use rustix::{fs::OFlags, io::Errno};

use super::{Root, Stamp};

/// Only `roots` makes one, from typed ids and from names that it listed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Location {
    root: Root,
    path: PathBuf,
}

#[derive(Debug)]
pub(crate) struct Opened {
    pub file: File,
    pub stamp: Stamp,
}

#[derive(Debug)]
pub(crate) enum Refusal {
    /// Absent, outside the root, or not a regular file. Callers cannot tell which.
    Missing,
    /// It may well be there, so this is never taken for a deletion.
    Unreadable(io::Error),
}

impl Location {
    pub(super) fn top(root: &Root) -> Self {
        Self { root: root.clone(), path: root.path().into() }
    }

    pub(super) fn child(&self, name: &str) -> Self {
        Self { root: self.root.clone(), path: self.path.join(name) }
    }

    /// The path as it was derived or found, with no link resolved.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn open(&self) -> Result<Opened, Refusal> {
        let (root, inner) = self.resolve()?;
        if inner.extension() != self.path.extension() {
            return Err(Refusal::Missing);
        }
        // Without `NONBLOCK`, opening a FIFO waits for a writer.
        let flags = (OFlags::NONBLOCK | OFlags::NOCTTY).bits() as i32;
        let file = root.open_with(&inner, OpenOptions::new().read(true).custom_flags(flags));
        let file = file.map_err(refusal)?.into_std();
        let metadata = file.metadata().map_err(refusal)?;
        if !metadata.is_file() {
            return Err(Refusal::Missing);
        }
        Ok(Opened { file, stamp: Stamp::of(&metadata) })
    }

    /// The names in this folder, sorted.
    pub(super) fn names(&self) -> Result<Vec<String>, Refusal> {
        let (root, inner) = self.resolve()?;
        let mut names = Vec::new();
        for entry in root.read_dir(Path::new(".").join(inner)).map_err(refusal)? {
            names.extend(entry.map_err(refusal)?.file_name().into_string());
        }
        names.sort_unstable();
        Ok(names)
    }

    /// The open root, and this place's link-free path within it.
    ///
    /// Resolving first admits an absolute link that stays inside, which `Dir` alone would refuse.
    /// Opening through the `Dir` then refuses a link that was swapped in since.
    fn resolve(&self) -> Result<(Dir, PathBuf), Refusal> {
        let resolved = self.path.canonicalize().map_err(|error| {
            // Why a link cannot be followed would tell of what lies outside.
            let mut inside = self.path.ancestors().take_while(|path| *path != self.root.path());
            match refusal(error) {
                Refusal::Unreadable(_) if inside.any(Path::is_symlink) => Refusal::Missing,
                refusal => refusal,
            }
        })?;
        let root = self.root.path().canonicalize().map_err(refusal)?;
        let inner = resolved.strip_prefix(&root).map_err(|_| Refusal::Missing)?;
        let root = Dir::open_ambient_dir(&root, cap_std::ambient_authority()).map_err(refusal)?;
        Ok((root, inner.into()))
    }
}

fn refusal(error: io::Error) -> Refusal {
    const ABSENT: [Errno; 6] =
        [Errno::NOENT, Errno::NOTDIR, Errno::LOOP, Errno::NAMETOOLONG, Errno::NXIO, Errno::INVAL];
    match Errno::from_io_error(&error) {
        Some(errno) if !ABSENT.contains(&errno) => Refusal::Unreadable(error),
        // cap-std reports an escape with no errno.
        _ => Refusal::Missing,
    }
}
