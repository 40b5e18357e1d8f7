//! What a person can do about a session that needs them: answer its request, or close it.

use std::{sync::Arc, time::Duration};

use super::{monitor::Monitor, process_store, prompts::no_longer_open, summaries::Summaries};
use crate::{
    ingest::roots::SessionId,
    model::Answer,
    store::{
        audit::{Actor, Audit, Event, Subject},
        db::Db,
    },
    support::{
        error::{Code, Result},
        time::Time,
    },
};

/// A harness has updated its status file this long after an answer.
const STATUS_DELAY: Duration = Duration::from_millis(150);

pub(crate) struct Attention {
    pub(super) summaries: Arc<Summaries>,
    pub(super) monitor: Arc<Monitor>,
    pub(super) db: Db,
    pub(super) audit: Audit,
    pub(super) allows_answers: bool,
}

impl Attention {
    pub fn require_answers(&self) -> Result<()> {
        if self.allows_answers {
            return Ok(());
        }
        Err(Code::Forbidden.with("This node takes no answers; start it with --allow-answers."))
    }

    /// Records an answer in the audit log, and then hands it to the harness.
    pub async fn answer(
        self: Arc<Self>,
        actor: Actor,
        session: SessionId,
        answer: Answer,
    ) -> Result<()> {
        // The work has a task of its own, so that a caller who hangs up leaves nothing half done.
        let work = async move {
            // The prompt may have been answered at the terminal since the last poll.
            self.summaries.catalog.find(session.as_str()).await?;
            self.monitor.poll_now().await?;
            let prompt = self.summaries.prompts.take(&session, &answer)?;
            let subject = Subject {
                session: Some(session.to_string()),
                tool: prompt.tool,
                decision: Some(<&str>::from(answer.decision).into()),
                ..Subject::default()
            };
            // Unlike an ordinary event, one in a transaction survives a loss of power.
            let event = Event::new("request.answered", actor, subject);
            self.audit
                .commit_with(self.db.begin().await?, event)
                .await?;
            prompt.reply.send(answer).map_err(|_| no_longer_open())?;
            tokio::spawn(async move {
                tokio::time::sleep(STATUS_DELAY).await;
                self.monitor.poll_now().await
            });
            Ok(())
        };
        tokio::spawn(work).await?
    }

    /// Makes a session, with its subagents, count as ended until its next entry.
    pub async fn close(self: Arc<Self>, actor: Actor, session: SessionId) -> Result<()> {
        let work = async move {
            let transcript = self.summaries.catalog.find(session.as_str()).await?;
            let (top, now) = (&transcript.identity.top, Time::now());
            if !transcript.is_top_level() && !self.summaries.catalog.is_orphan(&transcript) {
                return Err(
                    Code::BadRequest.with(format!("This is a subagent; close its session, {top}."))
                );
            }
            let mut transaction = self.db.begin().await?;
            transaction
                .execute(vec![process_store::close(top, now)])
                .await?;
            let subject = Subject {
                session: Some(session.to_string()),
                ..Subject::default()
            };
            let event = Event::new("transcript.closed", actor, subject);
            self.audit.commit_with(transaction, event).await?;
            self.summaries.processes.set_closed(top, now);
            self.summaries.catalog.record_change(&transcript);
            Ok(())
        };
        tokio::spawn(work).await?
    }
}
