//! `loggia register` links a work item to a session.

use std::{io::Write, path::PathBuf};

use clap::{Args, builder::FalseyValueParser};
use serde_json::{Value, json};

use crate::{
    cli::{
        flags::{ConnectionFlags, JsonFlag, resolve_cwd},
        output::sanitized_line,
    },
    node::{HarnessSession, WorkRef},
};

#[derive(Args)]
pub(crate) struct RegisterCommand {
    /// The work item, such as github:octo/shop#35 or jira:SHOP-12
    #[arg(value_name = "REF", env = "LOGGIA_REF")]
    work_item: WorkRef,
    /// The harness's full id for the session, which need not have started yet
    #[arg(long, env = "LOGGIA_SESSION", value_name = "ID")]
    session: String,
    /// The directory that the session started in
    #[arg(long, env = "LOGGIA_CWD", value_name = "DIR", default_value = ".")]
    cwd: PathBuf,
    /// The agent program that runs the session
    #[arg(
        long,
        env = "LOGGIA_HARNESS",
        value_name = "NAME",
        default_value = "claude"
    )]
    harness: String,
    /// Replace the work item's active session
    #[arg(long, env = "LOGGIA_FORCE", value_parser = FalseyValueParser::new())]
    force: bool,
    #[command(flatten)]
    output: JsonFlag,
    #[command(flatten)]
    connection: ConnectionFlags,
}

/// What to do if the work item already has another active session.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum OnConflict {
    Refuse,
    Replace,
}

impl RegisterCommand {
    pub async fn run(self) -> anyhow::Result<()> {
        let confirmation = format!("registered {} to session {}", self.work_item, self.session);
        let session = HarnessSession {
            harness: self.harness,
            harness_session_id: self.session,
            cwd: resolve_cwd(&self.cwd)?,
        };
        let on_conflict = if self.force {
            OnConflict::Replace
        } else {
            OnConflict::Refuse
        };
        let response = register(&self.connection, &self.work_item, &session, on_conflict).await?;
        let line = if self.output.json {
            response.to_string()
        } else {
            sanitized_line(&confirmation)
        };
        Ok(writeln!(std::io::stdout(), "{line}")?)
    }
}

/// Sends a registration to the service, and returns its response. `loggia hook` uses this too.
pub(super) async fn register(
    connection: &ConnectionFlags,
    work_item: &WorkRef,
    session: &HarnessSession,
    on_conflict: OnConflict,
) -> anyhow::Result<Value> {
    let body = json!({
        "ref": work_item,
        "harness": session.harness,
        "harnessSessionId": session.harness_session_id,
        "cwd": session.cwd,
        "force": on_conflict == OnConflict::Replace,
    });
    connection
        .client()?
        .post("/api/v1/sessions/register", &body)
        .await
}
