//! The facts behind a transcript's state. `model::Activity` documents the fields.
//!
//! A value from a newer node is stored as it came, and is read as the known value that claims
//! least.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{
    model::{Activity, Blocker, BlockerKind, Process, ProcessStatus, Turn},
    support::{
        json::{MaybeKnown, UnknownFields, keep_unknown_fields},
        time::Time,
    },
};

/// An unknown variant may carry data, so all of its JSON is kept.
type Variant<T> = MaybeKnown<T, Box<RawValue>>;

#[derive(Clone, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub(crate) struct StoredActivity {
    turn: Variant<StoredTurn>,
    turn_began: Option<Time>,
    written: Time,
    pub silent_from: Time,
    finished: bool,
    process: Option<StoredProcess>,
    #[serde(rename = "obstacle")]
    blocker: Option<StoredBlocker>,
    open_call: Option<String>,
    subagent_working: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    workflow_pending: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    gives_no_sign_of_answer: bool,
    #[serde(flatten, skip_deserializing)]
    unknown_fields: UnknownFields,
}

#[derive(Clone, Serialize, Deserialize)]
enum StoredTurn {
    Over,
    Open,
    Replied(u32),
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(remote = "Self")]
struct StoredProcess {
    status: Variant<StoredProcessStatus>,
    since: Option<Time>,
    #[serde(flatten, skip_deserializing)]
    unknown_fields: UnknownFields,
}

#[derive(Clone, Serialize, Deserialize)]
enum StoredProcessStatus {
    Idle,
    Busy,
    Waiting(String),
    Other,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(remote = "Self")]
struct StoredBlocker {
    kind: Variant<StoredBlockerKind>,
    text: String,
    since: Option<Time>,
    #[serde(flatten, skip_deserializing)]
    unknown_fields: UnknownFields,
}

#[derive(Clone, Serialize, Deserialize)]
enum StoredBlockerKind {
    Question,
    RepeatedFailure,
    ApiError,
}

keep_unknown_fields!(StoredActivity, StoredProcess, StoredBlocker);

impl StoredActivity {
    pub fn has_running_process(&self) -> bool {
        self.process.is_some()
    }
}

impl From<Activity> for StoredActivity {
    fn from(activity: Activity) -> Self {
        let turn = match activity.turn {
            Turn::Over => StoredTurn::Over,
            Turn::Open => StoredTurn::Open,
            Turn::Replied(final_after) => StoredTurn::Replied(final_after),
        };
        Self {
            turn: turn.into(),
            turn_began: activity.turn_began,
            written: activity.written,
            silent_from: activity.silent_from,
            finished: activity.finished,
            process: activity.process.map(Into::into),
            blocker: activity.blocker.map(Into::into),
            open_call: activity.open_call,
            subagent_working: activity.subagent_working,
            workflow_pending: activity.workflow_pending,
            gives_no_sign_of_answer: activity.gives_no_sign_of_answer,
            unknown_fields: UnknownFields::new(),
        }
    }
}

impl From<StoredActivity> for Activity {
    fn from(stored: StoredActivity) -> Self {
        let turn = match stored.turn {
            Variant::Known(StoredTurn::Over) | Variant::Unknown(_) => Turn::Over,
            Variant::Known(StoredTurn::Open) => Turn::Open,
            Variant::Known(StoredTurn::Replied(final_after)) => Turn::Replied(final_after),
        };
        Self {
            turn,
            turn_began: stored.turn_began,
            written: stored.written,
            silent_from: stored.silent_from,
            finished: stored.finished,
            process: stored.process.map(Into::into),
            blocker: stored.blocker.map(Into::into),
            open_call: stored.open_call,
            subagent_working: stored.subagent_working,
            workflow_pending: stored.workflow_pending,
            gives_no_sign_of_answer: stored.gives_no_sign_of_answer,
        }
    }
}

impl From<Process> for StoredProcess {
    fn from(process: Process) -> Self {
        let status = match process.status {
            ProcessStatus::Idle => StoredProcessStatus::Idle,
            ProcessStatus::Busy => StoredProcessStatus::Busy,
            ProcessStatus::Waiting(reason) => StoredProcessStatus::Waiting(reason),
            ProcessStatus::Other => StoredProcessStatus::Other,
        };
        Self {
            status: status.into(),
            since: process.since,
            unknown_fields: UnknownFields::new(),
        }
    }
}

impl From<StoredProcess> for Process {
    fn from(stored: StoredProcess) -> Self {
        let status = match stored.status {
            Variant::Known(StoredProcessStatus::Idle) => ProcessStatus::Idle,
            Variant::Known(StoredProcessStatus::Busy) => ProcessStatus::Busy,
            Variant::Known(StoredProcessStatus::Waiting(reason)) => ProcessStatus::Waiting(reason),
            Variant::Known(StoredProcessStatus::Other) | Variant::Unknown(_) => {
                ProcessStatus::Other
            }
        };
        Self {
            status,
            since: stored.since,
        }
    }
}

impl From<Blocker> for StoredBlocker {
    fn from(blocker: Blocker) -> Self {
        let kind = match blocker.kind {
            BlockerKind::Question => StoredBlockerKind::Question,
            BlockerKind::RepeatedFailure => StoredBlockerKind::RepeatedFailure,
            BlockerKind::ApiError => StoredBlockerKind::ApiError,
        };
        Self {
            kind: kind.into(),
            text: blocker.text,
            since: blocker.since,
            unknown_fields: UnknownFields::new(),
        }
    }
}

impl From<StoredBlocker> for Blocker {
    fn from(stored: StoredBlocker) -> Self {
        let kind = match stored.kind {
            Variant::Known(StoredBlockerKind::Question) => BlockerKind::Question,
            Variant::Known(StoredBlockerKind::RepeatedFailure) => BlockerKind::RepeatedFailure,
            // An API error reads as `stuck` with its text as the reason, which suits any blocker.
            Variant::Known(StoredBlockerKind::ApiError) | Variant::Unknown(_) => {
                BlockerKind::ApiError
            }
        };
        Self {
            kind,
            text: stored.text,
            since: stored.since,
        }
    }
}
