//! Opens files and lists folders, checking each time that they are really inside their root.
#![expect(
    clippy::disallowed_methods,
    reason = "this is the one place that opens a harness's files"
)]

use std::{
    ffi::OsStr,
    fs::{File, Metadata},
    io::{self, Read},
    path::{Path, PathBuf},
};

use bstr::ByteVec;
use cap_std::fs::Dir;

use super::{layout::PathRole, location::Location, stat::FileStat};
use crate::support::platform;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Debug)]
pub(crate) struct OpenFile {
    pub file: File,
    /// The stat of the file when it was opened.
    pub stat: FileStat,
}

#[derive(Debug)]
pub(crate) enum OpenError {
    /// The file is absent, outside the root, or not a regular file. Callers cannot tell which, so
    /// they learn nothing of what lies outside.
    Missing,
    /// The file may well exist, so this must never be taken for a deletion.
    Unreadable(io::Error),
}

impl OpenError {
    /// Returns the cause, unless the file is missing or loggia has no permission to read it. Those
    /// two last, whereas any other failure says nothing about what is on the disk.
    pub fn into_temporary(self) -> Option<io::Error> {
        match self {
            Self::Unreadable(cause) if cause.kind() != io::ErrorKind::PermissionDenied => {
                Some(cause)
            }
            _ => None,
        }
    }
}

impl Location {
    /// Opens a file that is optional. Returns `None` if it is missing or not permitted.
    pub fn open_if_available(&self) -> io::Result<Option<OpenFile>> {
        self.open()
            .map(Some)
            .or_else(|error| error.into_temporary().map_or(Ok(None), Err))
    }

    /// Opens a file that a transcript needs, so that a lack of permission is an error.
    pub fn open_unless_missing(&self) -> io::Result<Option<OpenFile>> {
        match self.open() {
            Ok(file) => Ok(Some(file)),
            Err(OpenError::Missing) => Ok(None),
            Err(OpenError::Unreadable(cause)) => Err(cause),
        }
    }

    /// Reads the start of an optional file of settings or labels.
    pub fn read_small_file(&self) -> io::Result<Option<String>> {
        const MAX_BYTES: u64 = 1 << 20;
        let file = self.open_if_available()?;
        file.map(|file| file.read_text(MAX_BYTES)).transpose()
    }

    /// Like [`children`](Self::children), but a folder that is missing or not permitted has none.
    pub fn available_children(&self) -> io::Result<Vec<Self>> {
        self.children()
            .or_else(|error| error.into_temporary().map_or(Ok(Vec::new()), Err))
    }

    /// Opens a regular file for reading. A link is followed only if it stays inside the root and
    /// leads to a file with the same extension.
    pub fn open(&self) -> Result<OpenFile, OpenError> {
        let (root, target) = self.resolve_file()?;
        let file = root.open_with(&target, &platform::reading_options());
        let file = file.map_err(classify_error)?.into_std();
        let version = platform::file_version(&file).map_err(classify_error)?;
        if !version.is_file {
            return Err(OpenError::Missing);
        }
        Ok(OpenFile {
            file,
            stat: FileStat::from_version(version),
        })
    }

    /// Makes the checks of [`open`](Self::open) without opening the file, and returns its path with
    /// all links resolved.
    pub(super) fn real_path(&self) -> Result<PathBuf, OpenError> {
        let (root, target) = self.resolve_file()?;
        if !root.metadata(&target).map_err(classify_error)?.is_file() {
            return Err(OpenError::Missing);
        }
        let root = self.root().path().canonicalize().map_err(classify_error)?;
        Ok(root.join(target))
    }

    /// Returns whether there is a file here that may be opened. One that cannot be read counts.
    pub fn exists(&self) -> bool {
        let is_plain_file = self.role() != PathRole::Folder
            && self.metadata_if_direct().is_some_and(|own| own.is_file());
        is_plain_file || !matches!(self.real_path(), Err(OpenError::Missing))
    }

    fn resolve_file(&self) -> Result<(Dir, PathBuf), OpenError> {
        let (root, target) = self.resolve()?;
        let is_allowed = self.role() != PathRole::Folder
            && target.extension() == self.path().extension()
            && self.may_resolve_to(&target);
        is_allowed
            .then_some((root, target))
            .ok_or(OpenError::Missing)
    }

    /// Returns whether the file or folder may exist but cannot be read.
    pub fn fails_to_open(&self) -> bool {
        let error = if self.role() == PathRole::Folder {
            self.children().err()
        } else {
            self.open().err()
        };
        matches!(error, Some(OpenError::Unreadable(_)))
    }

    /// Lists the files and folders in this folder that the layout allows, sorted by name.
    pub fn children(&self) -> Result<Vec<Self>, OpenError> {
        let (root, target) = self.resolve()?;
        let names = self.names();
        let mut children = Vec::new();
        for entry in root
            .read_dir(Path::new(".").join(target))
            .map_err(classify_error)?
        {
            if let Ok(name) = entry.map_err(classify_error)?.file_name().into_string()
                && let Some(child) = self.root().locate(&[&names[..], &[&name]].concat())
            {
                children.push(child);
            }
        }
        children.sort_unstable_by(|a, b| a.path().as_os_str().cmp(b.path().as_os_str()));
        Ok(children)
    }

    /// Checks the target of a link, given relative to the root, where it could be a secret.
    ///
    /// A root with no transcripts may hold keys, and a database or a file with no extension or
    /// with `.json` may be anything. In those cases the layout must allow the target too, and in the same role.
    fn may_resolve_to(&self, target: &Path) -> bool {
        let root = self.root();
        let could_be_secret = root.layout().transcripts.is_empty()
            || target.extension().is_none_or(|extension| {
                ["json", "db", "sqlite"]
                    .map(OsStr::new)
                    .contains(&extension)
            });
        if !could_be_secret {
            return true;
        }
        root.locate_path(&root.path().join(target))
            .is_some_and(|target| target.role() == self.role())
    }

    /// Returns the open root, and this location's path relative to it with all links resolved.
    ///
    /// Resolving links first allows an absolute link that stays inside the root, which `Dir` alone would
    /// refuse. Opening through the `Dir` then refuses a link that was swapped in meanwhile.
    fn resolve(&self) -> Result<(Dir, PathBuf), OpenError> {
        let target = match self.path().strip_prefix(self.root().path()) {
            Ok(relative) if self.metadata_if_direct().is_some() => relative.into(),
            _ => self.follow_links()?,
        };
        let root = Dir::open_ambient_dir(self.root().path(), cap_std::ambient_authority());
        Ok((root.map_err(classify_error)?, target))
    }

    fn follow_links(&self) -> Result<PathBuf, OpenError> {
        let resolved = self
            .path()
            .canonicalize()
            .map_err(|error| match classify_error(error) {
                // The reason why a link cannot be followed would reveal what lies outside the root.
                OpenError::Unreadable(_) if self.passes_through_link() => OpenError::Missing,
                error => error,
            })?;
        let root = self.root().path().canonicalize().map_err(classify_error)?;
        let target = resolved
            .strip_prefix(&root)
            .map_err(|_| OpenError::Missing)?;
        // On Windows, a link can lead to an alternate stream of a file that the layout leaves out.
        let is_plain = |name: &OsStr| platform::is_plain_name(&name.to_string_lossy());
        if !target.iter().all(is_plain) {
            return Err(OpenError::Missing);
        }
        Ok(target.into())
    }

    /// Returns the metadata if the path is sure to have no link below the root, as nearly all are.
    /// Such a path need not be resolved, which takes many more system calls.
    fn metadata_if_direct(&self) -> Option<Metadata> {
        let direct = |path: &Path| {
            // On Windows, a name with a tilde may be the short form of another.
            let may_be_short_name = path.file_name()?.as_encoded_bytes().contains(&b'~');
            let own = path.symlink_metadata().ok()?;
            (!own.is_symlink() && !may_be_short_name).then_some(own)
        };
        direct(self.path()).filter(|_| self.folders().all(|folder| direct(folder).is_some()))
    }

    /// Returns whether any part of the path below the root is a symbolic link or a junction.
    fn passes_through_link(&self) -> bool {
        let is_root = self.path() == self.root().path();
        !is_root && (self.path().is_symlink() || self.folders().any(Path::is_symlink))
    }

    /// Lists the folders between this location and its root.
    fn folders(&self) -> impl Iterator<Item = &Path> {
        let root_len = self.root().path().as_os_str().len();
        let above = self.path().ancestors().skip(1);
        above.take_while(move |path| path.as_os_str().len() > root_len)
    }
}

fn classify_error(error: io::Error) -> OpenError {
    // cap-std gives no error number for a path that escapes the root.
    if error.raw_os_error().is_none() || platform::is_missing_file(&error) {
        return OpenError::Missing;
    }
    OpenError::Unreadable(error)
}

impl OpenFile {
    /// Reads up to `limit` bytes as text. It drops a byte order mark and replaces invalid UTF-8.
    pub fn read_text(&self, limit: u64) -> io::Result<String> {
        let mut bytes = Vec::with_capacity(self.stat.stored.min(limit) as usize);
        (&self.file).take(limit).read_to_end(&mut bytes)?;
        if bytes.starts_with(BYTE_ORDER_MARK) {
            bytes.drain(..BYTE_ORDER_MARK.len());
        }
        Ok(bytes.into_string_lossy())
    }
}
