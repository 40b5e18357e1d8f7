//! `loggia search`

use std::{io::Write, num::NonZero, time::Duration};

use anstyle::{AnsiColor, Style};
use clap::Args;

use super::{
    source::{Narrowing, Source},
    terminal::{Format, clip, local_time, one_line, print_json, remark},
};
use crate::{
    ingest::roots::SessionId,
    model::{EntryTypes, Hit, Hits, SearchQuery},
};

/// A small index catches up within this, and a large one is not waited for.
const POLLS_WHILE_INDEXING: u32 = 20;

#[derive(Args)]
pub(super) struct Search {
    /// All must match, in any case. Double quotes make a phrase: '"cart total"'
    #[arg(required = true)]
    words: Vec<String>,
    /// Only in this transcript: its id, or the start of it
    #[arg(long, env = "LOGGIA_SESSION", value_name = "ID")]
    session: Option<SessionId>,
    /// Only these types of entry, such as user,agent
    #[arg(long, env = "LOGGIA_TYPES")]
    types: Option<EntryTypes>,
    /// How many to show, the newest first
    #[arg(
        short = 'n',
        long,
        env = "LOGGIA_LIMIT",
        value_name = "N",
        default_value = "20"
    )]
    limit: NonZero<u64>,
    #[command(flatten)]
    narrowing: Narrowing,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    source: Source,
}

impl Search {
    pub async fn run(self) -> anyhow::Result<()> {
        let client = self.source.connection.client()?;
        let mut filters = self.narrowing.to_query()?;
        filters.push(("q", self.words.join(" ")));
        filters.extend(self.types.map(|types| ("types", types.to_string())));
        if let Some(id) = &self.session {
            filters.push(("session", self.source.find(&client, id).await?.id));
        }
        let (mut after, mut left, mut polls) = (None, self.limit.get(), 0);
        let last = loop {
            let mut query = filters.clone();
            query.push(("limit", left.min(SearchQuery::MAX_LIMIT).to_string()));
            query.extend(after.clone().map(|after| ("after", after)));
            let found: Hits = client
                .get(&format!("{}/search", self.source.base()), &query)
                .await?;
            if found.indexing && after.is_none() && polls < POLLS_WHILE_INDEXING {
                polls += 1;
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            }
            found.hits.iter().try_for_each(|hit| {
                if self.format.json {
                    print_json(hit)
                } else {
                    print(hit)
                }
            })?;
            (after, left) = (
                found.next.clone(),
                left.saturating_sub(found.hits.len() as u64),
            );
            if after.is_none() || left == 0 {
                break found;
            }
        };
        super::source::remark_on(last.unreachable);
        match () {
            () if last.indexing => remark("the index is still being built, so some may be missing"),
            () if last.next.is_some() => remark("these are the newest; --limit shows more"),
            () if left == self.limit.get() => remark("nothing matches"),
            () => {}
        }
        Ok(())
    }
}

fn print(hit: &Hit) -> anyhow::Result<()> {
    let (dim, mark) = (Style::new().dimmed(), AnsiColor::Yellow.on_default().bold());
    let (mut rest, mut done, mut snippet) = (hit.snippet.chars(), 0, String::new());
    let mut take_until = |end: u32| {
        let text: String = rest
            .by_ref()
            .take(end.saturating_sub(std::mem::replace(&mut done, end)) as usize)
            .collect();
        one_line(&text)
    };
    for [start, end] in &hit.marks {
        snippet += &format!("{}{mark}{}{mark:#}", take_until(*start), take_until(*end));
    }
    snippet += &take_until(u32::MAX);
    let place = hit
        .workspace
        .iter()
        .chain([&hit.session])
        .map(|name| one_line(name))
        .collect::<Vec<_>>()
        .join(":");
    let (time, title) = (
        local_time(hit.time, "%Y-%m-%d %H:%M"),
        clip(&one_line(hit.title.as_deref().unwrap_or_default()), 50),
    );
    Ok(writeln!(
        anstream::stdout(),
        "{dim}{time} {place} #{}{dim:#} {title}\n  {snippet}",
        hit.n
    )?)
}
