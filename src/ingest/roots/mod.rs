//! The boundary: the only code that opens a harness's files.
//!
//! It takes typed ids, never a caller's path, and hands back an open file that was inside its root
//! at the moment of opening.

mod folder_name;
mod id;
mod layout;
mod location;
mod stat;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use folder_name::folder_name;
pub(crate) use id::SessionId;
pub(crate) use layout::{Layout, PathRole};
pub(crate) use location::{Location, OpenError, OpenFile};
pub(crate) use stat::FileStat;

/// A harness's folder. It may be a link, and need not exist yet.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Root {
    path: Arc<Path>,
    layout: &'static Layout,
    /// It was named with `--root`.
    added: bool,
}

impl Root {
    pub fn new(path: PathBuf, layout: &'static Layout) -> Self {
        Self {
            path: path.into(),
            layout,
            added: false,
        }
    }

    pub fn added(path: PathBuf, layout: &'static Layout) -> Self {
        Self {
            added: true,
            ..Self::new(path, layout)
        }
    }

    pub fn is_added(&self) -> bool {
        self.added
    }

    /// The folder of this name beside it, as a root of its own.
    pub fn sibling(&self, name: &'static str, layout: &'static Layout) -> Self {
        Self {
            path: self.path.with_file_name(name).into(),
            layout,
            added: self.added,
        }
    }

    /// The folder that holds it, as a root of its own.
    pub fn above(&self, layout: &'static Layout) -> Self {
        Self {
            path: self.path.parent().unwrap_or(&self.path).into(),
            layout,
            added: self.added,
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn runtime(&self) -> &'static str {
        self.layout.runtime
    }

    pub fn top(&self) -> Location {
        Location::new(self, &[""; 0], PathRole::Folder)
    }

    /// The place that these names lead to, if the layout has one there.
    pub fn locate(&self, names: &[impl AsRef<str>]) -> Option<Location> {
        Some(Location::new(self, names, self.layout.role(names)?))
    }

    /// Likewise for a path that a filesystem event or a checkpoint holds.
    pub fn recognise(&self, path: &Path) -> Option<Location> {
        let names = path
            .strip_prefix(&self.path)
            .ok()?
            .iter()
            .map(|name| name.to_str());
        self.locate(&names.collect::<Option<Vec<_>>>()?)
    }

    /// Where Claude Code writes a session that it started in `cwd`.
    pub fn derive(&self, id: &SessionId, cwd: &str) -> Location {
        Location::new(
            self,
            &[folder_name(cwd), format!("{id}.jsonl")],
            PathRole::Transcript,
        )
    }

    /// The places that a pattern leads to, which need not exist. Only folders with a `*` below them are listed.
    pub fn matching(&self, pattern: &str) -> Vec<Location> {
        pattern.split('/').fold(vec![self.top()], |places, step| {
            let below = |folder: &Location| {
                if !step.contains('*') {
                    return Vec::from_iter(self.locate(&[&folder.names()[..], &[step]].concat()));
                }
                let mut children = folder.children().unwrap_or_default();
                children.retain(|child| layout::fits(step, child.name()));
                children
            };
            places
                .iter()
                .filter(|place| place.role() == PathRole::Folder)
                .flat_map(below)
                .collect()
        })
    }
}
