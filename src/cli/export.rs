//! `loggia export`

use anyhow::Context;
use clap::Args;

use super::{source::Source, terminal::Format};
use crate::{ingest::roots::SessionId, model::ExportFormat};

#[derive(Args)]
pub(super) struct Export {
    /// A transcript's id, or the start of it [default: the latest]
    id: Option<SessionId>,
    /// markdown, html, jsonl or atif [default: markdown, or jsonl with --json]
    #[arg(long, env = "LOGGIA_FORMAT")]
    format: Option<ExportFormat>,
    #[command(flatten)]
    lines: Format,
    #[command(flatten)]
    source: Source,
}

impl Export {
    pub async fn run(self) -> anyhow::Result<()> {
        let client = self.source.connection.client()?;
        let summary = match &self.id {
            Some(id) => self.source.find(&client, id).await?,
            None => self
                .source
                .list(&client, &[], 1)
                .await?
                .transcripts
                .pop()
                .context("there are no transcripts yet")?,
        };
        let format = self.format.unwrap_or(if self.lines.json {
            ExportFormat::Jsonl
        } else {
            ExportFormat::Markdown
        });
        client
            .download(
                &format!("{}/export", summary.href),
                &[("format", format.name().into())],
                &mut std::io::stdout(),
            )
            .await
    }
}
