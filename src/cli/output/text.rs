//! Formats and prints single lines.

use std::io::{self, Write};

use serde::Serialize;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::{
    model::{sanitized_json, sanitized_lines},
    support::time::Time,
};

/// Returns the text on one line, with no control characters.
pub(crate) fn sanitized_line(text: &str) -> String {
    sanitized_lines(text)
        .collect::<Vec<_>>()
        .join(" ")
        .replace('\t', " ")
}

/// Prints the value to standard output as one line of JSON.
pub(crate) fn print_json(value: &impl Serialize) -> anyhow::Result<()> {
    Ok(writeln!(io::stdout(), "{}", sanitized_json(value))?)
}

/// Prints one line to standard error, where it does not mix with output that a script reads.
pub(crate) fn print_notice(text: &str) {
    // If standard error cannot be written, there is nowhere left to report that.
    let _ = writeln!(io::stderr(), "loggia: {}", sanitized_line(text));
}

/// Prints a notice that names the workspaces which did not answer a gateway, if there are any.
pub(crate) fn report_unreachable(workspaces: Option<Vec<String>>) {
    let workspaces = workspaces.unwrap_or_default();
    if !workspaces.is_empty() {
        print_notice(&format!("no answer from {}", workspaces.join(", ")));
    }
}

/// Prints a notice that an answer may be incomplete, if some files or folders could not be read.
pub(crate) fn report_unreadable(count: u64) {
    if count > 0 {
        let places = count_with_noun(count as usize, "file or folder", "files or folders");
        print_notice(&format!(
            "{places} could not be read, so some may be missing; see `loggia doctor`"
        ));
    }
}

/// Returns text such as "1 entry" or "2 entries".
pub(crate) fn count_with_noun(count: usize, singular: &str, plural: &str) -> String {
    format!("{count} {}", if count == 1 { singular } else { plural })
}

/// Formats a time in the system's time zone, with a `strftime` pattern.
pub(crate) fn local_time(time: Time, pattern: &str) -> String {
    time.timestamp()
        .to_zoned_datetime(jiff::tz::TimeZone::system())
        .strftime(pattern)
        .to_string()
}

/// Returns at most `max_width` terminal columns of the text, ending in `…` if it was longer.
pub(crate) fn truncate_to_width(text: &str, max_width: usize) -> String {
    if text.width() <= max_width {
        return text.into();
    }
    // The ellipsis takes one column.
    let mut width = 1;
    let fits = |character: &char| {
        width += character.width().unwrap_or(0);
        width <= max_width
    };
    text.chars().take_while(fits).chain(['…']).collect()
}
