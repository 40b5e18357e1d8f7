//! Lets a handler or an MCP tool add details to the audit event of its request.

use std::{collections::BTreeSet, sync::Arc};

use parking_lot::Mutex;

use super::{Audit, Event, Subject};
use crate::support::{error::Result, time::Time};

/// The details of one request. Clones share them.
#[derive(Clone, Default)]
pub(crate) struct AuditDetails(Arc<Mutex<Details>>);

#[derive(Default)]
struct Details {
    subject: Subject,
    actor_name: Option<String>,
    failure_status: Option<u16>,
    /// The transcripts whose entries or records the caller has been given.
    given: BTreeSet<String>,
    /// The request's event, once it is complete.
    completed: Option<Event>,
}

impl AuditDetails {
    pub fn set_work_item(&self, work_item: impl ToString) {
        self.0.lock().subject.work_item = Some(work_item.to_string());
    }

    pub fn set_workspace(&self, workspace: impl ToString) {
        self.0.lock().subject.workspace = Some(workspace.to_string());
    }

    pub fn set_session(&self, session: impl ToString) {
        self.0.lock().subject.session = Some(session.to_string());
    }

    pub fn set_tool(&self, tool: &str) {
        self.0.lock().subject.tool = Some(tool.into());
    }

    /// Overrides the recorded status. An MCP tool needs this, as its failure is sent in a 200.
    pub fn set_failure_status(&self, status: u16) {
        self.0.lock().failure_status = Some(status);
    }

    /// Names a caller who has no token yet.
    pub fn set_actor_name(&self, name: &str) {
        self.0.lock().actor_name = Some(name.into());
    }

    /// Notes the transcripts that the caller is about to be given something of.
    ///
    /// If the request's event is already complete, as a stream's is, a further event is committed
    /// for any transcript that has not been named yet. If that fails, nothing may be sent.
    pub async fn note_given(&self, audit: &Audit, mut sessions: BTreeSet<String>) -> Result<()> {
        let mut further = {
            let details = &mut *self.0.lock();
            sessions.retain(|session| details.given.insert(session.clone()));
            match &details.completed {
                Some(event) if !sessions.is_empty() => event.clone(),
                _ => return Ok(()),
            }
        };
        further.ts = Time::now();
        further.subject.session = None;
        name_sessions(&mut further.subject, &sessions);
        audit.record(further).await
    }

    /// Forgets what an answer held, because that answer is not going to be sent.
    pub fn forget_given(&self) {
        self.0.lock().given.clear();
    }

    /// Completes the event of a request that was answered with `status`.
    pub fn complete(&self, mut event: Event, status: u16) -> Event {
        let details = &mut *self.0.lock();
        event.subject = std::mem::take(&mut details.subject);
        event.status = Some(details.failure_status.unwrap_or(status).into());
        event.actor.name = details.actor_name.take().or(event.actor.name);
        details.completed = Some(event.clone());
        name_sessions(&mut event.subject, &details.given);
        details.given.extend(event.subject.session.clone());
        event
    }
}

/// Puts a single transcript in `session`, unless that names another, and several in `sessions`.
fn name_sessions(subject: &mut Subject, given: &BTreeSet<String>) {
    let Some(first) = given.first() else { return };
    if given.len() == 1 && subject.session.as_ref().is_none_or(|asked| asked == first) {
        subject.session = Some(first.clone());
    } else {
        subject.sessions = Some(given.iter().cloned().collect());
    }
}
