//! The prompts that harnesses have open now, as their hooks and daemons have reported them.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::{open_prompt::OpenPrompt, processes::Processes};
use crate::{
    ingest::{harness::AnswerSign, roots::SessionId},
    model::{Answer, Request, RunningProcess},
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
/// A hook keeps its dialog from opening for at most this long.
const FRESH_MS: i64 = 1000;

pub(super) struct Prompts {
    catalog: Arc<Catalog>,
    processes: Arc<Processes>,
    /// The oldest comes first, as in the harness's own queue of dialogs.
    open: Mutex<Vec<OpenPrompt>>,
}

/// What a session's state takes from its first open prompt.
pub(super) struct PromptState {
    pub reason: String,
    pub since: Time,
    pub gives_no_sign_of_answer: bool,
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

    /// Adds a prompt, and returns the id that its request was given. For a command, this blocks
    /// while it lists the processes.
    pub fn open(&self, mut prompt: OpenPrompt) -> String {
        let id = format!("req_{}", hex::encode(random::bytes::<12>()));
        prompt.request.id = id.clone();
        prompt.request.answerable = prompt.reply.is_some();
        // This notes the prompt's call now, before a result for it can arrive.
        if self.has_closed(&mut prompt) {
            return id;
        }
        // A report that is replayed is too old for this, and its command may be running already.
        let is_fresh = Time::now().0 - prompt.opened.0 < FRESH_MS;
        if let Some(harness) = self.harness_to_watch(&prompt).filter(|_| is_fresh) {
            let table = ProcessTable::read();
            let running = table.descendants(harness.pid).into_iter();
            prompt.signs.earlier_processes = running.map(|process| process.pid).collect();
        }
        let mut open = self.open.lock();
        if open.len() >= MAX_OPEN_PROMPTS {
            self.record_change(&open.remove(0));
        }
        self.record_change(&prompt);
        open.push(prompt);
        id
    }

    /// Returns the session whose process would show a prompt of this one. A transcript that does not
    /// exist yet is taken to be top-level.
    pub fn top_of(&self, session: &SessionId) -> SessionId {
        let transcript = self.catalog.get(session.as_str());
        transcript.map_or(session.clone(), |transcript| {
            transcript.identity.top.clone()
        })
    }

    pub fn close(&self, request_id: &str) {
        self.close_where(|prompt| prompt.request.id == request_id);
    }

    pub fn close_where(&self, mut should_close: impl FnMut(&mut OpenPrompt) -> bool) {
        self.remove_where(&mut self.open.lock(), &mut should_close);
    }

    fn remove_where(
        &self,
        open: &mut Vec<OpenPrompt>,
        should_close: impl FnMut(&mut OpenPrompt) -> bool,
    ) -> Vec<OpenPrompt> {
        let closed: Vec<_> = open.extract_if(.., should_close).collect();
        for prompt in &closed {
            self.record_change(prompt);
            // The dialog that was queued behind it is a new wait, and so gives an alert of its own.
            let next = open.iter_mut().find(|next| next.top == prompt.top);
            if let Some(next) = next.filter(|next| next.opened >= prompt.opened) {
                next.shown = Time::now();
            }
        }
        closed
    }

    /// Closes the prompts that a transcript, a process or a new command shows to be over. Call it
    /// right after the processes' statuses have been read.
    pub fn close_finished(&self) {
        let newest: HashMap<_, _> = {
            let open = self.open.lock();
            open.iter()
                .map(|prompt| (prompt.asker.clone(), prompt.opened))
                .collect()
        };
        self.close_where(|prompt| {
            let status = self.processes.get(&prompt.top).status;
            let next_opened = newest.get(&prompt.asker).copied();
            self.has_closed(prompt)
                || status.is_some_and(|status| prompt.status_shows_it_closed(&status, next_opened))
        });
        if !self
            .open
            .lock()
            .iter()
            .any(|prompt| self.harness_to_watch(prompt).is_some())
        {
            return;
        }
        let table = ProcessTable::read();
        self.close_where(|prompt| {
            let started = self
                .harness_to_watch(prompt)
                .map(|harness| table.descendants(harness.pid));
            started
                .into_iter()
                .flatten()
                .any(|process| prompt.is_run_by(process))
        });
    }

    /// Returns the harness's process, if a command that it starts would close the prompt.
    fn harness_to_watch(&self, prompt: &OpenPrompt) -> Option<RunningProcess> {
        match prompt.answer_sign {
            AnswerSign::CommandStarts { .. } => self.processes.get(&prompt.top).process,
            AnswerSign::Reported | AnswerSign::None => None,
        }
    }

    pub fn state(&self, transcript: &SessionId) -> Option<PromptState> {
        self.read_first(transcript, |prompt| PromptState {
            reason: prompt.reason(),
            since: prompt.shown,
            names_call: prompt.request.tool.is_some(),
            gives_no_sign_of_answer: match prompt.answer_sign {
                AnswerSign::Reported => false,
                AnswerSign::CommandStarts { .. } => self.harness_to_watch(prompt).is_none(),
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
        let mut taken = self.remove_where(&mut open, |prompt| is_wanted(prompt));
        let prompt = taken.pop().ok_or_else(no_longer_open)?;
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

    /// Brings the prompt up to date with its transcript, and returns whether it has closed.
    fn has_closed(&self, prompt: &mut OpenPrompt) -> bool {
        let asker = self.catalog.get(prompt.asker.as_str());
        let snapshot = asker.and_then(|asker| asker.snapshot());
        let facts = snapshot.as_ref().map(|snapshot| &snapshot.header.facts);
        if let Some(facts) = facts {
            prompt.note_signs(facts);
        }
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
