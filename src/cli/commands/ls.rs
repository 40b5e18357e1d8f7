//! `loggia ls` lists transcripts, with what each session is doing.

use std::{
    collections::{BTreeMap, BTreeSet},
    num::NonZero,
};

use anstyle::{AnsiColor, Style};
use clap::Args;

use crate::{
    cli::{
        flags::{FilterFlags, JsonFlag, SourceFlags},
        output::{
            Cell, print_json, print_notice, print_table, report_unreachable, report_unreadable,
            truncate_to_width,
        },
    },
    ingest::roots::SessionId,
    model::{Directory, State, States, Summary},
    support::time::Time,
};

const MIN_ID_LENGTH: usize = 8;
const MAX_PROJECT_WIDTH: usize = 28;
const MAX_TITLE_WIDTH: usize = 36;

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
    #[command(flatten)]
    output: JsonFlag,
    #[command(flatten)]
    source: SourceFlags,
}

impl LsCommand {
    pub async fn run(self) -> anyhow::Result<()> {
        let client = self.source.connect().await?;
        let mut query = self.filters.to_query()?;
        query.push(("q", self.words.join(" ")));
        if let Some(state) = &self.state {
            query.push(("state", state.to_string()));
        }
        if let Some(parent) = &self.parent {
            query.push(("parent", self.source.find(&client, parent).await?.id));
        }
        let listing = self.source.list(&client, &query, self.limit.get()).await?;
        let summaries = &listing.transcripts;
        if self.output.json {
            summaries.iter().try_for_each(print_json)?;
        } else if summaries.is_empty() {
            print_notice("no transcripts");
        } else {
            let id_length = unique_id_length(summaries);
            let rows = summaries
                .iter()
                .map(|summary| table_row(summary, id_length))
                .collect();
            print_table(&["ID", "STATE", "FOR", "PROJECT", "TITLE", "DOING"], rows)?;
            report_conflicts(summaries, id_length);
        }
        report_unreachable(listing.unreachable);
        report_unreadable(listing.unreadable);
        if listing.next.is_some() {
            let count = summaries.len();
            print_notice(&format!("these are the latest {count}; --limit shows more"));
        }
        Ok(())
    }
}

/// Says, once for each file, which sessions are editing it.
fn report_conflicts(summaries: &[Summary], id_length: usize) {
    let mut sessions_by_file: BTreeMap<_, BTreeSet<String>> = BTreeMap::new();
    for summary in summaries {
        for conflict in &summary.conflicts {
            let ids =
                [&summary.id, &conflict.session].map(|id| id.chars().take(id_length).collect());
            sessions_by_file
                .entry((&summary.workspace, &conflict.path))
                .or_default()
                .extend(ids);
        }
    }
    for ((_, path), sessions) in sessions_by_file {
        print_notice(&format!(
            "{} are editing {path}",
            Vec::from_iter(sessions).join(" and ")
        ));
    }
}

/// Returns how many leading characters of an id are needed to tell these transcripts apart.
fn unique_id_length(summaries: &[Summary]) -> usize {
    let mut ids: Vec<_> = summaries.iter().map(|summary| &summary.id).collect();
    // After sorting, the two ids with the longest common prefix are next to each other.
    ids.sort_unstable();
    ids.windows(2)
        .map(|pair| common_prefix_length(pair[0], pair[1]) + 1)
        .fold(MIN_ID_LENGTH, usize::max)
}

fn common_prefix_length(first: &str, second: &str) -> usize {
    let pairs = first.chars().zip(second.chars());
    pairs.take_while(|(a, b)| a == b).count()
}

fn table_row(summary: &Summary, id_length: usize) -> Vec<Cell> {
    // A subagent's id starts with its parent's, so it is shown whole.
    let id = match summary.parent {
        Some(_) => summary.id.clone(),
        None => summary.id.chars().take(id_length).collect(),
    };
    let style = state_style(summary.state.known());
    let state: String = if summary.file_gone {
        "kept".into()
    } else {
        summary.state.to_string()
    };
    let conflict_mark = if summary.conflicts.is_empty() {
        ""
    } else {
        ", conflict"
    };
    let title = summary.title.as_deref().unwrap_or_default();
    let doing = match &summary.reason {
        Some(reason) => Cell::styled(style, reason),
        None => Cell::styled(
            Style::new().dimmed(),
            summary.doing.as_deref().unwrap_or_default(),
        ),
    };
    vec![
        Cell::plain(id),
        Cell::styled(style, state + conflict_mark),
        Cell::plain(summary.since.map(format_age).unwrap_or_default()),
        Cell::plain(truncate_to_width(
            &project_label(summary),
            MAX_PROJECT_WIDTH,
        )),
        Cell::plain(truncate_to_width(title, MAX_TITLE_WIDTH)),
        doing,
    ]
}

fn state_style(state: Option<State>) -> Style {
    match state {
        Some(State::Waiting) => AnsiColor::Yellow.on_default().bold(),
        Some(State::Stuck) => AnsiColor::Red.on_default().bold(),
        Some(State::Working) => AnsiColor::Green.on_default(),
        Some(State::Idle) | None => Style::new(),
        Some(State::Ended) => Style::new().dimmed(),
    }
}

/// Returns the last component of the project's directory, after the workspace if there is one.
fn project_label(summary: &Summary) -> String {
    let directory = summary.project.as_ref().or(summary.cwd.as_ref());
    let folder = Directory::new(directory.map_or("", String::as_str)).name();
    match &summary.workspace {
        Some(workspace) => format!("{workspace}:{folder}"),
        None => folder.into(),
    }
}

/// Returns how long ago `time` was, in the largest unit that fits, such as `5m` or `2d`.
fn format_age(time: Time) -> String {
    const MINUTE: i64 = 60;
    const HOUR: i64 = 60 * MINUTE;
    const DAY: i64 = 24 * HOUR;
    let seconds = (Time::now().0 - time.0).max(0) / 1000;
    match seconds {
        ..MINUTE => format!("{seconds}s"),
        MINUTE..HOUR => format!("{}m", seconds / MINUTE),
        HOUR..DAY => format!("{}h", seconds / HOUR),
        DAY.. => format!("{}d", seconds / DAY),
    }
}
