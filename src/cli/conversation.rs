//! Entries as a person reads them.

use std::io::{
    Write, {self},
};

use anstyle::{AnsiColor, Style};

use super::terminal::local_time;
use crate::model::{Entry, EntryType, Kind, sanitized_lines};

/// How much of a tool's output, or of injected text, is shown unless all is asked for.
const PREVIEW_LINES: usize = 8;

/// Text is always indented past the labels, so it cannot pass for another entry.
pub(super) fn print(entry: &Entry, full: bool) -> io::Result<()> {
    let (dim, alarm) = (Style::new().dimmed(), AnsiColor::Red.on_default());
    let (label, label_style, style) = match (entry.known_type(), entry.known_kind()) {
        (EntryType::User, _) => (
            "user",
            AnsiColor::Cyan.on_default().bold(),
            Style::new().bold(),
        ),
        (EntryType::Agent, _) => ("agent", AnsiColor::Green.on_default().bold(), Style::new()),
        (EntryType::Thinking, _) => ("thinking", dim, dim.italic()),
        (EntryType::ToolCall, _) => ("call", AnsiColor::Yellow.on_default(), Style::new()),
        (EntryType::ToolResult, _) if entry.error => ("FAILED", alarm.bold(), alarm),
        (EntryType::ToolResult, _) => ("result", dim, dim),
        (EntryType::System, Some(Kind::Error)) => ("ERROR", alarm.bold(), alarm),
        (EntryType::System, Some(Kind::Damaged)) => ("DAMAGED", alarm.bold(), dim),
        (EntryType::System, _) => ("system", AnsiColor::Magenta.on_default(), dim),
    };
    let mut lines: Vec<_> = sanitized_lines(entry.content.trim_end())
        .map(|line| (style, line))
        .collect();
    if !full
        && matches!(
            entry.known_type(),
            EntryType::ToolResult | EntryType::System
        )
        && lines.len() > PREVIEW_LINES + 1
    {
        // A command's verdict is usually at its end.
        let hidden = PREVIEW_LINES / 2..lines.len() - PREVIEW_LINES / 2;
        lines.splice(
            hidden.clone(),
            [(
                dim,
                format!("… {} more lines (--full shows them)", hidden.len()),
            )],
        );
    }
    let notes = [
        (entry.images > 0).then(|| format!("images: {}", entry.images)),
        entry
            .cut
            .map(|bytes| format!("shortened from {bytes} bytes")),
        entry.subagent.as_ref().map(|id| format!("subagent {id}")),
        entry.rewind.map(|n| format!("rewound to entry {n}")),
        entry.sidechain.then(|| "in a subagent".into()),
    ];
    lines.extend(
        notes
            .into_iter()
            .flatten()
            .map(|note| (dim, format!("[{}]", super::terminal::one_line(&note)))),
    );
    let time = entry
        .time
        .map(|time| local_time(time, "%H:%M:%S"))
        .unwrap_or_default();
    let mut text = format!("{dim}{time:8}{dim:#} {label_style}{label:8}{label_style:#} ");
    let styled: Vec<_> = lines
        .iter()
        .map(|(style, line)| format!("{style}{line}{style:#}"))
        .collect();
    text += &styled.join(&format!("\n{:18}", ""));
    writeln!(anstream::stdout(), "{text}")
}
