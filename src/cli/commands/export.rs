//! `loggia export` prints a whole transcript as a document, which the service renders.

use anyhow::Context;
use clap::{Args, builder::FalseyValueParser};

use crate::{
    cli::{
        flags::{JsonFlag, SourceFlags},
        output::print_spooled,
    },
    ingest::roots::SessionId,
    model::ExportFormat,
};

#[derive(Args)]
pub(crate) struct ExportCommand {
    /// A transcript's id, or the start of it [default: the latest]
    id: Option<SessionId>,
    /// markdown, html, jsonl or atif [default: markdown, or jsonl with --json]
    #[arg(long, env = "LOGGIA_FORMAT")]
    format: Option<ExportFormat>,
    /// Also print the transcripts of its subagents
    #[arg(long, env = "LOGGIA_SUBAGENTS", value_parser = FalseyValueParser::new())]
    subagents: bool,
    #[command(flatten)]
    output: JsonFlag,
    #[command(flatten)]
    source: SourceFlags,
}

impl ExportCommand {
    pub async fn run(self) -> anyhow::Result<()> {
        let client = self.source.connect().await?;
        let summary = match &self.id {
            Some(id) => self.source.find(&client, id).await?,
            None => {
                let latest = self.source.latest(&client).await?;
                latest.context("there are no transcripts yet")?
            }
        };
        let format = match self.format {
            Some(format) => format,
            None if self.output.json => ExportFormat::Jsonl,
            None => ExportFormat::Markdown,
        };
        let path = format!("{}/export", summary.href);
        let query = [
            ("format", format.name().into()),
            ("subagents", self.subagents.to_string()),
        ];
        print_spooled(client.download(&path, &query).await?).await
    }
}
