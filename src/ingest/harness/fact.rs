//! What a record says about its session, apart from its entries.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{condition::Situation, key::Key};
use crate::model::{Usage, Worktree};

pub(crate) type Facts = SmallVec<[Fact; 2]>;

#[derive(Debug)]
pub(crate) enum Fact {
    Title(TitleRank, String),
    /// The tokens that one response has used so far. The key identifies the response. If it is
    /// reported again, the highest count of each kind of token is kept.
    Usage(Option<Key>, Usage),
    /// Like `Usage`, where several responses may share one `id`. Records with the same id and the
    /// same input counts, with no prompt between them, are one response.
    AmbiguousUsage {
        id: Key,
        /// The key that the record had where it was first written, which a fork's copy shares.
        record: Key,
        usage: Usage,
    },
    /// Like `Usage`, for tokens of a model other than the session's.
    ModelUsage(Option<Key>, Box<ModelUsage>),
    /// A less exact form of `Usage`, which is counted only until the session reports a `Usage`.
    /// Only the first report with each key counts.
    FallbackUsage(Option<Key>, Usage),
    /// A `FallbackUsage` that comes with the session's running total. It counts only if that total
    /// has changed.
    RunningUsage(Box<RunningUsage>),
    /// The running total goes on from one in history that is not the transcript's own.
    InheritsRunningTotal,
    /// Each model's tokens, either in the whole session or since the harness last started.
    TotalUsage {
        models: Vec<ModelUsage>,
        /// How many requests used those tokens, or 0 if that is not recorded.
        requests: u64,
    },
    /// The session's cost so far.
    CostUsd(f64),
    /// The cost of one response, to be added to the session's.
    AddedCostUsd(f64),
    /// The version of the harness that wrote the record.
    Version(String),
    /// Whether a script runs the turn, so that nobody would be shown a prompt.
    Unattended(bool),
    /// The user went back to this point, so the next prompt abandons everything from there on.
    Rewind(Rewind),
    /// The user has answered the entry that was waiting for an answer.
    Answered,
    /// The harness's process has ended (`true`), or has started again (`false`).
    Exited(bool),
    Turn(TurnEvent),
    /// The tool call with the id `call` started the subagent with the id `id`.
    Subagent {
        call: String,
        id: String,
    },
    /// The subagent with this id has finished, unless it writes again.
    SubagentEnded(Key),
    /// Like `SubagentEnded`, for a subagent that was cut short, together with its own subagents.
    SubagentStopped(Key),
    /// How many of the workflows that the session started are still running.
    PendingWorkflows(u64),
    /// The background task with this id is a workflow.
    WorkflowStarted(Key),
    /// The background task with this id is over.
    TaskEnded(Key),
    /// A tool call asks for an inline subagent with this name.
    SubagentNamed {
        call: Key,
        name: String,
    },
    /// This call started the record's inline subagent. `name` is used if the call gave none.
    InlineSubagentStarted {
        call: Key,
        name: String,
    },
    /// The inline subagent that this call started is over.
    InlineSubagentEnded {
        call: Key,
    },
    /// Every inline subagent has stopped, unless it writes again.
    InlineSubagentsStopped,
    /// The hash of the URL of the session's repository.
    Repository(Key),
    /// The session has entered a worktree.
    Worktree(Box<Worktree>),
    /// The record holds the edits of the call with this id, whose result is still to come.
    Edited {
        call: Box<str>,
        paths: Box<[String]>,
    },
    /// The record holds an image that other records refer to by this key.
    Asset(Key),
    /// Versions of loggia with a lower numbering made other entries from this record.
    NewInNumbering(u32),
    /// Like `NewInNumbering`, but only if the earlier records have led to this situation.
    NewInNumberingIf(u32, Situation),
    /// The name of a type of record or block that this version of loggia does not understand.
    Unknown(String),
}

#[derive(Debug)]
pub(crate) struct ModelUsage {
    pub model: String,
    pub usage: Usage,
}

#[derive(Debug)]
pub(crate) struct RunningUsage {
    pub key: Key,
    /// The tokens of the latest response.
    pub last: Usage,
    pub total: Usage,
}

/// The point from which a rewind abandons the conversation.
#[derive(Debug)]
pub(crate) enum Rewind {
    /// The part with this key.
    Part(Key),
    /// The record with this ordinal.
    Ordinal(u64),
    /// The earliest of this many most recent prompts.
    LastPrompts(u64),
}

/// Where a title came from. A session's title is the last one of the highest rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum TitleRank {
    /// The harness made it up.
    Generated,
    /// The user typed it for another session, of which this one may be a fork.
    ChosenElsewhere,
    /// The user typed it.
    Chosen,
}

/// What a record does to the turn, which is the agent's work from a prompt to its final reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TurnEvent {
    Began,
    /// The agent is still working.
    Continued,
    /// The model replied without saying whether it had finished. The turn counts as ended if
    /// nothing follows within this many milliseconds.
    Replied(u32),
    /// One request to the model and its tool calls are over. If the model only replied, and called
    /// no tool, the turn ends too.
    RoundEnded,
    Ended,
}
