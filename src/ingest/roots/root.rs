//! A folder that loggia may read, together with the layout that says which files in it.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use super::layout::Layout;

/// A harness's folder. It may be a link, and need not exist yet.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Root {
    path: Arc<Path>,
    layout: &'static Layout,
    /// Whether the user named it with `--root`, rather than it being a harness's default.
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

    /// Makes a root that the user named with `--root`.
    pub fn added(path: PathBuf, layout: &'static Layout) -> Self {
        Self {
            added: true,
            ..Self::new(path, layout)
        }
    }

    /// Makes a root in which only this file is read. Its layout is never freed, so call this only
    /// as a node starts.
    pub fn for_one_file(file: &Path, runtime: &'static str) -> Option<Self> {
        let name: &'static str = file.file_name()?.to_str()?.to_owned().leak();
        let layout = Layout {
            runtime,
            transcripts: vec![name].leak(),
            side_files: &[],
        };
        Some(Self::new(file.parent()?.into(), Box::leak(layout.into())))
    }

    pub fn is_added(&self) -> bool {
        self.added
    }

    /// Returns the folder called `name` beside this one, as a root with another layout.
    pub fn sibling(&self, name: &'static str, layout: &'static Layout) -> Self {
        Self {
            path: self.path.with_file_name(name).into(),
            layout,
            added: self.added,
        }
    }

    /// Returns the parent folder, as a root with another layout.
    pub fn parent(&self, layout: &'static Layout) -> Self {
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

    pub fn transcript_patterns(&self) -> &'static [&'static str] {
        self.layout.transcripts
    }

    pub(super) fn layout(&self) -> &'static Layout {
        self.layout
    }
}
