//! `loggia close` takes a session off the board, such as one whose process died unseen.

use std::io::Write;

use clap::Args;
use serde_json::{Value, json};

use crate::{cli::flags::SourceFlags, ingest::roots::SessionId};

#[derive(Args)]
pub(crate) struct CloseCommand {
    /// The session's id, or its start
    id: SessionId,
    #[command(flatten)]
    source: SourceFlags,
}

impl CloseCommand {
    pub async fn run(self) -> anyhow::Result<()> {
        let client = self.source.connect().await?;
        let id: SessionId = self.source.find(&client, &self.id).await?.id.parse()?;
        let path = format!("/api/v1/transcripts/{id}/close");
        client.post::<Value>(&path, &json!({})).await?;
        Ok(writeln!(
            std::io::stdout(),
            "{id} counts as ended until its next entry"
        )?)
    }
}
