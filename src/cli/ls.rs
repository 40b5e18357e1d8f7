//! `loggia ls`

use std::{num::NonZero, path::Path};

use anstyle::{AnsiColor, Style};
use clap::Args;

use super::{
    source::{Narrowing, Source, remark_on},
    terminal::{Cell, Format, clip, plain, print_json, print_table, remark},
};
use crate::{
    ingest::roots::SessionId,
    model::{State, Summary},
    support::time::Time,
};

const SHORTEST_ID: usize = 8;

#[derive(Args)]
pub(super) struct Ls {
    /// Only those that are working, waiting, stuck, idle or ended
    #[arg(long, env = "LOGGIA_STATE")]
    state: Option<State>,
    #[command(flatten)]
    narrowing: Narrowing,
    /// List this transcript's subagents
    #[arg(long, env = "LOGGIA_PARENT", value_name = "ID")]
    parent: Option<SessionId>,
    /// How many to show, the latest activity first
    #[arg(
        short = 'n',
        long,
        env = "LOGGIA_LIMIT",
        value_name = "N",
        default_value = "50"
    )]
    limit: NonZero<usize>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    source: Source,
}

impl Ls {
    pub async fn run(self) -> anyhow::Result<()> {
        let client = self.source.connection.client()?;
        let mut filters = self.narrowing.to_query()?;
        filters.extend(self.state.map(|state| ("state", state.to_string())));

        if let Some(parent) = &self.parent {
            filters.push(("parent", self.source.find(&client, parent).await?.id));
        }
        let listing = self
            .source
            .list(&client, &filters, self.limit.get())
            .await?;
        let all = &listing.transcripts;
        if self.format.json {
            all.iter().try_for_each(print_json)?;
        } else if all.is_empty() {
            remark("no transcripts");
        } else {
            let id_length = distinct_length(all);
            print_table(
                &["ID", "STATE", "FOR", "PROJECT", "TITLE", "DOING"],
                all.iter().map(|summary| row(summary, id_length)).collect(),
            )?;
        }
        remark_on(listing.unreachable);
        if listing.next.is_some() {
            remark(&format!(
                "these are the latest {}; --limit shows more",
                all.len()
            ));
        }
        Ok(())
    }
}

/// How much of an id tells these apart.
fn distinct_length(all: &[Summary]) -> usize {
    let mut ids: Vec<_> = all.iter().map(|summary| &summary.id).collect();
    ids.sort_unstable();
    let shared = ids.windows(2).map(|pair| {
        pair[0]
            .chars()
            .zip(pair[1].chars())
            .take_while(|(a, b)| a == b)
            .count()
    });
    shared
        .map(|length| length + 1)
        .fold(SHORTEST_ID, usize::max)
}

fn row(summary: &Summary, id_length: usize) -> Vec<Cell> {
    let colour = match summary.state.known() {
        Some(State::Waiting) => AnsiColor::Yellow.on_default().bold(),
        Some(State::Stuck) => AnsiColor::Red.on_default().bold(),
        Some(State::Working) => AnsiColor::Green.on_default(),
        Some(State::Idle) | None => Style::new(),
        Some(State::Ended) => Style::new().dimmed(),
    };
    let project = summary
        .cwd
        .as_deref()
        .map(Path::new)
        .and_then(Path::file_name)
        .unwrap_or_default();
    vec![
        plain(
            summary
                .id
                .chars()
                .take(if summary.parent.is_some() {
                    usize::MAX
                } else {
                    id_length
                })
                .collect::<String>(),
        ),
        (
            colour,
            if summary.file_gone {
                "kept".into()
            } else {
                summary.state.to_string()
            },
        ),
        plain(summary.since.map(age).unwrap_or_default()),
        plain(clip(
            &summary
                .workspace
                .as_deref()
                .into_iter()
                .chain(project.to_str())
                .collect::<Vec<_>>()
                .join(":"),
            28,
        )),
        plain(clip(summary.title.as_deref().unwrap_or_default(), 36)),
        match &summary.reason {
            Some(reason) => (colour, reason.clone()),
            None => (
                Style::new().dimmed(),
                summary.doing.clone().unwrap_or_default(),
            ),
        },
    ]
}

fn age(time: Time) -> String {
    let seconds = (Time::now().0 - time.0).max(0) / 1000;
    let (size, unit) = [(86_400, 'd'), (3600, 'h'), (60, 'm')]
        .into_iter()
        .find(|(size, _)| seconds >= *size)
        .unwrap_or((1, 's'));
    format!("{}{unit}", seconds / size)
}
