//! The prompts that harnesses have open now, as their hooks and daemons have reported them.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::{open_prompt::OpenPrompt, processes::Processes};
use crate::{
    ingest::{harness::AnswerSign, roots::SessionId},
    model::{Answer, Request},
    node::catalog::Catalog,
    support::{
        error::{Code, Error, Result},
        platform::ProcessTable,
        random,
        time::Time,
    },
};

/// Past this many, the oldest prompt is dropped. Its harness's own dialog still works.
const MAX_OPEN_PROMPTS: usize = 1000;

pub(super) struct Prompts {
    catalog: Arc<Catalog>,
    processes: Arc<Processes>,
    /// The oldest comes first, as in the harness's own queue of dialogs.
    open: Mutex<Vec<OpenPrompt>>,
}

/// What a session's state takes from its first open prompt.
pub(super) struct PromptState {
    pub reason: String,
    pub opened: Time,
    pub answer_is_unseen: bool,
    /// Whether `reason` says which call the prompt is for.
    pub names_call: bool,
}

/// A prompt that has been taken out to be answered.
pub(super) struct TakenPrompt {
    pub tool: Option<String>,
    pub reply: oneshot::Sender<Answer>,
}

impl Prompts {
    pub fn new(catalog: Arc<Catalog>, processes: Arc<Processes>) -> Self {
        Self {
            catalog,
            processes,
            open: Mutex::default(),
        }
    }

    /// Adds a prompt, and returns the id that its request was given.
    pub fn open(&self, mut prompt: OpenPrompt) -> String {
        let id = format!("req_{}", hex::encode(random::bytes::<12>()));
        prompt.request.id = id.clone();
        prompt.request.answerable = prompt.reply.is_some();
        // This notes the prompt's call now, before a result for it can arrive.
        if self.has_closed(&mut prompt) {
            return id;
        }
        let mut open = self.open.lock();
        if open.len() >= MAX_OPEN_PROMPTS {
            self.record_change(&open.remove(0));
        }
        self.record_change(&prompt);
        open.push(prompt);
        id
    }

    pub fn close_where(&self, mut should_close: impl FnMut(&mut OpenPrompt) -> bool) {
        for closed in self
            .open
            .lock()
            .extract_if(.., |prompt| should_close(prompt))
        {
            self.record_change(&closed);
        }
    }

    /// Closes the prompts that a transcript, a process or a new command shows to be over. Call it
    /// right after the processes' statuses have been read.
    pub fn close_finished(&self) {
        self.close_where(|prompt| {
            let status = self.processes.get(&prompt.top).status;
            self.has_closed(prompt) || status.is_some_and(|status| prompt.is_passed_by(&status))
        });
        let harness_of = |prompt: &OpenPrompt| match prompt.answer_sign {
            AnswerSign::CommandStarts { .. } => self.processes.get(&prompt.top).process,
            _ => None,
        };
        if !self
            .open
            .lock()
            .iter()
            .any(|prompt| harness_of(prompt).is_some())
        {
            return;
        }
        let table = ProcessTable::read();
        self.close_where(|prompt| {
            let started = harness_of(prompt).map(|harness| table.descendants(harness.pid));
            started
                .into_iter()
                .flatten()
                .any(|process| prompt.is_run_by(process))
        });
    }

    pub fn state(&self, transcript: &SessionId) -> Option<PromptState> {
        self.read_first(transcript, |prompt| PromptState {
            reason: prompt.reason(),
            opened: prompt.opened,
            names_call: prompt.request.tool.is_some(),
            answer_is_unseen: match prompt.answer_sign {
                AnswerSign::Reported => false,
                AnswerSign::CommandStarts { .. } => {
                    self.processes.get(&prompt.top).process.is_none()
                }
                AnswerSign::None => true,
            },
        })
    }

    pub fn request(&self, transcript: &SessionId) -> Option<Request> {
        self.read_first(transcript, |prompt| prompt.request.clone())
    }

    /// Closes the prompt that the answer is for, so that no other answer can reach it.
    pub fn take(&self, transcript: &SessionId, answer: &Answer) -> Result<TakenPrompt> {
        self.close_where(|prompt| self.has_closed(prompt));
        let mut open = self.open.lock();
        let is_wanted = |prompt: &OpenPrompt| {
            prompt.request.id == answer.request && is_shown_in(prompt, transcript)
        };
        let position = open.iter().position(is_wanted).ok_or_else(no_longer_open)?;
        open[position].request.check(answer)?;
        let prompt = open.remove(position);
        self.record_change(&prompt);
        Ok(TakenPrompt {
            tool: prompt.request.tool.map(|tool| tool.name),
            reply: prompt.reply.ok_or_else(no_longer_open)?,
        })
    }

    /// Reads the first prompt that is still open. Checking here, and not only at the next poll,
    /// keeps a summary from showing a result together with the prompt that came before it.
    fn read_first<T>(
        &self,
        transcript: &SessionId,
        read: impl FnOnce(&OpenPrompt) -> T,
    ) -> Option<T> {
        self.close_where(|prompt| is_shown_in(prompt, transcript) && self.has_closed(prompt));
        let open = self.open.lock();
        open.iter()
            .find(|prompt| is_shown_in(prompt, transcript))
            .map(read)
    }

    fn has_closed(&self, prompt: &mut OpenPrompt) -> bool {
        let asker = self.catalog.get(prompt.asker.as_str());
        let snapshot = asker.and_then(|asker| asker.snapshot());
        let facts = snapshot.as_ref().map(|snapshot| &snapshot.header.facts);
        prompt.has_closed(&self.processes.get(&prompt.top), facts)
    }

    fn record_change(&self, prompt: &OpenPrompt) {
        for id in [&prompt.asker, &prompt.top] {
            if let Some(transcript) = self.catalog.get(id.as_str()) {
                self.catalog.record_change(&transcript);
            }
        }
    }
}

fn is_shown_in(prompt: &OpenPrompt, transcript: &SessionId) -> bool {
    prompt.top == *transcript || prompt.asker == *transcript
}

pub(super) fn no_longer_open() -> Error {
    Code::Conflict.with("That request is no longer open, or can only be answered at the terminal.")
}
