//! `loggia ls` lists transcripts, with what each session is doing.

use std::{
    io::{IsTerminal, Write},
    num::NonZero,
    time::Duration,
};

use anyhow::ensure;
use clap::{Args, builder::FalseyValueParser};

use crate::{
    cli::{
        flags::{FilterFlags, JsonFlag, SourceFlags},
        output::{SessionTable, print_json, print_notice, report_unreachable, report_unreadable},
        watch::ListWatch,
    },
    fleet::client::Client,
    ingest::roots::SessionId,
    model::{Listing, States},
};

/// With `--watch`, the table is drawn this often even if nothing changes, so that its ages go on.
const REDRAW_INTERVAL: Duration = Duration::from_secs(1);
/// With `--watch`, this many lines are kept free for the heading and for notices.
const RESERVED_LINES: usize = 5;

#[derive(Args)]
pub(crate) struct LsCommand {
    /// Only sessions with all these words in their title, branch, directory, id or work items
    words: Vec<String>,
    /// Only sessions in these states, separated by commas: working, waiting, stuck, idle or ended
    #[arg(long, env = "LOGGIA_STATE")]
    state: Option<States>,
    #[command(flatten)]
    filters: FilterFlags,
    /// List this transcript's subagents
    #[arg(long, env = "LOGGIA_PARENT", value_name = "ID")]
    parent: Option<SessionId>,
    /// How many transcripts to show, the latest activity first
    #[arg(
        short = 'n',
        long,
        env = "LOGGIA_LIMIT",
        value_name = "N",
        default_value = "50"
    )]
    limit: NonZero<usize>,
    /// Keep the table up to date, until Ctrl-C
    #[arg(short, long, env = "LOGGIA_WATCH", value_parser = FalseyValueParser::new())]
    watch: bool,
    #[command(flatten)]
    output: JsonFlag,
    #[command(flatten)]
    source: SourceFlags,
}

type Query = Vec<(&'static str, String)>;

impl LsCommand {
    pub async fn run(self) -> anyhow::Result<()> {
        if self.watch {
            return self.keep_printing().await;
        }
        let client = self.source.connect().await?;
        let listing = self.list(&client, &self.query(&client).await?).await?;
        self.print(&listing, usize::MAX)
    }

    async fn query(&self, client: &Client) -> anyhow::Result<Query> {
        let mut query = self.filters.to_query()?;
        query.push(("q", self.words.join(" ")));
        if let Some(parent) = &self.parent {
            query.push(("parent", self.source.find(client, parent).await?.id));
        }
        Ok(query)
    }

    /// For a person, the sessions that need them come first, however long they have waited.
    async fn list(&self, client: &Client, query: &Query) -> anyhow::Result<Listing> {
        let limit = self.limit.get();
        let list_in = async |states: Option<&States>| {
            let state = states.map(|states| ("state", states.to_string()));
            let query: Query = query.iter().cloned().chain(state).collect();
            self.source.list(client, &query, limit).await
        };
        let mut listing = list_in(self.state.as_ref()).await?;
        if self.output.json || !std::io::stdout().is_terminal() {
            return Ok(listing);
        }
        let mut urgent = States::needing_attention();
        urgent.0.retain(|state| {
            self.state
                .as_ref()
                .is_none_or(|wanted| wanted.0.contains(state))
        });
        let summaries = &mut listing.transcripts;
        if listing.next.is_some() && !urgent.0.is_empty() {
            summaries.retain(|summary| !urgent.includes(&summary.state));
            summaries.extend(list_in(Some(&urgent)).await?.transcripts);
        }
        summaries.sort_by_key(|summary| !urgent.includes(&summary.state));
        summaries.truncate(limit);
        Ok(listing)
    }

    fn print(&self, listing: &Listing, max_rows: usize) -> anyhow::Result<()> {
        let summaries = &listing.transcripts[..listing.transcripts.len().min(max_rows)];
        if self.output.json {
            summaries.iter().try_for_each(print_json)?;
        } else if summaries.is_empty() {
            print_notice("no transcripts");
        } else {
            let table = SessionTable::new(summaries);
            table.print()?;
            table
                .conflicts()
                .iter()
                .for_each(|conflict| print_notice(conflict));
        }
        report_unreachable(listing.unreachable.clone());
        report_unreadable(listing.unreadable);
        let count = summaries.len();
        if count < listing.transcripts.len() {
            print_notice(&format!("only {count} fit in this window"));
        } else if listing.next.is_some() {
            print_notice(&format!("these are the latest {count}; --limit shows more"));
        }
        Ok(())
    }

    async fn keep_printing(&self) -> anyhow::Result<()> {
        let terminal = console::Term::stdout();
        ensure!(
            terminal.is_term() && !self.output.json,
            "--watch draws a table on a terminal; a script can use `loggia wait`, or follow /api/v1/changes"
        );
        let mut watch = ListWatch::open(&self.source).await?;
        let query = self.query(&watch.client).await?;
        loop {
            let mut listing = None;
            if watch.is_connected() {
                let outcome = self.list(&watch.client, &query).await;
                listing = watch.unless_away(outcome)?;
            }
            let mut changed = std::pin::pin!(watch.changed());
            loop {
                terminal.clear_screen()?;
                let rows = usize::from(terminal.size().0).saturating_sub(RESERVED_LINES);
                match &listing {
                    Some(listing) => self.print(listing, rows.max(1))?,
                    None => writeln!(
                        &terminal,
                        "The service has gone away. Waiting for it to come back."
                    )?,
                }
                if let Ok(outcome) = tokio::time::timeout(REDRAW_INTERVAL, &mut changed).await {
                    break outcome?;
                }
            }
        }
    }
}
