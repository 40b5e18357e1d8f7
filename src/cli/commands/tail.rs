//! `loggia tail` prints a transcript's last entries, and can follow it as it grows.

use std::time::Duration;

use anyhow::bail;
use clap::{Args, builder::FalseyValueParser};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{
    cli::{
        flags::{JsonFlag, SourceFlags, error_code},
        output::{LongOutput, print_entry, print_json, print_notice, stdout_closed},
    },
    fleet::client::Client,
    ingest::roots::SessionId,
    support::error::Code,
};

const RETRY_INTERVAL: Duration = Duration::from_millis(500);
/// How long the service is asked to hold a request while there is no new entry.
const WAIT_SECONDS: u64 = 50;

#[derive(Args)]
pub(crate) struct TailCommand {
    /// A transcript's id, or the start of it [default: the latest, or with --workspace its feed]
    id: Option<SessionId>,
    /// Keep printing entries as they are written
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
    output: JsonFlag,
    #[command(flatten)]
    source: SourceFlags,
}

/// A page of entries. Every field has a default, because a workspace that is served by a program
/// other than loggia may leave some out.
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

/// Where to read entries from, and how many of the existing ones to print.
struct TailTarget {
    path: String,
    last_entries: u64,
}

impl TailCommand {
    pub async fn run(self) -> anyhow::Result<()> {
        tokio::select! {
            outcome = self.print_entries() => outcome,
            true = stdout_closed() => Ok(()),
        }
    }

    async fn print_entries(&self) -> anyhow::Result<()> {
        let mut client = self.source.connect().await?;
        let TailTarget { path, last_entries } = self.find_target(&client).await?;
        let newest: Page = client.get(&path, &[("limit", "1".into())]).await?;
        if !newest.supported {
            bail!("loggia cannot read {}'s transcripts", newest.runtime);
        }
        let mut cursor = newest.cursor.saturating_sub(last_entries);
        let mut epoch = newest.epoch;
        loop {
            let mut query = vec![("since", cursor.to_string()), ("epoch", epoch)];
            let page: Page = if self.follow {
                query.push(("wait", WAIT_SECONDS.to_string()));
                self.get_with_retries(&mut client, &path, &query).await?
            } else {
                client.get(&path, &query).await?
            };
            self.print_page(&page)?;
            if !self.follow && (!page.more || page.cursor >= newest.cursor) {
                return Ok(());
            }
            if page.cursor == cursor {
                // Some workspaces ignore `wait` and answer at once, so avoid a busy loop.
                tokio::time::sleep(RETRY_INTERVAL).await;
            }
            cursor = page.cursor;
            epoch = page.epoch;
        }
    }

    fn print_page(&self, page: &Page) -> anyhow::Result<()> {
        if page.reset {
            print_notice("the transcript was rewritten, and starts again");
        }
        if page.gap {
            print_notice("some entries are gone, with their file");
        }
        let long_output = if self.full {
            LongOutput::Full
        } else {
            LongOutput::Preview
        };
        for line in &page.lines {
            if self.output.json {
                print_json(line)?;
            } else {
                print_entry(&serde_json::from_str(line.get())?, long_output)?;
            }
        }
        Ok(())
    }

    /// Chooses the given transcript, or else the workspace's feed, or else the latest transcript.
    async fn find_target(&self, client: &Client) -> anyhow::Result<TailTarget> {
        let path = if let Some(id) = &self.id {
            format!("{}/lines", self.source.find(client, id).await?.href)
        } else if self.source.workspace.is_some() {
            format!("{}/transcript", self.source.base_path())
        } else if let Some(latest) = self.source.latest(client).await? {
            format!("{}/lines", latest.href)
        } else if self.follow {
            return self.wait_for_first_transcript(client).await;
        } else {
            bail!("there are no transcripts yet");
        };
        Ok(TailTarget {
            path,
            last_entries: self.lines,
        })
    }

    async fn wait_for_first_transcript(&self, client: &Client) -> anyhow::Result<TailTarget> {
        print_notice("waiting for the first transcript");
        loop {
            if let Some(first) = self.source.latest(client).await? {
                // The transcript began after this command did, so all of its entries are new.
                return Ok(TailTarget {
                    path: format!("{}/lines", first.href),
                    last_entries: u64::MAX,
                });
            }
            tokio::time::sleep(RETRY_INTERVAL).await;
        }
    }

    /// Requests a page until the service answers or refuses. The position is in the query, so no
    /// entry is missed however long the service is down.
    async fn get_with_retries(
        &self,
        client: &mut Client,
        path: &str,
        query: &[(&str, String)],
    ) -> anyhow::Result<Page> {
        let mut printed_notice = false;
        let mut retried_not_found = false;
        let mut outcome = client.get(path, query).await;
        while let Err(error) = &outcome {
            match error_code(error) {
                // A file that is being replaced may be absent for a moment.
                Some(Code::NotFound) if !retried_not_found => retried_not_found = true,
                Some(code) if code.status() < 500 => break,
                _ if !printed_notice => {
                    print_notice(&format!("reconnecting: {error:#}"));
                    printed_notice = true;
                }
                _ => {}
            }
            tokio::time::sleep(RETRY_INTERVAL).await;
            // A restarted service may be on another port, so make a new client. That fails while
            // no service is running, and is then tried again.
            if let Ok(new_client) = self.source.connection.client() {
                *client = new_client;
                outcome = client.get(path, query).await;
            }
        }
        outcome
    }
}
