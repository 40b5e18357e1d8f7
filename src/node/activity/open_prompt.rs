//! One prompt that a harness has opened, and the signs that it has closed.

use std::collections::HashSet;

use tokio::sync::oneshot;
use xxhash_rust::xxh3::xxh3_64;

use super::processes::Observation;
use crate::{
    ingest::{
        harness::{AnswerSign, PERMISSION_NOTICE, Prompt, requested_argument},
        index::{LINE_CHARACTERS, OpenCall, SummaryFacts},
        roots::SessionId,
    },
    model::{ABANDONED_AFTER_MS, Answer, Process, ProcessStatus, Request, RequestKind, one_line},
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
    /// When it came to the front of the harness's queue of dialogs.
    pub shown: Time,
    /// The start of the main argument of its call.
    pub argument: String,
    pub answer_sign: AnswerSign,
    /// A daemon reports the end of its own prompts, so no other sign is needed.
    pub is_from_daemon: bool,
    /// Takes the answer to the harness. Dropping it tells the harness's side to stop waiting.
    pub reply: Option<oneshot::Sender<Answer>>,
    pub signs: SignsSeen,
}

#[derive(Default)]
pub(super) struct SignsSeen {
    /// The calls in the transcript that the prompt may be for. There is usually one.
    calls: Vec<OpenCall>,
    /// Whether the transcript has shown a question since the prompt opened.
    question: bool,
    /// The processes that the harness had already started when the prompt opened.
    pub earlier_processes: HashSet<i32>,
}

impl OpenPrompt {
    /// Makes a prompt from a hook of `session`, that takes no answer.
    pub fn new(prompt: Prompt, top: SessionId, session: SessionId, opened: Time) -> Self {
        Self {
            argument: requested_argument(&prompt.request),
            request: prompt.request,
            top,
            asker: prompt.subagent.unwrap_or(session),
            opened,
            answer_sign: prompt.answer_sign,
            shown: opened,
            is_from_daemon: false,
            reply: None,
            signs: SignsSeen::default(),
        }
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

    /// Notes which of the transcript's calls, or whether its question, is the prompt's.
    pub fn note_signs(&mut self, facts: &SummaryFacts) {
        // If the prompt names its call, a question that another call asks says nothing about it.
        self.signs.question |= facts.has_question() && self.request.tool.is_none();
        let input = self
            .request
            .tool
            .as_ref()
            .map(|tool| xxh3_64(tool.input.get().as_bytes()));
        let has_same_input = |call: &OpenCall| Some(call.input_hash) == input;
        let candidates: Vec<_> = self
            .earlier_calls(facts)
            .filter(|call| call.argument == self.argument && !self.signs.calls.contains(call))
            .cloned()
            .collect();
        let calls = &mut self.signs.calls;
        if !calls.iter().any(has_same_input) {
            calls.extend(candidates);
        }
        if calls.iter().any(has_same_input) {
            calls.retain(has_same_input);
        }
    }

    /// Returns whether the prompt has closed. `facts` are those of the transcript that asks.
    pub fn has_closed(&self, process: &Observation, facts: Option<&SummaryFacts>) -> bool {
        if self.is_from_daemon {
            return false;
        }
        let is_abandoned =
            process.status.is_none() && Time::now().0 - self.opened.0 > ABANDONED_AFTER_MS;
        is_abandoned
            || process.ended_at >= Some(self.opened)
            || facts.is_some_and(|facts| self.transcript_shows_it_closed(facts))
    }

    fn transcript_shows_it_closed(&self, facts: &SummaryFacts) -> bool {
        if self.signs.question {
            return !facts.has_question();
        }
        if !self.signs.calls.is_empty() {
            let is_open = |call| facts.awaited.open_calls.contains(call);
            return !self.signs.calls.iter().any(is_open);
        }
        self.earlier_calls(facts).next().is_none() && facts.updated > Some(self.opened)
    }

    /// A call's record may be written after its hook has run, but the time in it is earlier.
    fn earlier_calls<'a>(
        &self,
        facts: &'a SummaryFacts,
    ) -> impl Iterator<Item = &'a OpenCall> + use<'a> {
        let latest = Some(Time(self.opened.0 + CLOCK_TOLERANCE_MS));
        facts
            .awaited
            .open_calls
            .iter()
            .filter(move |call| call.time <= latest)
    }

    /// `status` must have only just been read. `next_opened` is when the same transcript's next
    /// prompt opened, if one has.
    pub fn status_shows_it_closed(&self, status: &Process, next_opened: Option<Time>) -> bool {
        // A hook can outrun the harness's statuses, so these are trusted only after a moment.
        const SETTLED_AFTER_MS: i64 = 200;
        let Some(since) = status
            .since
            .filter(|since| *since > self.opened && !self.is_from_daemon)
        else {
            return false;
        };
        let is_settled = since.0 < Time::now().0 - SETTLED_AFTER_MS;
        match status.status {
            ProcessStatus::Busy => is_settled,
            // A session's own turn can end while its subagent waits.
            ProcessStatus::Idle | ProcessStatus::Other => is_settled && self.asker == self.top,
            // The harness has begun a new wait, which belongs to the next prompt.
            ProcessStatus::Waiting(_) => {
                let is_much_later = |time: Time| time.0 > self.opened.0 + SETTLED_AFTER_MS;
                is_much_later(since) && next_opened.is_some_and(is_much_later)
            }
        }
    }

    /// Returns whether this process, which the harness started, runs the command that is asked for.
    pub fn is_run_by(&self, process: &ProcessInfo) -> bool {
        let AnswerSign::CommandStarts { call_id_variable } = &self.answer_sign else {
            return false;
        };
        if process.started.0 < self.opened.0 - CLOCK_TOLERANCE_MS
            || self.signs.earlier_processes.contains(&process.pid)
        {
            return false;
        }
        if let (Some(variable), [call]) = (call_id_variable, &self.signs.calls[..])
            && process.has_variable(variable, &call.id)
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
