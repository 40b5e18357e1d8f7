//! Applies what hooks report to the sessions' processes and prompts.

use std::{sync::Arc, time::Duration};

use tokio::sync::oneshot;

use super::{
    hook_report::HookReport, open_prompt::OpenPrompt, process_store::WatchedProcess,
    prompts::Prompts, summaries::Summaries,
};
use crate::{
    ingest::{
        harness::{HookEvent, Prompt},
        roots::SessionId,
    },
    model::Answer,
    store::data_dir::DataDir,
    support::{error::Result, platform, time::Time},
};

/// A hook gives up after a second, so its report does not wait longer than this for a large file.
const REFRESH_TIMEOUT: Duration = Duration::from_millis(300);

pub(crate) struct HookReceiver {
    pub(super) summaries: Arc<Summaries>,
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
        self.prompts.close(&self.request_id);
    }
}

impl HookReceiver {
    /// Applies a hook's report. Returns the wait if the hook should stay for an answer.
    pub async fn receive(self: Arc<Self>, report: HookReport) -> Result<Option<PendingAnswer>> {
        // The work has a task of its own, since a harness may kill its hook as it exits.
        let work = async move {
            if matches!(report.event, HookEvent::PromptOpened(_)) {
                // A transcript that does not exist yet, or cannot be read, still has its prompt.
                let refresh = self.summaries.catalog.find(report.transcript().as_str());
                let _ = tokio::time::timeout(REFRESH_TIMEOUT, refresh).await;
            }
            let processes = self.summaries.processes.clone();
            let apply = move || self.apply(report, self.allows_answers);
            let pending = tokio::task::spawn_blocking(apply).await?;
            processes.save().await?;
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
                if prompt.replaces_earlier {
                    prompts.close_where(|earlier| is_own(earlier));
                }
                return self.open_prompt(session, time, *prompt, may_wait);
            }
            HookEvent::CallFinished(argument) => prompts.close_where(|prompt| {
                is_own(prompt) && (prompt.request.tool.is_none() || prompt.argument == argument)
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
        let snapshot = transcript.and_then(|transcript| transcript.snapshot());
        let top = summaries.prompts.top_of(&session);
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
}
