//! Takes in what hooks report, and what people do about a session that needs them.

use std::{sync::Arc, time::Duration};

use tokio::sync::oneshot;

use super::{
    hook_report::HookReport,
    monitor::Monitor,
    open_prompt::OpenPrompt,
    process_store::{self, WatchedProcess},
    prompts::{Prompts, no_longer_open},
    summaries::Summaries,
};
use crate::{
    ingest::{
        harness::{HookEvent, Prompt},
        roots::SessionId,
    },
    model::Answer,
    store::{
        audit::{Actor, Audit, Event, Subject},
        data_dir::DataDir,
        db::Db,
    },
    support::{
        error::{Code, Result},
        platform,
        time::Time,
    },
};

/// A hook gives up after a second, so its report does not wait longer than this for a large file.
const REFRESH_TIMEOUT: Duration = Duration::from_millis(300);
/// A harness has updated its status file this long after an answer.
const STATUS_DELAY: Duration = Duration::from_millis(150);

pub(crate) struct Attention {
    pub(super) summaries: Arc<Summaries>,
    pub(super) monitor: Arc<Monitor>,
    pub(super) db: Db,
    pub(super) audit: Audit,
    pub(super) allows_answers: bool,
}

/// A hook's wait for an answer. Dropping it closes the prompt, because the harness ends a hook
/// whose dialog has been refused.
pub(crate) struct PendingAnswer {
    prompts: Arc<Prompts>,
    request_id: String,
    answer: oneshot::Receiver<Answer>,
}

impl PendingAnswer {
    /// Returns `None` if the prompt closes without an answer.
    pub async fn wait(&mut self) -> Option<Answer> {
        (&mut self.answer).await.ok()
    }
}

impl Drop for PendingAnswer {
    fn drop(&mut self) {
        self.prompts
            .close_where(|prompt| prompt.request.id == self.request_id);
    }
}

impl Attention {
    /// Applies a hook's report. Returns the wait if the hook should stay for an answer.
    pub async fn receive(self: Arc<Self>, report: HookReport) -> Result<Option<PendingAnswer>> {
        // The work has a task of its own, since a harness may kill its hook as it exits.
        let work = async move {
            if let HookEvent::PromptOpened(prompt) = &report.event {
                let asker = prompt.subagent.as_ref().unwrap_or(&report.session);
                // A transcript that does not exist yet, or cannot be read, still has its prompt.
                let refresh = self.summaries.catalog.find(asker.as_str());
                let _ = tokio::time::timeout(REFRESH_TIMEOUT, refresh).await;
            }
            let pending = self.apply(report, self.allows_answers);
            self.summaries.processes.save().await?;
            Ok(pending)
        };
        tokio::spawn(work).await?
    }

    /// Applies each session's last report again, which no node may have heard.
    pub(super) fn replay_saved_reports(&self, data_dir: &DataDir) {
        let saved = data_dir.hook_reports().unwrap_or_else(|error| {
            tracing::warn!("cannot read the reports that hooks have saved: {error}");
            Vec::new()
        });
        // A report that this version cannot read is from a newer one.
        let mut reports: Vec<HookReport> = saved
            .iter()
            .filter_map(|json| serde_json::from_slice(json).ok())
            .collect();
        reports.sort_by_key(|report| report.time);
        for report in reports {
            self.apply(report, false);
        }
    }

    fn apply(&self, report: HookReport, may_wait: bool) -> Option<PendingAnswer> {
        let HookReport {
            session,
            time,
            event,
            process,
        } = report;
        let Summaries {
            processes, prompts, ..
        } = &*self.summaries;
        let process = process
            .filter(|process| process.pid_namespace == platform::pid_namespace())
            .map(|process| WatchedProcess {
                identity: process.identity,
                tmux_pane: process.tmux_pane,
            });
        if let (HookEvent::SessionStarted, Some(process)) = (&event, &process) {
            processes.end_others_in(&process.identity, &session);
        }
        if !matches!(event, HookEvent::SessionEnded) {
            processes.set_active(&session, time, process);
        }
        let is_own = |prompt: &OpenPrompt| {
            prompt.asker == session && !prompt.is_from_daemon && prompt.opened <= time
        };
        match event {
            HookEvent::SessionStarted | HookEvent::TurnStarted => {}
            HookEvent::PromptOpened(prompt) => {
                if prompt.is_only_one {
                    prompts.close_where(|earlier| is_own(earlier));
                }
                return self.open_prompt(session, time, *prompt, may_wait);
            }
            HookEvent::CallFinished(subject) => prompts.close_where(|prompt| {
                is_own(prompt) && (prompt.is_only_one || prompt.subject() == subject)
            }),
            HookEvent::PromptClosed => prompts.close_where(|prompt| is_own(prompt)),
            HookEvent::TurnEnded => {
                processes.set_turn_ended(&session, time);
                prompts.close_where(|prompt| is_own(prompt));
            }
            HookEvent::SessionEnded => {
                processes.set_ended(&session, time);
                prompts.close_where(|prompt| prompt.top == session && prompt.opened <= time);
            }
        }
        None
    }

    fn open_prompt(
        &self,
        session: SessionId,
        opened: Time,
        prompt: Prompt,
        may_wait: bool,
    ) -> Option<PendingAnswer> {
        let summaries = &self.summaries;
        let transcript = summaries.catalog.get(session.as_str());
        let snapshot = transcript
            .as_ref()
            .and_then(|transcript| transcript.snapshot());
        let top = transcript.map_or(session.clone(), |transcript| {
            transcript.identity.top.clone()
        });
        // The daemon reports the prompt itself, and only if it is really shown.
        if summaries.processes.get(&top).is_in_daemon
            || snapshot.is_some_and(|snapshot| snapshot.header.facts.is_unattended)
        {
            return None;
        }
        let (reply, answer) = (may_wait && prompt.request.answerable)
            .then(oneshot::channel)
            .unzip();
        let request_id = summaries.prompts.open(OpenPrompt {
            reply,
            ..OpenPrompt::new(prompt, top, session, opened)
        });
        answer.map(|answer| PendingAnswer {
            prompts: summaries.prompts.clone(),
            request_id,
            answer,
        })
    }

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
