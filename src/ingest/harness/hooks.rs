//! What a harness's hooks can report, in a form that is the same for every harness.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    ingest::roots::SessionId,
    model::{Answer, Request},
};

/// For a harness that can run a command of the user's when something happens.
pub(crate) trait Hooks: Sync {
    /// The name of the harness's program, by which it is found among a hook's ancestors.
    fn program(&self) -> &'static str;

    /// Whether a payload shows that it came from this harness, and not from Claude Code.
    fn wrote(&self, payload: &Value) -> bool;

    /// Returns `None` for an event that says nothing about the session's state.
    fn parse_event(&self, call: &HookCall) -> Option<HookEvent>;

    /// Whether the harness's process, which has these arguments, serves many terminals at once.
    fn is_shared_process(&self, _arguments: &[String]) -> bool {
        false
    }

    /// Returns what the hook must print to give an answer, if the harness takes one that way.
    fn format_answer(&self, _payload: &Value, _answer: &Answer) -> Option<Value> {
        None
    }
}

/// One run of a hook.
pub(crate) struct HookCall<'a> {
    pub event: &'a str,
    pub session: &'a SessionId,
    pub payload: &'a Value,
    /// The arguments of the harness's process, if that was found.
    pub arguments: &'a [String],
}

impl HookCall<'_> {
    pub(super) fn text(&self, field: &str) -> Option<&str> {
        self.payload[field].as_str()
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) enum HookEvent {
    SessionStarted,
    TurnStarted,
    PromptOpened(Box<Prompt>),
    /// A tool has finished. The text is the start of its call's main argument.
    CallFinished(String),
    PromptClosed,
    TurnEnded,
    SessionEnded,
}

/// A dialog in which a harness waits for a person.
#[derive(Serialize, Deserialize)]
pub(crate) struct Prompt {
    /// It is `answerable` if the harness would take an answer, and keeps its own dialog usable.
    pub request: Request,
    /// The subagent that asks, if the session itself does not.
    pub subagent: Option<SessionId>,
    pub answer_sign: AnswerSign,
    /// Whether the harness has only one dialog at a time, so that any earlier one has closed.
    pub replaces_earlier: bool,
}

impl Prompt {
    /// Makes the event for a harness that has one dialog at a time, and takes no answer to it.
    pub(super) fn in_single_dialog(request: Request, answer_sign: AnswerSign) -> HookEvent {
        HookEvent::PromptOpened(Box::new(Self {
            request,
            subagent: None,
            answer_sign,
            replaces_earlier: true,
        }))
    }
}

/// What shows that a prompt was approved at the terminal, before its tool has finished.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum AnswerSign {
    /// The harness says so, or the tool finishes at once.
    Reported,
    /// The harness starts a process for the command in the request's text.
    CommandStarts {
        /// The environment variable in which that process gets the id of its call.
        call_id_variable: Option<String>,
    },
    None,
}
