//! A summary, which describes a whole transcript without its entries.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Request, State, Usage, is_default};
use crate::support::{
    json::{MaybeKnown, UnknownFields, keep_unknown_fields},
    time::Time,
};

/// The longest working directory that loggia accepts.
pub(crate) const MAX_CWD_BYTES: usize = 4096;
/// The most that the ids of subagents may take in a summary that is sent to a gateway.
const MAX_SUBAGENT_LIST_BYTES: usize = 256 << 10;

/// A description of a whole transcript, and of what its session is doing.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[serde(remote = "Self")]
pub(crate) struct Summary {
    pub id: String,
    /// The harness that wrote the transcript, such as `claude-code`.
    pub runtime: String,
    /// The harness's version, if it records one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runtime_version: Option<String>,
    /// The path of the transcript's file.
    pub path: String,
    /// The URL path that this transcript's routes start with.
    pub href: String,
    /// The first working directory that was recorded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    /// The main directory of the session's repository if it ran in a worktree, and else `cwd`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// The title that the user gave, or else the harness's title, or else the first prompt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub updated: Option<Time>,
    /// The number of entries.
    pub total: u64,
    /// The file's size in bytes.
    pub bytes: u64,
    /// The number of lines that could not be read in full.
    pub damaged: u64,
    /// The number of records of each type that loggia does not understand.
    pub unknown: BTreeMap<String, u64>,
    pub usage: Usage,
    /// The cost in US dollars, if the harness records it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
    /// What `usage` costs at the providers' list prices, in US dollars. It is not a bill.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub list_price_usd: Option<f64>,
    /// True if `listPriceUsd` leaves out a model whose price is unknown.
    #[serde(default, skip_serializing_if = "is_default")]
    pub partly_priced: bool,
    /// The other live sessions that have edited the same file as this one in the last 30 minutes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conflicts: Vec<EditConflict>,
    /// For a subagent's transcript, the id of its parent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    /// True if the parent's file is gone, so that this subagent is listed at the top level.
    #[serde(default, skip_serializing_if = "is_default")]
    pub parent_gone: bool,
    /// The ids of the subagents' transcripts.
    pub subagents: Vec<String>,
    /// The number of subagents. It is present only if there are too many for a gateway to list in
    /// `subagents`. The list of transcripts gives them all with `parent`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subagent_count: Option<u64>,
    /// The work items that the session is registered to.
    pub work_items: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace: Option<String>,
    #[schema(value_type = State)]
    pub state: MaybeKnown<State>,
    /// What the session is waiting for, or why it is stuck.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// What the session asks of a person, while it is `waiting`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<Box<Request>>,
    /// The harness's process, while it is known to be running.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub process: Option<RunningProcess>,
    /// The command that continues the session, as a list of arguments, to run in `cwd`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub resume: Vec<String>,
    /// When the state began: the time of the turn, the question or the failure, or else of the last
    /// entry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<Time>,
    /// True if the file has been deleted, and this is the copy that loggia kept.
    #[serde(default, skip_serializing_if = "is_default")]
    pub file_gone: bool,
    /// True if the state was concluded only from how long the session has been silent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub inferred: bool,
    /// One line about the tool call that is running, or else about the last entry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub doing: Option<String>,
    /// Fields from a newer node that this version does not know, kept so that they are passed on.
    #[serde(flatten, skip_deserializing)]
    #[schema(ignore)]
    pub unknown_fields: UnknownFields,
}
keep_unknown_fields!(Summary);

/// A harness's process, on the machine that the session runs on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RunningProcess {
    pub pid: i32,
    /// The tmux pane that it runs in, such as `%3`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tmux_pane: Option<String>,
}

/// Another session that is editing one of a session's files.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
pub(crate) struct EditConflict {
    pub session: String,
    pub path: String,
}

impl EditConflict {
    /// Two edits conflict while both are more recent than this.
    pub const WINDOW_MS: i64 = 30 * 60_000;
}

impl Summary {
    /// Returns whether the transcript is listed without asking for a parent's subagents.
    pub fn is_top_level(&self) -> bool {
        self.parent.is_none() || self.parent_gone
    }

    /// Returns the URL path that a transcript's routes start with.
    pub fn href(workspace: Option<&str>, id: &str) -> String {
        match workspace {
            Some(workspace) => format!("/workspaces/{workspace}/transcripts/{id}"),
            None => format!("/api/v1/transcripts/{id}"),
        }
    }
}

/// Shortens a list that names subagents, by dropping its last items, so that it fits in a message
/// to a gateway. Returns the list's earlier length if it was shortened.
pub(crate) fn limit_subagent_list<T>(
    list: &mut Vec<T>,
    json_bytes: impl Fn(&T) -> usize,
) -> Option<u64> {
    let mut bytes = 0;
    let first_over_limit = list.iter().position(|item| {
        bytes += json_bytes(item) + ",".len();
        bytes > MAX_SUBAGENT_LIST_BYTES
    })?;
    let length = list.len() as u64;
    list.truncate(first_over_limit);
    Some(length)
}

/// Shortens a summary's `subagents` if necessary, and returns its `subagent_count`.
pub(crate) fn limit_subagent_ids(ids: &mut Vec<String>) -> Option<u64> {
    limit_subagent_list(ids, |id| id.len() + "\"\"".len())
}
