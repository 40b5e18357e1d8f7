//! What a harness says of its files.

use serde::{Deserialize, Serialize};

use super::TitleRank;
use crate::{ingest::roots::SessionId, model::Process};

/// Which transcript a file holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub id: SessionId,
    /// The top-level session: the transcript itself, unless it is a subagent's.
    pub top: SessionId,
    /// Set if the file names the session that started it.
    pub parent: Option<SessionId>,
    /// Records with a lower ordinal are copies of another transcript's.
    pub history_start: u64,
}

impl Identity {
    pub fn top_level(id: SessionId) -> Self {
        Self::below(id.clone(), id)
    }

    pub fn below(top: SessionId, id: SessionId) -> Self {
        Self {
            id,
            top,
            parent: None,
            history_start: 0,
        }
    }
}

/// A file's share of its transcript, which is its segments in the order of their names.
#[derive(Default)]
pub(crate) struct Segment<'a> {
    pub name: &'a str,
    pub encoding: Encoding,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Encoding {
    #[default]
    Lines,
    Zstd,
    /// One JSON value, rewritten whole. Lines of the same segment supersede it.
    Document,
}

/// What started a subagent.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Origin {
    /// The id of the tool call.
    pub call: Option<String>,
    /// Set if that was made by another subagent.
    pub parent: Option<SessionId>,
}

/// What may lie beside a transcript.
pub(crate) enum Side<'a> {
    Origin,
    /// A tool's large output, by its file's name.
    Output(&'a str),
    /// The folder of the harness's own notes.
    Notes,
}

#[derive(Default)]
pub(crate) struct Labels {
    pub cwd: Option<String>,
    pub title: Option<(TitleRank, String)>,
}

/// What a harness's process last said of itself. It may have died since.
pub(crate) struct LiveStatus {
    pub session: SessionId,
    pub process: Process,
    pub pid: i32,
    /// Field 22 of `/proc/<pid>/stat`.
    pub start: Option<String>,
    /// As `/proc/<pid>/ns/pid` names it.
    pub pid_namespace: Option<String>,
}
