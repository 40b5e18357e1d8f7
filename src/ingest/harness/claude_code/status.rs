//! `sessions/<pid>.json`, which a running Claude Code keeps. It is never served.

use super::schema::StatusFile;
use crate::{
    ingest::{
        harness::{CLAUDE_CODE, LiveStatus, json::object},
        roots::Layout,
    },
    model::{Process, ProcessStatus, one_line},
    support::time::Time,
};

pub(super) static LAYOUT: Layout = Layout {
    runtime: CLAUDE_CODE,
    transcripts: &[],
    side_files: &["*.json"],
};

pub(super) fn read(text: &str) -> Option<LiveStatus> {
    let file: StatusFile = object(text)?;
    let status = match &*file.status.str() {
        "idle" => ProcessStatus::Idle,
        "busy" => ProcessStatus::Busy,
        "waiting" => ProcessStatus::Waiting(one_line(
            &file.waiting_for.string().unwrap_or("input needed".into()),
            80,
        )),
        _ => ProcessStatus::Other,
    };
    // `linux:<machine id>:pid:[4026531836]`
    let namespace = |domain: &str| domain.find(":pid:").map(|at| domain[at + 1..].to_owned());
    Some(LiveStatus {
        session: file.session_id.str().parse().ok()?,
        process: Process {
            status,
            since: file.status_updated_at.parse().map(Time),
        },
        pid: file.pid.parse().filter(|pid| *pid > 0)?,
        start: file.proc_start.string(),
        pid_namespace: namespace(&file.pid_domain.str()),
    })
}
