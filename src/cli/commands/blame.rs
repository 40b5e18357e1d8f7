//! `loggia blame` says, for each line of a file, which session added it and which prompt led to it.
#![expect(
    clippy::disallowed_methods,
    reason = "the user names this file, and no service reads it"
)]

use std::{ops::RangeInclusive, path::PathBuf, rc::Rc, time::Duration};

use anstyle::Style;
use anyhow::{Context, ensure};
use clap::Args;
use serde_json::json;

use crate::{
    cli::{
        flags::{JsonFlag, SourceFlags, resolve_cwd},
        output::{
            Cell, local_time, print_json, print_notice, print_table, report_unreachable,
            report_unreadable, truncate_to_width,
        },
    },
    fleet::client::Client,
    model::{Blame, EditHistory, MadeEdit},
};

const MAX_FILE_BYTES: u64 = 32 << 20;
const EDITS_PER_REQUEST: usize = 1000;
const INDEXING_POLL_INTERVAL: Duration = Duration::from_millis(100);
const SHORT_ID_LENGTH: usize = 8;
const MAX_PROMPT_WIDTH: usize = 32;

#[derive(Args)]
pub(crate) struct BlameCommand {
    /// A text file on this machine
    file: PathBuf,
    /// Only these lines, counted from 1
    #[arg(short = 'L', long, value_name = "FROM,TO", value_parser = parse_line_range)]
    lines: Option<RangeInclusive<usize>>,
    #[command(flatten)]
    output: JsonFlag,
    #[command(flatten)]
    source: SourceFlags,
}

fn parse_line_range(text: &str) -> Result<RangeInclusive<usize>, &'static str> {
    let (from, to) = text.split_once(',').unwrap_or((text, text));
    match (from.parse(), to.parse()) {
        (Ok(from), Ok(to)) if 1 <= from && from <= to => Ok(from..=to),
        _ => Err("give the first and the last line, such as 10,20"),
    }
}

impl BlameCommand {
    pub async fn run(self) -> anyhow::Result<()> {
        let text = self
            .read_file()
            .with_context(|| format!("cannot read {}", self.file.display()))?;
        let count = text.lines().count();
        if let Some(range) = &self.lines {
            ensure!(
                *range.start() <= count,
                "{} has no line {}",
                self.file.display(),
                range.start()
            );
        }
        let credits = self.find_credits(&text).await?;
        let mut rows = Vec::new();
        for ((number, line), edit) in (1..).zip(text.lines()).zip(credits) {
            if self
                .lines
                .as_ref()
                .is_some_and(|range| !range.contains(&number))
            {
                continue;
            }
            if self.output.json {
                print_json(&json_line(number, line, edit.as_deref()))?;
            } else {
                rows.push(table_row(number, line, edit.as_deref()));
            }
        }
        if !self.output.json {
            print_table(
                &["SESSION", "ENTRY", "DATE", "PROMPT", "LINE", "TEXT"],
                rows,
            )?;
        }
        print_notice(
            "only agents' editing tools are seen, and not what shell commands or people changed",
        );
        Ok(())
    }

    fn read_file(&self) -> anyhow::Result<String> {
        let metadata = std::fs::metadata(&self.file)?;
        ensure!(metadata.is_file(), "it is not a file");
        ensure!(
            metadata.len() <= MAX_FILE_BYTES,
            "it is larger than {} MiB",
            MAX_FILE_BYTES >> 20
        );
        let bytes = std::fs::read(&self.file)?;
        Ok(String::from_utf8_lossy(&bytes)
            .trim_start_matches('\u{feff}')
            .into())
    }

    /// Returns the edit that added each line, where there is one.
    async fn find_credits(&self, text: &str) -> anyhow::Result<Vec<Option<Rc<MadeEdit>>>> {
        let client = self.source.connect().await?;
        // An agent may have reached the file through a symbolic link, and recorded that path.
        let mut paths = vec![
            resolve_cwd(&self.file)?,
            std::path::absolute(&self.file)?.display().to_string(),
        ];
        paths.dedup();
        let mut edits = Vec::new();
        for path in paths {
            edits.extend(self.edits_of(&client, path).await?);
        }
        edits.sort_by_cached_key(MadeEdit::cursor);
        let mut blame = Blame::new(text);
        for mut edit in edits {
            let patch = std::mem::take(&mut edit.patch);
            blame.add(&patch, &Rc::new(edit));
        }
        Ok(blame.finish())
    }

    async fn edits_of(&self, client: &Client, path: String) -> anyhow::Result<Vec<MadeEdit>> {
        let route = format!("{}/edits", self.source.base_path());
        let mut edits = Vec::new();
        let mut after = String::new();
        loop {
            let query = [
                ("path", path.clone()),
                ("limit", EDITS_PER_REQUEST.to_string()),
                ("after", after.clone()),
            ];
            let history: EditHistory = client.get(&route, &query).await?;
            // Only an answer from across a fleet has `unreachable`, and some node of a fleet may
            // always be starting.
            if history.indexing && history.unreachable.is_none() {
                tokio::time::sleep(INDEXING_POLL_INTERVAL).await;
                continue;
            }
            if history.indexing {
                print_notice("a node is still indexing, so some edits may be missing");
            }
            report_unreachable(history.unreachable);
            edits.extend(history.edits);
            let Some(next) = history.next else {
                report_unreadable(history.unreadable);
                return Ok(edits);
            };
            after = next;
        }
    }
}

fn json_line(number: usize, text: &str, edit: Option<&MadeEdit>) -> serde_json::Value {
    let mut line = json!({"line": number, "text": text});
    if let Some(edit) = edit {
        line["session"] = json!(edit.session);
        line["n"] = json!(edit.n);
        line["time"] = json!(edit.time);
        if let Some(prompt) = &edit.prompt {
            line["prompt"] = json!(prompt);
        }
        if let Some(workspace) = &edit.workspace {
            line["workspace"] = json!(workspace);
        }
    }
    line
}

fn table_row(number: usize, text: &str, edit: Option<&MadeEdit>) -> Vec<Cell> {
    let origin = edit.map_or_else(Default::default, |edit| {
        let prompt = edit.prompt.as_ref().map_or("", |prompt| &prompt.text);
        [
            short_id(&edit.session),
            edit.n.to_string(),
            local_time(edit.time, "%Y-%m-%d"),
            truncate_to_width(prompt, MAX_PROMPT_WIDTH),
        ]
    });
    let labels = origin.into_iter().chain([number.to_string()]);
    let labels = labels.map(|label| Cell::styled(Style::new().dimmed(), label));
    labels
        .chain([Cell::plain(text.replace('\t', "    "))])
        .collect()
}

/// An id that is longer than a UUID starts with its parent's, and so is shown whole.
fn short_id(id: &str) -> String {
    const UUID_LENGTH: usize = 36;
    let length = if id.len() > UUID_LENGTH {
        id.len()
    } else {
        SHORT_ID_LENGTH
    };
    id.chars().take(length).collect()
}
