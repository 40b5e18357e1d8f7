//! `loggia register`

use std::{io::Write, path::PathBuf};

use clap::{Args, builder::FalseyValueParser};
use serde_json::{Value, json};

use super::{
    Connection, real_path,
    terminal::{Format, one_line},
};
use crate::node::{HarnessSession, WorkRef};

#[derive(Args)]
pub(super) struct Register {
    /// The work item, such as github:octo/shop#35 or jira:SHOP-12
    #[arg(value_name = "REF", env = "LOGGIA_REF")]
    work_item: WorkRef,
    /// The harness's id for the session
    #[arg(long, env = "LOGGIA_SESSION", value_name = "ID")]
    session: String,
    /// The directory that the session started in
    #[arg(long, env = "LOGGIA_CWD", value_name = "DIR", default_value = ".")]
    cwd: PathBuf,
    /// The agent program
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
    format: Format,
    #[command(flatten)]
    connection: Connection,
}

impl Register {
    pub async fn run(self) -> anyhow::Result<()> {
        let line = format!("registered {} to session {}", self.work_item, self.session);
        let session = HarnessSession {
            harness: self.harness,
            harness_session_id: self.session,
            cwd: real_path(&self.cwd)?,
        };
        let answer = register(&self.connection, &self.work_item, &session, self.force).await?;
        Ok(writeln!(
            std::io::stdout(),
            "{}",
            if self.format.json {
                answer.to_string()
            } else {
                one_line(&line)
            }
        )?)
    }
}

pub(super) async fn register(
    connection: &Connection,
    work_item: &WorkRef,
    session: &HarnessSession,
    force: bool,
) -> anyhow::Result<Value> {
    let HarnessSession {
        harness,
        harness_session_id,
        cwd,
    } = session;
    let body = json!({"ref": work_item, "harness": harness, "harnessSessionId": harness_session_id, "cwd": cwd, "force": force});
    connection
        .client()?
        .post("/api/v1/sessions/register", &body)
        .await
}
