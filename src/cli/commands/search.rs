//! `loggia search` finds entries by their words, and prints a snippet of each.

use std::{io::Write, num::NonZero, time::Duration};

use anstyle::{AnsiColor, Style};
use clap::Args;

use crate::{
    cli::{
        flags::{FilterFlags, JsonFlag, ServiceOrigin, SourceFlags},
        output::{
            local_time, print_json, print_notice, report_unreachable, report_unreadable,
            sanitized_line, truncate_to_width,
        },
    },
    fleet::client::Client,
    ingest::roots::SessionId,
    model::{EntryTypes, Hit, Hits, MatchMode, SearchQuery},
};

/// A small search index catches up within this many polls. A large one is not waited for.
const MAX_INDEXING_POLLS: u32 = 20;
const MAX_POLLS_OF_NEW_NODE: u32 = 1200;
const INDEXING_POLL_INTERVAL: Duration = Duration::from_millis(100);
const MAX_TITLE_WIDTH: usize = 50;

#[derive(Args)]
pub(crate) struct SearchCommand {
    /// Words that must all match, ignoring case. Double quotes make a phrase: '"cart total"'
    #[arg(required = true)]
    words: Vec<String>,
    /// words, prefix for words that may be cut short, or regex for one regular expression
    #[arg(
        long = "match",
        env = "LOGGIA_MATCH",
        value_name = "MODE",
        default_value_t
    )]
    mode: MatchMode,
    /// Only in this transcript: its id, or the start of it
    #[arg(long, env = "LOGGIA_SESSION", value_name = "ID")]
    session: Option<SessionId>,
    /// Only these types of entry, such as user,agent
    #[arg(long, env = "LOGGIA_TYPES")]
    types: Option<EntryTypes>,
    /// How many matches to show, the newest first
    #[arg(
        short = 'n',
        long,
        env = "LOGGIA_LIMIT",
        value_name = "N",
        default_value = "20"
    )]
    limit: NonZero<u64>,
    #[command(flatten)]
    filters: FilterFlags,
    #[command(flatten)]
    output: JsonFlag,
    #[command(flatten)]
    source: SourceFlags,
}

impl SearchCommand {
    pub async fn run(self) -> anyhow::Result<()> {
        let origin = self.source.connection.ensure_service().await?;
        let client = self.source.connection.client()?;
        let max_indexing_polls = match origin {
            ServiceOrigin::User => MAX_INDEXING_POLLS,
            ServiceOrigin::Command => {
                self.source.latest(&client).await?;
                MAX_POLLS_OF_NEW_NODE
            }
        };
        let path = format!("{}/search", self.source.base_path());
        let base_query = self.base_query(&client).await?;
        let mut after: Option<String> = None;
        let mut remaining = self.limit.get();
        let mut indexing_polls = 0;
        let last_batch = loop {
            let mut query = base_query.clone();
            query.push(("limit", remaining.min(SearchQuery::MAX_LIMIT).to_string()));
            if let Some(after) = &after {
                query.push(("after", after.clone()));
            }
            let batch: Hits = client.get(&path, &query).await?;
            if batch.indexing && after.is_none() && indexing_polls < max_indexing_polls {
                if indexing_polls == MAX_INDEXING_POLLS {
                    print_notice("waiting for the search index to be built");
                }
                indexing_polls += 1;
                tokio::time::sleep(INDEXING_POLL_INTERVAL).await;
                continue;
            }
            for hit in &batch.hits {
                if self.output.json {
                    print_json(hit)?;
                } else {
                    print_hit(hit)?;
                }
            }
            after = batch.next.clone();
            remaining = remaining.saturating_sub(batch.hits.len() as u64);
            if after.is_none() || remaining == 0 {
                break batch;
            }
        };
        report_unreachable(last_batch.unreachable);
        report_unreadable(last_batch.unreadable);
        if last_batch.indexing {
            print_notice("the index is still being built, so some may be missing");
        } else if last_batch.next.is_some() {
            print_notice("these are the newest; --limit shows more");
        } else if remaining == self.limit.get() {
            print_notice("nothing matches");
        }
        Ok(())
    }

    /// Returns the query parameters that are the same for every batch of hits.
    async fn base_query(&self, client: &Client) -> anyhow::Result<Vec<(&'static str, String)>> {
        let mut query = self.filters.to_query()?;
        query.push(("q", self.words.join(" ")));
        query.push(("match", self.mode.to_string()));
        if let Some(types) = self.types {
            query.push(("types", types.to_string()));
        }
        if let Some(id) = &self.session {
            query.push(("session", self.source.find(client, id).await?.id));
        }
        Ok(query)
    }
}

fn print_hit(hit: &Hit) -> anyhow::Result<()> {
    let dim = Style::new().dimmed();
    let time = local_time(hit.time, "%Y-%m-%d %H:%M");
    let session = sanitized_line(&hit.session);
    let location = match &hit.workspace {
        Some(workspace) => format!("{}:{session}", sanitized_line(workspace)),
        None => session,
    };
    let title = sanitized_line(hit.title.as_deref().unwrap_or_default());
    let title = truncate_to_width(&title, MAX_TITLE_WIDTH);
    let snippet = highlight_matches(hit);
    Ok(writeln!(
        anstream::stdout(),
        "{dim}{time} {location} #{}{dim:#} {title}\n  {snippet}",
        hit.n
    )?)
}

/// Returns the hit's snippet with its matches in colour.
fn highlight_matches(hit: &Hit) -> String {
    let highlight = AnsiColor::Yellow.on_default().bold();
    let mut characters = hit.snippet.chars();
    let mut position = 0;
    let mut take_until = |end: u32| {
        let count = end.saturating_sub(position) as usize;
        position = end;
        let text: String = characters.by_ref().take(count).collect();
        sanitized_line(&text)
    };
    let mut snippet = String::new();
    for &[start, end] in &hit.marks {
        snippet += &take_until(start);
        snippet += &format!("{highlight}{}{highlight:#}", take_until(end));
    }
    snippet + &take_until(u32::MAX)
}
