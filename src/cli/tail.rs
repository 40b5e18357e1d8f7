//! `loggia tail`

use std::time::Duration;

use anyhow::bail;
use clap::{Args, builder::FalseyValueParser};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{
    conversation,
    source::Source,
    terminal::{Format, output_closed, print_json, remark},
};
use crate::{
    fleet::client::Client,
    ingest::roots::SessionId,
    support::error::{Code, Error},
};

const RETRY_EVERY: Duration = Duration::from_millis(500);

#[derive(Args)]
pub(super) struct Tail {
    /// A transcript's id, or the start of it [default: the latest, or with --workspace its feed]
    id: Option<SessionId>,
    /// Go on printing entries as they are written
    #[arg(short, long, env = "LOGGIA_FOLLOW", value_parser = FalseyValueParser::new())]
    follow: bool,
    /// How many of the last entries to start with
    #[arg(
        short = 'n',
        long,
        env = "LOGGIA_LINES",
        value_name = "N",
        default_value = "20"
    )]
    lines: u64,
    /// Show every line of long output
    #[arg(long, env = "LOGGIA_FULL", value_parser = FalseyValueParser::new())]
    full: bool,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    source: Source,
}

/// A page, with what a workspace that is not loggia may leave out.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Page {
    runtime: String,
    supported: bool,
    lines: Vec<Box<RawValue>>,
    cursor: u64,
    more: bool,
    epoch: String,
    reset: bool,
    gap: bool,
}

impl Tail {
    pub async fn run(self) -> anyhow::Result<()> {
        tokio::select! {
            outcome = self.print() => outcome,
            true = output_closed() => Ok(()),
        }
    }

    async fn print(&self) -> anyhow::Result<()> {
        let mut client = self.source.connection.client()?;
        let (path, lines) = self.choose(&client).await?;
        let end: Page = client.get(&path, &[("limit", "1".into())]).await?;
        if !end.supported {
            bail!("loggia cannot read {}'s transcripts", end.runtime);
        }
        let (mut cursor, mut epoch) = (end.cursor.saturating_sub(lines), end.epoch);
        loop {
            let mut query = vec![("since", cursor.to_string()), ("epoch", epoch)];
            let page: Page = if self.follow {
                query.push(("wait", "50".into()));
                self.ask_until_answered(&mut client, &path, &query).await?
            } else {
                client.get(&path, &query).await?
            };
            if page.reset {
                remark("the transcript was rewritten, and starts again");
            }
            if page.gap {
                remark("some entries are gone, with their file");
            }
            for line in &page.lines {
                if self.format.json {
                    print_json(line)?
                } else {
                    conversation::print(&serde_json::from_str(line.get())?, self.full)?
                }
            }
            if !self.follow && (!page.more || page.cursor >= end.cursor) {
                return Ok(());
            }
            if page.cursor == cursor {
                // Not every workspace holds a request.
                tokio::time::sleep(RETRY_EVERY).await;
            }
            (cursor, epoch) = (page.cursor, page.epoch);
        }
    }

    /// The path of the pages, and how many entries to start with.
    async fn choose(&self, client: &Client) -> anyhow::Result<(String, u64)> {
        if let Some(id) = &self.id {
            return Ok((
                format!("{}/lines", self.source.find(client, id).await?.href),
                self.lines,
            ));
        }
        if self.source.workspace.is_some() {
            return Ok((format!("{}/transcript", self.source.base()), self.lines));
        }
        let mut waited = false;
        loop {
            match self.source.list(client, &[], 1).await?.transcripts.pop() {
                Some(latest) => {
                    return Ok((
                        format!("{}/lines", latest.href),
                        if waited { u64::MAX } else { self.lines },
                    ));
                }
                None if !self.follow => bail!("there are no transcripts yet"),
                None if !std::mem::replace(&mut waited, true) => {
                    remark("waiting for the first transcript")
                }
                None => tokio::time::sleep(RETRY_EVERY).await,
            }
        }
    }

    /// The position is in the query, so nothing is missed however long the service is away.
    async fn ask_until_answered(
        &self,
        client: &mut Client,
        path: &str,
        query: &[(&str, String)],
    ) -> anyhow::Result<Page> {
        let (mut said, mut missing) = (false, false);
        let mut outcome = client.get(path, query).await;
        while let Err(error) = &outcome {
            match error.downcast_ref::<Error>().map(|refusal| refusal.code) {
                // A file that is being replaced may be absent for a moment.
                Some(Code::NotFound) if !std::mem::replace(&mut missing, true) => {}
                Some(code) if code.status() < 500 => break,
                _ if !std::mem::replace(&mut said, true) => {
                    remark(&format!("reconnecting: {error:#}"))
                }
                _ => {}
            }
            tokio::time::sleep(RETRY_EVERY).await;
            // A restarted service may be on another port.
            if let Ok(fresh) = self.source.connection.client() {
                *client = fresh;
                outcome = client.get(path, query).await;
            }
        }
        outcome
    }
}
