//! The boundary: the only code that opens a harness's files.
//!
//! It takes typed ids, never a caller's path, and hands back an open file that was inside its root
//! at the moment of opening.

mod folder_name;
mod id;
mod location;
mod stamp;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use folder_name::folder_name;
pub(crate) use id::SessionId;
pub(crate) use location::{Location, Opened, Refusal};
pub(crate) use stamp::Stamp;

/// A folder of transcripts. It may be a link, and need not exist yet.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Root(Arc<Path>);

impl Root {
    pub fn new(path: PathBuf) -> Self {
        Self(path.into())
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Where Claude Code writes a session that it started in `cwd`.
    pub fn derive(&self, id: &SessionId, cwd: &str) -> Location {
        Location::top(self).child(&folder_name(cwd)).child(&file_name(id))
    }

    /// Each place in an immediate subfolder where the session's file could be.
    pub fn places(&self, id: &SessionId) -> Result<Vec<Location>, Refusal> {
        let top = Location::top(self);
        Ok(top.names()?.iter().map(|name| top.child(name).child(&file_name(id))).collect())
    }
}

fn file_name(id: &SessionId) -> String {
    format!("{id}.jsonl")
}
