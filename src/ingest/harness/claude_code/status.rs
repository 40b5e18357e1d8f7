//! Reads `sessions/<pid>.json`, in which a running Claude Code reports what it is doing.
//! Only its fields are used. The file itself is never served.

use super::{ids::CLAUDE_CODE, schema::StatusFile};
use crate::{
    ingest::{
        harness::{LiveStatus, json::parse_object},
        roots::Layout,
    },
    model::{Process, ProcessStatus, one_line},
    support::time::Time,
};

const MAX_REASON_CHARACTERS: usize = 80;

pub(super) static LAYOUT: Layout = Layout {
    runtime: CLAUDE_CODE,
    transcripts: &[],
    side_files: &["*.json"],
};

pub(super) fn parse(text: &str) -> Option<LiveStatus> {
    let file: StatusFile = parse_object(text)?;
    let status = match &*file.status.str_or_empty() {
        "idle" => ProcessStatus::Idle,
        "busy" => ProcessStatus::Busy,
        "waiting" => {
            let reason = file
                .waiting_for
                .non_empty_string()
                .unwrap_or("input needed".into());
            ProcessStatus::Waiting(one_line(&reason, MAX_REASON_CHARACTERS))
        }
        _ => ProcessStatus::Other,
    };
    Some(LiveStatus {
        session: file.session_id.str_or_empty().parse().ok()?,
        process: Process {
            status,
            since: file.status_updated_at.parse().map(Time),
        },
        pid: file.pid.parse().filter(|pid| *pid > 0)?,
        start: file.proc_start.non_empty_string(),
        pid_namespace: pid_namespace(&file.pid_domain.str_or_empty()),
    })
}

/// Takes `pid:[4026531836]` from a domain such as `linux:<machine id>:pid:[4026531836]`.
fn pid_namespace(domain: &str) -> Option<String> {
    let colon = domain.find(":pid:")?;
    Some(domain[colon + 1..].to_owned())
}
