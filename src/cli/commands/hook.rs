//! `loggia hook` tells the node what a harness's hook reports, and registers a session that starts.
//!
//! It prints nothing but an answer to standard output, because a harness acts on whatever is there.

use std::io::Write;

use anyhow::Context;
use clap::Args;
use tokio::time::{Instant, timeout_at};

use super::register::{OnConflict, register};
use crate::{
    cli::{
        flags::ConnectionFlags,
        hook::{GIVE_UP_AFTER, HarnessProcess, Payload, report_and_await_answer},
        setup::MarkerFlag,
    },
    ingest::harness::{CLAUDE_CODE, HookCall, HookEvent},
    node::{HarnessSession, HookReport},
    support::time::Time,
};

const REF_VARIABLE: &str = "LOGGIA_REF";

#[derive(Args)]
pub(crate) struct HookCommand {
    /// The harness that runs the hook [default: claude-code, unless the payload shows otherwise]
    #[arg(long)]
    runtime: Option<String>,
    /// The event, for a payload that does not name it
    #[arg(long)]
    event: Option<String>,
    /// The work item to register the session to, when it starts
    #[arg(long = "ref", env = REF_VARIABLE, value_name = "REF")]
    work_item: Option<String>,
    #[command(flatten)]
    connection: ConnectionFlags,
    #[command(flatten)]
    _marker: MarkerFlag,
}

impl HookCommand {
    pub async fn run(self) -> anyhow::Result<()> {
        let (time, deadline) = (Time::now(), Instant::now() + GIVE_UP_AFTER);
        let (runtime, event) = (self.runtime.clone(), self.event.clone());
        let reading = tokio::task::spawn_blocking(move || Payload::read(runtime.as_deref(), event));
        let read = timeout_at(deadline, reading).await.ok();
        let payload = read.context("gave up after a second, with no payload")???;

        let process = HarnessProcess::find(payload.hooks);
        let event = payload.hooks.parse_event(&HookCall {
            event: payload.event.as_deref().unwrap_or_default(),
            session: &payload.session,
            payload: &payload.fields,
            arguments: process.as_ref().map_or(&[], HarnessProcess::arguments),
        });
        // A script may give only a session and a directory, to have the session registered.
        let is_start = payload.event.is_none() || matches!(event, Some(HookEvent::SessionStarted));
        let registering = async {
            if !is_start {
                return Ok(());
            }
            let outcome = timeout_at(deadline, self.register(&payload, process.as_ref())).await;
            outcome.ok().context("gave up after a second")?
        };
        let reporting = async {
            let Some(event) = event else {
                return Ok(None);
            };
            let report = HookReport {
                session: payload.session.clone(),
                time,
                event,
                process: process.as_ref().and_then(HarnessProcess::to_report),
            };
            report_and_await_answer(&self.connection.data_dir.resolve()?, &report, deadline).await
        };
        let (registered, answer) = tokio::join!(registering, reporting);
        registered.context("the session was not registered")?;
        let answer = answer.context("the event was not reported")?;
        if let Some(output) =
            answer.and_then(|answer| payload.hooks.format_answer(&payload.fields, &answer))
        {
            writeln!(std::io::stdout(), "{output}")?;
        }
        Ok(())
    }

    async fn register(
        &self,
        payload: &Payload,
        process: Option<&HarnessProcess>,
    ) -> anyhow::Result<()> {
        let Some(work_item) = self.work_item.as_deref().filter(|name| !name.is_empty()) else {
            return Ok(());
        };
        let is_from_variable = std::env::var(REF_VARIABLE).is_ok_and(|value| value == work_item);
        if is_from_variable
            && process.is_some_and(|process| process.has_only_inherited(REF_VARIABLE, work_item))
        {
            return Ok(());
        }
        let session = HarnessSession {
            // Registrations have always called Claude Code by this name.
            harness: if payload.runtime == CLAUDE_CODE {
                "claude"
            } else {
                payload.runtime
            }
            .into(),
            harness_session_id: payload.session.to_string(),
            cwd: payload.fields["cwd"]
                .as_str()
                .context("the payload has no `cwd`")?
                .into(),
        };
        let work_item = work_item.parse().context(REF_VARIABLE)?;
        // `/clear` and a resume start the session again, perhaps under a new id that replaces the old.
        register(&self.connection, &work_item, &session, OnConflict::Replace).await?;
        Ok(())
    }
}
