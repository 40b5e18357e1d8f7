//! A path under a root that the root's layout allows.

use std::{ffi::OsStr, path::Path, sync::Arc};

use super::{layout::PathRole, root::Root, stat::FileStat};
use crate::support::platform;

/// A file or folder under a root, which need not exist. One can be made only by the methods of
/// [`Root`] below, and only for a path that the root's layout allows.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Location {
    root: Root,
    path: Arc<OsStr>,
    role: PathRole,
}

impl Root {
    /// Returns the location of the root folder itself.
    pub fn root_location(&self) -> Location {
        Location::new(self, &[""; 0], PathRole::Folder)
    }

    /// Returns the location that these names lead to from the root, if the layout allows it.
    pub fn locate(&self, names: &[impl AsRef<str>]) -> Option<Location> {
        let role = self.layout().role(names)?;
        Some(Location::new(self, names, role))
    }

    /// Returns the location of a full path, such as one from a filesystem event or a checkpoint,
    /// if the path is under this root and the layout allows it.
    pub fn locate_path(&self, path: &Path) -> Option<Location> {
        let relative = path.strip_prefix(self.path()).ok()?;
        let names: Option<Vec<&str>> = relative.iter().map(|name| name.to_str()).collect();
        self.locate(&names?)
    }
}

impl Location {
    fn new(root: &Root, names: &[impl AsRef<str>], role: PathRole) -> Self {
        let mut path = root.path().to_owned();
        path.extend(names.iter().map(AsRef::as_ref));
        Self {
            root: root.clone(),
            path: path.into_os_string().into(),
            role,
        }
    }

    pub fn root(&self) -> &Root {
        &self.root
    }

    pub fn role(&self) -> PathRole {
        self.role
    }

    /// Returns whether this is a folder that may have transcripts somewhere below it.
    pub fn leads_to_transcripts(&self) -> bool {
        self.root.layout().leads_to_transcripts(&self.names())
    }

    /// Returns the components of the path, relative to the root.
    pub fn names(&self) -> Vec<&str> {
        let relative = self.path().strip_prefix(self.root.path());
        relative
            .into_iter()
            .flatten()
            .filter_map(|name| name.to_str())
            .collect()
    }

    pub fn name(&self) -> &str {
        self.path()
            .file_name()
            .and_then(|name| name.to_str())
            .unwrap_or_default()
    }

    /// Returns the file beside this one that has another extension, if the layout allows it.
    pub fn with_extension(&self, extension: &str) -> Option<Self> {
        self.root
            .locate_path(&self.path().with_extension(extension))
    }

    /// Returns what a path leads to from the folder that holds this file, if the layout allows it.
    /// The path's names are separated by `/`.
    pub fn beside(&self, path: &str) -> Option<Self> {
        let mut names = self.names();
        names.pop();
        names.extend(path.split('/'));
        self.root.locate(&names)
    }

    /// Returns the name of the folder that holds this file, unless that is the root.
    pub fn folder_name(&self) -> Option<&str> {
        self.names().into_iter().nth_back(1)
    }

    /// Returns the file's stat, or `None` if it cannot be read. This follows links even out of the
    /// root, so use it only to notice changes.
    pub fn stat(&self) -> Option<FileStat> {
        platform::path_version(self.path())
            .ok()
            .map(FileStat::from_version)
    }

    /// Returns the full path without copying it, in a form that sorts by its bytes.
    pub fn shared_path(&self) -> Arc<OsStr> {
        self.path.clone()
    }

    /// Returns the full path, with no link resolved.
    pub fn path(&self) -> &Path {
        Path::new(&self.path)
    }
}
