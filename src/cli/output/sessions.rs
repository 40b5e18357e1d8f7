//! Prints sessions as a table, with what each is doing.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::IsTerminal,
};

use anstyle::{AnsiColor, Style};

use super::{
    table::{Cell, print_table},
    text::truncate_to_width,
};
use crate::{
    model::{Directory, State, Summary},
    support::time::Time,
};

const MIN_ID_LENGTH: usize = 8;
const MAX_PROJECT_WIDTH: usize = 28;
const MAX_TITLE_WIDTH: usize = 36;
const RUNTIME_COLUMN: usize = 3;

pub(crate) struct SessionTable<'a> {
    summaries: &'a [Summary],
    id_length: usize,
}

impl<'a> SessionTable<'a> {
    pub fn new(summaries: &'a [Summary]) -> Self {
        Self {
            summaries,
            id_length: unique_id_length(summaries),
        }
    }

    /// Only a terminal gets the runtime, because scripts may rely on the other columns' places.
    pub fn print(&self) -> anyhow::Result<()> {
        let mut headings = vec!["ID", "STATE", "FOR", "PROJECT", "TITLE", "DOING"];
        let to_row = |summary| table_row(summary, self.id_length);
        let mut rows: Vec<_> = self.summaries.iter().map(to_row).collect();
        if std::io::stdout().is_terminal() {
            headings.insert(RUNTIME_COLUMN, "RUNTIME");
            for (row, summary) in rows.iter_mut().zip(self.summaries) {
                row.insert(RUNTIME_COLUMN, Cell::plain(&summary.runtime));
            }
        }
        print_table(&headings, rows)
    }

    /// Says, once for each file, which sessions are editing it.
    pub fn conflicts(&self) -> Vec<String> {
        let mut sessions_by_file: BTreeMap<_, BTreeSet<String>> = BTreeMap::new();
        for summary in self.summaries {
            for conflict in &summary.conflicts {
                let ids = [&summary.id, &conflict.session]
                    .map(|id| id.chars().take(self.id_length).collect());
                sessions_by_file
                    .entry((&summary.workspace, &conflict.path))
                    .or_default()
                    .extend(ids);
            }
        }
        let to_sentence = |((_, path), sessions): ((_, &String), BTreeSet<String>)| {
            format!(
                "{} are editing {path}",
                Vec::from_iter(sessions).join(" and ")
            )
        };
        sessions_by_file.into_iter().map(to_sentence).collect()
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
