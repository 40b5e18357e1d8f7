//! `loggia hook` registers a session from Claude Code's `SessionStart` hook.
//!
//! It prints nothing to standard output, because the harness adds that to the model's context.

use std::time::Duration;

use anyhow::{Context, anyhow};
use clap::Args;
use serde::Deserialize;

use super::register::{OnConflict, register};
use crate::{cli::flags::ConnectionFlags, node::HarnessSession};

/// The harness waits for its hooks, so a slow service must not hold it up for longer than this.
const TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Args)]
pub(crate) struct HookCommand {
    /// The work item. Without one, the hook does nothing
    #[arg(long = "ref", env = "LOGGIA_REF", value_name = "REF")]
    work_item: Option<String>,
    #[command(flatten)]
    connection: ConnectionFlags,
}

/// The fields that loggia uses from the JSON that the harness writes to standard input.
#[derive(Deserialize)]
struct SessionStart {
    session_id: String,
    cwd: String,
}

impl HookCommand {
    pub async fn run(self) -> anyhow::Result<()> {
        let Some(work_item) = self.work_item.filter(|name| !name.is_empty()) else {
            return Ok(());
        };
        tokio::time::timeout(TIMEOUT, register_from_stdin(&self.connection, &work_item))
            .await
            .unwrap_or_else(|_| Err(anyhow!("gave up after a second")))
            .context("the session was not registered")
    }
}

async fn register_from_stdin(connection: &ConnectionFlags, work_item: &str) -> anyhow::Result<()> {
    let work_item = work_item.parse().context("LOGGIA_REF")?;
    let payload = tokio::task::spawn_blocking(read_payload)
        .await?
        .context("standard input is not a SessionStart payload")?;
    let session = HarnessSession {
        harness: "claude".into(),
        harness_session_id: payload.session_id,
        cwd: payload.cwd,
    };
    // `/clear` and a resume start the session again, perhaps under a new id that replaces the old.
    register(connection, &work_item, &session, OnConflict::Replace).await?;
    Ok(())
}

/// Reads one JSON value from standard input, without waiting for the pipe to close.
fn read_payload() -> serde_json::Result<SessionStart> {
    SessionStart::deserialize(&mut serde_json::Deserializer::from_reader(std::io::stdin()))
}
