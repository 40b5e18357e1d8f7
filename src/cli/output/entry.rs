//! Prints an entry for a person to read: its time, a label for its type, and its text.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};

use super::text::{local_time, sanitized_line};
use crate::model::{Entry, EntryType, Kind, sanitized_lines};

/// How many lines of a long tool result or system entry are shown in a preview.
const PREVIEW_LINES: usize = 8;
const TIME_WIDTH: usize = 8;
const LABEL_WIDTH: usize = 8;
/// Every line of text is indented past the label, so that no text can pass for another entry.
const TEXT_INDENT: usize = TIME_WIDTH + 1 + LABEL_WIDTH + 1;
const DIM: Style = Style::new().dimmed();

/// How much of a long tool result or system entry is printed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum LongOutput {
    Preview,
    Full,
}

struct Appearance {
    label: &'static str,
    label_style: Style,
    text_style: Style,
}

pub(crate) fn print_entry(entry: &Entry, long_output: LongOutput) -> io::Result<()> {
    let Appearance {
        label,
        label_style,
        text_style,
    } = appearance(entry);
    let mut lines: Vec<_> = sanitized_lines(entry.content.trim_end())
        .map(|line| format!("{text_style}{line}{text_style:#}"))
        .collect();
    let is_output = matches!(
        entry.known_type(),
        EntryType::ToolResult | EntryType::System
    );
    if is_output && long_output == LongOutput::Preview {
        hide_middle_lines(&mut lines);
    }
    for note in notes(entry) {
        lines.push(format!("{DIM}[{}]{DIM:#}", sanitized_line(&note)));
    }
    let time = entry
        .time
        .map(|time| local_time(time, "%H:%M:%S"))
        .unwrap_or_default();
    let mut text =
        format!("{DIM}{time:TIME_WIDTH$}{DIM:#} {label_style}{label:LABEL_WIDTH$}{label_style:#} ");
    text += &lines.join(&format!("\n{:TEXT_INDENT$}", ""));
    writeln!(anstream::stdout(), "{text}")
}

fn appearance(entry: &Entry) -> Appearance {
    let plain = Style::new();
    let red = AnsiColor::Red.on_default();
    let (label, label_style, text_style) = match (entry.known_type(), entry.known_kind()) {
        (EntryType::User, _) => ("user", AnsiColor::Cyan.on_default().bold(), plain.bold()),
        (EntryType::Agent, _) => ("agent", AnsiColor::Green.on_default().bold(), plain),
        (EntryType::Thinking, _) => ("thinking", DIM, DIM.italic()),
        (EntryType::ToolCall, _) => ("call", AnsiColor::Yellow.on_default(), plain),
        (EntryType::ToolResult, _) if entry.error => ("FAILED", red.bold(), red),
        (EntryType::ToolResult, _) => ("result", DIM, DIM),
        (EntryType::System, Some(Kind::Error)) => ("ERROR", red.bold(), red),
        (EntryType::System, Some(Kind::Damaged)) => ("DAMAGED", red.bold(), DIM),
        (EntryType::System, _) => ("system", AnsiColor::Magenta.on_default(), DIM),
    };
    Appearance {
        label,
        label_style,
        text_style,
    }
}

/// Replaces the middle of a long text with a line that counts what was hidden. The last lines stay,
/// because a command usually reports its result at the end.
fn hide_middle_lines(lines: &mut Vec<String>) {
    if lines.len() <= PREVIEW_LINES + 1 {
        return;
    }
    let hidden = PREVIEW_LINES / 2..lines.len() - PREVIEW_LINES / 2;
    let count = hidden.len();
    let placeholder = format!("{DIM}… {count} more lines (--full shows them){DIM:#}");
    lines.splice(hidden, [placeholder]);
}

/// Returns the facts about an entry that its text does not show.
fn notes(entry: &Entry) -> Vec<String> {
    let mut notes = Vec::new();
    if entry.images > 0 {
        notes.push(format!("images: {}", entry.images));
    }
    if let Some(bytes) = entry.cut {
        notes.push(format!("shortened from {bytes} bytes"));
    }
    if let Some(id) = &entry.subagent {
        notes.push(format!("subagent {id}"));
    }
    if let Some(n) = entry.rewind {
        notes.push(format!("rewound to entry {n}"));
    }
    if let Some(name) = &entry.agent {
        notes.push(format!("in the subagent {name}"));
    } else if entry.sidechain {
        notes.push("in a subagent".into());
    }
    notes
}
