//! A summary as its node last gave it. `model::Summary` documents the fields.

use std::{collections::BTreeMap, ops::Not};

use serde::{Deserialize, Serialize};

use super::usage::StoredUsage;
use crate::{
    model::{EditConflict, Request, RunningProcess, Summary},
    support::{
        json::{MaybeKnown, UnknownFields, keep_unknown_fields},
        time::Time,
    },
};

#[derive(Clone, Serialize, Deserialize)]
#[serde(remote = "Self", rename_all = "camelCase")]
pub(crate) struct StoredSummary {
    pub id: String,
    pub runtime: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runtime_version: Option<String>,
    pub path: String,
    pub href: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub updated: Option<Time>,
    pub total: u64,
    pub bytes: u64,
    pub damaged: u64,
    pub unknown: BTreeMap<String, u64>,
    pub usage: StoredUsage,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub list_price_usd: Option<f64>,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub partly_priced: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conflicts: Vec<StoredConflict>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub parent_gone: bool,
    pub subagents: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subagent_count: Option<u64>,
    pub work_items: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace: Option<String>,
    pub state: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Like an entry, this has the JSON form of the public API.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<Box<Request>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub process: Option<StoredRunningProcess>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub resume: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<Time>,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub file_gone: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub inferred: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub doing: Option<String>,
    #[serde(flatten, skip_deserializing)]
    pub unknown_fields: UnknownFields,
}
keep_unknown_fields!(StoredSummary);

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct StoredConflict {
    pub session: String,
    pub path: String,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct StoredRunningProcess {
    pid: i32,
    #[serde(skip_serializing_if = "Option::is_none")]
    tmux_pane: Option<String>,
}

impl From<Summary> for StoredSummary {
    fn from(summary: Summary) -> Self {
        Self {
            id: summary.id,
            runtime: summary.runtime,
            runtime_version: summary.runtime_version,
            path: summary.path,
            href: summary.href,
            cwd: summary.cwd,
            branch: summary.branch,
            model: summary.model,
            title: summary.title,
            started: summary.started,
            updated: summary.updated,
            total: summary.total,
            bytes: summary.bytes,
            damaged: summary.damaged,
            unknown: summary.unknown,
            usage: summary.usage.into(),
            cost_usd: summary.cost_usd,
            project: summary.project,
            list_price_usd: summary.list_price_usd,
            partly_priced: summary.partly_priced,
            conflicts: summary
                .conflicts
                .into_iter()
                .map(|EditConflict { session, path }| StoredConflict { session, path })
                .collect(),
            parent: summary.parent,
            parent_gone: summary.parent_gone,
            subagents: summary.subagents,
            subagent_count: summary.subagent_count,
            work_items: summary.work_items,
            workspace: summary.workspace,
            state: summary.state.to_string(),
            reason: summary.reason,
            request: summary.request,
            process: summary
                .process
                .map(|RunningProcess { pid, tmux_pane }| StoredRunningProcess { pid, tmux_pane }),
            resume: summary.resume,
            since: summary.since,
            file_gone: summary.file_gone,
            inferred: summary.inferred,
            doing: summary.doing,
            unknown_fields: summary.unknown_fields,
        }
    }
}

impl From<StoredSummary> for Summary {
    fn from(stored: StoredSummary) -> Self {
        Self {
            id: stored.id,
            runtime: stored.runtime,
            runtime_version: stored.runtime_version,
            path: stored.path,
            href: stored.href,
            cwd: stored.cwd,
            branch: stored.branch,
            model: stored.model,
            title: stored.title,
            started: stored.started,
            updated: stored.updated,
            total: stored.total,
            bytes: stored.bytes,
            damaged: stored.damaged,
            unknown: stored.unknown,
            usage: stored.usage.into(),
            cost_usd: stored.cost_usd,
            project: stored.project,
            list_price_usd: stored.list_price_usd,
            partly_priced: stored.partly_priced,
            conflicts: stored
                .conflicts
                .into_iter()
                .map(|StoredConflict { session, path }| EditConflict { session, path })
                .collect(),
            parent: stored.parent,
            parent_gone: stored.parent_gone,
            subagents: stored.subagents,
            subagent_count: stored.subagent_count,
            work_items: stored.work_items,
            workspace: stored.workspace,
            state: stored
                .state
                .parse()
                .map_or(MaybeKnown::Unknown(stored.state), MaybeKnown::Known),
            reason: stored.reason,
            request: stored.request,
            process: stored
                .process
                .map(|StoredRunningProcess { pid, tmux_pane }| RunningProcess { pid, tmux_pane }),
            resume: stored.resume,
            since: stored.since,
            file_gone: stored.file_gone,
            inferred: stored.inferred,
            doing: stored.doing,
            unknown_fields: stored.unknown_fields,
        }
    }
}
