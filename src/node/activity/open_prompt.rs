//! One prompt that a harness has opened, and the signs that it has closed.

use tokio::sync::oneshot;

use super::processes::Observation;
use crate::{
    ingest::{
        harness::{AnswerSign, PERMISSION_NOTICE, Prompt, subject_of},
        index::{LINE_CHARACTERS, SummaryFacts},
        roots::SessionId,
    },
    model::{
        ABANDONED_AFTER_MS, Answer, BlockerKind, Process, ProcessStatus, Request, RequestKind,
        one_line,
    },
    support::{platform::ProcessInfo, time::Time},
};

/// How far the times of a prompt, its call and its command's process may be out of order.
const CLOCK_TOLERANCE_MS: i64 = 2000;

pub(super) struct OpenPrompt {
    pub request: Request,
    /// The top-level session, whose process shows the prompt.
    pub top: SessionId,
    /// The transcript that asks, which may be a subagent's.
    pub asker: SessionId,
    pub opened: Time,
    pub answer_sign: AnswerSign,
    pub is_only_one: bool,
    /// A daemon reports the end of its own prompts, so no other sign is needed.
    pub is_from_daemon: bool,
    /// Takes the answer to the harness. Dropping it tells the harness's side to stop waiting.
    pub reply: Option<oneshot::Sender<Answer>>,
    pub signs: SignsSeen,
}

#[derive(Default)]
pub(super) struct SignsSeen {
    /// The number and the id of the prompt's call, once the transcript has shown it.
    call: Option<(u64, String)>,
    /// Whether the transcript has shown a question since the prompt opened.
    question: bool,
}

impl OpenPrompt {
    /// Makes a prompt from a hook of `session`, that takes no answer.
    pub fn new(prompt: Prompt, top: SessionId, session: SessionId, opened: Time) -> Self {
        Self {
            request: prompt.request,
            top,
            asker: prompt.subagent.unwrap_or(session),
            opened,
            answer_sign: prompt.answer_sign,
            is_only_one: prompt.is_only_one,
            is_from_daemon: false,
            reply: None,
            signs: SignsSeen::default(),
        }
    }

    pub fn subject(&self) -> String {
        subject_of(&self.request.text)
    }

    /// Returns one line that says what the prompt asks.
    pub fn reason(&self) -> String {
        let Request {
            kind, text, tool, ..
        } = &self.request;
        let reason = match tool {
            Some(tool) if *kind == RequestKind::Permission => {
                format!("{PERMISSION_NOTICE}{}: {text}", tool.name)
            }
            None if *kind == RequestKind::Permission => format!("Asks \"{text}\""),
            _ => text.clone(),
        };
        one_line(&reason, LINE_CHARACTERS)
    }

    /// Returns whether the prompt has closed. `facts` are those of the transcript that asks.
    pub fn has_closed(&mut self, process: &Observation, facts: Option<&SummaryFacts>) -> bool {
        if self.is_from_daemon {
            return false;
        }
        let is_abandoned =
            process.status.is_none() && Time::now().0 - self.opened.0 > ABANDONED_AFTER_MS;
        is_abandoned
            || process.ended_at >= Some(self.opened)
            || facts.is_some_and(|facts| self.is_closed_in(facts))
    }

    /// Returns whether the harness has stopped waiting, by a status that has only just been read.
    pub fn is_passed_by(&self, status: &Process) -> bool {
        // A hook can outrun the harness's earlier status, which is then replaced at once.
        const SETTLED_AFTER_MS: i64 = 200;
        let is_settled = status.since < Some(Time(Time::now().0 - SETTLED_AFTER_MS));
        let has_stopped_waiting = match status.status {
            ProcessStatus::Busy => true,
            // A session's own turn can end while its subagent waits.
            ProcessStatus::Idle | ProcessStatus::Other => self.asker == self.top,
            ProcessStatus::Waiting(_) => false,
        };
        !self.is_from_daemon
            && has_stopped_waiting
            && is_settled
            && status.since > Some(self.opened)
    }

    fn is_closed_in(&mut self, facts: &SummaryFacts) -> bool {
        let has_question = facts
            .blocker
            .as_ref()
            .is_some_and(|blocker| blocker.kind == BlockerKind::Question);
        let open_calls = &facts.awaited.open_calls;
        if self.signs.question && !has_question {
            return true;
        }
        // A question that another call asks says nothing about this prompt.
        self.signs.question = has_question && self.request.tool.is_none();
        if let Some((n, _)) = &self.signs.call {
            return open_calls.iter().all(|call| call.n != *n);
        }
        // The call's record may be written after the hook has run, but its time is earlier.
        let is_later = |time: Option<Time>, by| time > Some(Time(self.opened.0 + by));
        let mut earlier_calls = open_calls
            .iter()
            .filter(|call| !is_later(call.time, CLOCK_TOLERANCE_MS))
            .peekable();
        let has_earlier_call = earlier_calls.peek().is_some();
        let subject = self.subject();
        if let Some(call) = earlier_calls.find(|call| call.subject == subject) {
            self.signs.call = Some((call.n, call.id.clone()));
        }
        !has_earlier_call && !has_question && is_later(facts.updated, 0)
    }

    /// Returns whether this process, which the harness started, runs the command that is asked for.
    pub fn is_run_by(&self, process: &ProcessInfo) -> bool {
        let AnswerSign::CommandStarts { call_id_variable } = &self.answer_sign else {
            return false;
        };
        if process.started.0 < self.opened.0 - CLOCK_TOLERANCE_MS {
            return false;
        }
        if let (Some(variable), Some((_, id))) = (call_id_variable, &self.signs.call)
            && process.has_variable(variable, id)
        {
            return true;
        }
        // A shell has the command in an argument, until it replaces itself with the last program.
        let (command, command_line) = (self.request.text.trim(), process.arguments.join(" "));
        has_words(&command_line, command) || has_words(command, &command_line)
    }
}

/// Returns whether `words` is in `text`, and is not part of a longer word or path there.
fn has_words(text: &str, words: &str) -> bool {
    let is_boundary = |next: Option<char>| {
        next.is_none_or(|next| next.is_whitespace() || ";&|(){}'\"".contains(next))
    };
    !words.is_empty()
        && text.match_indices(words).any(|(at, _)| {
            is_boundary(text[..at].chars().next_back())
                && is_boundary(text[at + words.len()..].chars().next())
        })
}
