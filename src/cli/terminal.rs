//! Text on its way to a terminal.

use std::io::{
    Write, {self},
};

use anstyle::Style;
use clap::{Args, builder::FalseyValueParser};
use rustix::event::{PollFd, PollFlags, poll};
use serde::Serialize;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::{
    model::{sanitized_json, sanitized_lines},
    support::time::Time,
};

#[derive(Args, Clone, Copy)]
pub(super) struct Format {
    /// Print one JSON object a line
    #[arg(long, env = "LOGGIA_JSON", global = true, value_parser = FalseyValueParser::new())]
    pub json: bool,
}

/// One line, with no control characters.
pub(super) fn one_line(text: &str) -> String {
    sanitized_lines(text)
        .collect::<Vec<_>>()
        .join(" ")
        .replace('\t', " ")
}

pub(super) fn print_json(value: &impl Serialize) -> anyhow::Result<()> {
    Ok(writeln!(io::stdout(), "{}", sanitized_json(value))?)
}

pub(super) fn remark(text: &str) {
    let _ = writeln!(io::stderr(), "loggia: {}", one_line(text));
}

pub(super) fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

pub(super) fn local_time(time: Time, pattern: &str) -> String {
    let moment = jiff::Timestamp::from_millisecond(time.0).unwrap_or_default();
    moment
        .to_zoned_datetime(jiff::tz::TimeZone::system())
        .strftime(pattern)
        .to_string()
}

/// A style and its text.
pub(super) type Cell = (Style, String);

pub(super) fn plain(text: impl ToString) -> Cell {
    (Style::new(), text.to_string())
}

/// Aligned columns. On a terminal, rows are cut to its width.
pub(super) fn print_table(headings: &[&str], rows: Vec<Vec<Cell>>) -> anyhow::Result<()> {
    let headings = headings
        .iter()
        .map(|heading| (Style::new().dimmed(), heading.to_string()))
        .collect();
    let clean = |row: Vec<Cell>| {
        row.into_iter()
            .map(|(style, text)| (style, one_line(&text)))
            .collect()
    };
    let rows: Vec<Vec<Cell>> = [headings].into_iter().chain(rows).map(clean).collect();
    let widths: Vec<_> = (0..rows[0].len())
        .map(|column| {
            rows.iter()
                .map(|row| row[column].1.width())
                .max()
                .unwrap_or(0)
        })
        .collect();
    let columns = rustix::termios::tcgetwinsize(io::stdout())
        .ok()
        .filter(|size| size.ws_col > 0)
        .map_or(usize::MAX, |size| size.ws_col.into());
    let mut out = anstream::stdout().lock();
    for row in &rows {
        let (mut room, mut padding) = (columns, 0);
        for ((style, text), width) in row.iter().zip(&widths) {
            if padding < room && !text.is_empty() {
                let text = clip(text, room - padding);
                write!(out, "{:padding$}{style}{text}{style:#}", "")?;
                (room, padding) = (room.saturating_sub(padding + text.width()), 0);
            }
            padding += width - text.width() + 2;
        }
        writeln!(out)?;
    }
    Ok(())
}

/// At most this many columns of the text, ending in `…` if it is longer.
pub(super) fn clip(text: &str, columns: usize) -> String {
    if text.width() <= columns {
        return text.into();
    }
    let mut used = 1;
    let fits = |character: &char| {
        used += character.width().unwrap_or(0);
        used <= columns
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

/// Resolves when standard output's reader has gone, even if nothing more is written to it.
pub(super) async fn output_closed() -> bool {
    // A poll for no events still reports an error or a hang-up.
    let wait = || {
        let output = io::stdout();
        let mut watched = [PollFd::new(&output, PollFlags::empty())];
        poll(&mut watched, None).is_ok()
            && watched[0]
                .revents()
                .intersects(PollFlags::ERR | PollFlags::HUP)
    };
    tokio::task::spawn_blocking(wait).await.unwrap_or(false)
}

pub(super) fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
