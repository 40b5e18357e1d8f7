//! A place under a root, and the containment check that every use of one passes.
#![expect(clippy::disallowed_methods, reason = "this is the door")]

use std::{
    fs::File,
    io::{
        Read, {self},
    },
    path::{Path, PathBuf},
    sync::Arc,
};

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use rustix::{fs::OFlags, io::Errno};

use super::{FileStat, PathRole, Root};

/// Only `roots` makes one, and only for a place that the root's layout names.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Location {
    root: Root,
    path: Arc<Path>,
    role: PathRole,
}

#[derive(Debug)]
pub(crate) struct OpenFile {
    pub file: File,
    pub stat: FileStat,
}

#[derive(Debug)]
pub(crate) enum OpenError {
    /// Absent, outside the root, or not a regular file. Callers cannot tell which.
    Missing,
    /// It may well be there, so this is never taken for a deletion.
    Unreadable(io::Error),
}

impl Location {
    pub(super) fn new(root: &Root, names: &[impl AsRef<str>], role: PathRole) -> Self {
        let mut path = root.path().to_owned();
        path.extend(names.iter().map(AsRef::as_ref));
        Self {
            root: root.clone(),
            path: path.into(),
            role,
        }
    }

    pub fn root(&self) -> &Root {
        &self.root
    }

    pub fn role(&self) -> PathRole {
        self.role
    }

    pub fn leads_to_transcripts(&self) -> bool {
        self.root.layout.leads_to_transcripts(&self.names())
    }

    /// The names that lead here from the root.
    pub fn names(&self) -> Vec<&str> {
        let inner = self.path.strip_prefix(self.root.path());
        inner
            .into_iter()
            .flatten()
            .filter_map(|name| name.to_str())
            .collect()
    }

    pub fn name(&self) -> &str {
        self.path
            .file_name()
            .and_then(|name| name.to_str())
            .unwrap_or_default()
    }

    /// For noticing a change, and nothing else: it follows links wherever they lead.
    pub fn stat(&self) -> Option<FileStat> {
        self.path.metadata().ok().as_ref().map(FileStat::of)
    }

    /// The path as it was derived or found, with no link resolved.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn open(&self) -> Result<OpenFile, OpenError> {
        let (root, inner) = self.resolve()?;
        if self.role == PathRole::Folder
            || inner.extension() != self.path.extension()
            || self.is_misled(&inner)
        {
            return Err(OpenError::Missing);
        }
        // Without `NONBLOCK`, opening a FIFO waits for a writer.
        let flags = (OFlags::NONBLOCK | OFlags::NOCTTY).bits() as i32;
        let file = root.open_with(&inner, OpenOptions::new().read(true).custom_flags(flags));
        let file = file.map_err(refusal)?.into_std();
        let metadata = file.metadata().map_err(refusal)?;
        if !metadata.is_file() {
            return Err(OpenError::Missing);
        }
        Ok(OpenFile {
            file,
            stat: FileStat::of(&metadata),
        })
    }

    pub fn is_unreadable(&self) -> bool {
        let refusal = if self.role == PathRole::Folder {
            self.children().err()
        } else {
            self.open().err()
        };
        matches!(refusal, Some(OpenError::Unreadable(_)))
    }

    /// A root with no transcripts may hold keys, and a `.json` file may be anything. So a link to
    /// or from those must lead to a name that the layout has.
    fn is_misled(&self, inner: &Path) -> bool {
        let is_strict = self.root.layout.transcripts.is_empty()
            || inner
                .extension()
                .is_none_or(|extension| extension == "json");
        is_strict
            && self
                .root
                .recognise(&self.root.path().join(inner))
                .is_none_or(|target| target.role != self.role)
    }

    /// What the layout names in this folder, sorted.
    pub fn children(&self) -> Result<Vec<Self>, OpenError> {
        let (root, inner) = self.resolve()?;
        let own = self.names();
        let mut children = Vec::new();
        for entry in root.read_dir(Path::new(".").join(inner)).map_err(refusal)? {
            if let Ok(name) = entry.map_err(refusal)?.file_name().into_string() {
                children.extend(self.root.locate(&[&own[..], &[&name]].concat()));
            }
        }
        children.sort_unstable_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        Ok(children)
    }

    /// The open root, and this place's link-free path within it.
    ///
    /// Resolving first admits an absolute link that stays inside, which `Dir` alone would refuse.
    /// Opening through the `Dir` then refuses a link that was swapped in since.
    fn resolve(&self) -> Result<(Dir, PathBuf), OpenError> {
        let resolved = self.path.canonicalize().map_err(|error| {
            // Why a link cannot be followed would tell of what lies outside.
            let mut inside = self
                .path
                .ancestors()
                .take_while(|path| *path != self.root.path());
            match refusal(error) {
                OpenError::Unreadable(_) if inside.any(Path::is_symlink) => OpenError::Missing,
                refusal => refusal,
            }
        })?;
        let root = self.root.path().canonicalize().map_err(refusal)?;
        let inner = resolved
            .strip_prefix(&root)
            .map_err(|_| OpenError::Missing)?;
        let root = Dir::open_ambient_dir(&root, cap_std::ambient_authority()).map_err(refusal)?;
        Ok((root, inner.into()))
    }
}

fn refusal(error: io::Error) -> OpenError {
    const ABSENT: [Errno; 6] = [
        Errno::NOENT,
        Errno::NOTDIR,
        Errno::LOOP,
        Errno::NAMETOOLONG,
        Errno::NXIO,
        Errno::INVAL,
    ];
    match Errno::from_io_error(&error) {
        Some(errno) if !ABSENT.contains(&errno) => OpenError::Unreadable(error),
        // cap-std reports an escape with no errno.
        _ => OpenError::Missing,
    }
}

impl OpenFile {
    /// The text of a side file, up to `limit` bytes of it.
    pub fn text(&self, limit: u64) -> io::Result<String> {
        let mut bytes = Vec::new();
        (&self.file).take(limit).read_to_end(&mut bytes)?;
        Ok(
            String::from_utf8_lossy(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes))
                .into_owned(),
        )
    }
}
