//! `loggia hook`. The harness adds a hook's standard output to the model's context, so it has none.

use std::time::Duration;

use anyhow::{Context, anyhow};
use clap::Args;
use serde::Deserialize;

use super::{Connection, register::register};
use crate::node::HarnessSession;

/// The harness waits for its hooks.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Args)]
pub(super) struct Hook {
    /// The work item. Without one, the hook does nothing
    #[arg(long = "ref", env = "LOGGIA_REF", value_name = "REF")]
    work_item: Option<String>,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Deserialize)]
struct SessionStart {
    session_id: String,
    cwd: String,
}

impl Hook {
    pub async fn run(self) -> anyhow::Result<()> {
        let Some(work_item) = self.work_item.filter(|name| !name.is_empty()) else {
            return Ok(());
        };
        let attempt = async {
            let work_item = work_item.parse().context("LOGGIA_REF")?;
            // Reads one value, and does not wait for the pipe to close.
            let read = || {
                SessionStart::deserialize(&mut serde_json::Deserializer::from_reader(
                    std::io::stdin(),
                ))
            };
            let start = tokio::task::spawn_blocking(read)
                .await?
                .context("standard input is not a SessionStart payload")?;
            let session = HarnessSession {
                harness: "claude".into(),
                harness_session_id: start.session_id,
                cwd: start.cwd,
            };
            // `/clear` and a resume start the session again, perhaps under a new id.
            register(&self.connection, &work_item, &session, true)
                .await
                .map(drop)
        };
        let outcome = tokio::time::timeout(PATIENCE, attempt).await;
        outcome
            .unwrap_or_else(|_| Err(anyhow!("gave up after a second")))
            .context("the session was not registered")
    }
}
