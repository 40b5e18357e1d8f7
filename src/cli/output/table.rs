//! Prints rows in aligned columns.

use std::io::{self, Write};

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::text::{sanitized_line, truncate_to_width};

/// The number of spaces between two columns.
const COLUMN_GAP: usize = 2;

pub(crate) struct Cell {
    style: Style,
    text: String,
}

impl Cell {
    pub fn plain(text: impl ToString) -> Self {
        Self::styled(Style::new(), text)
    }

    pub fn styled(style: Style, text: impl ToString) -> Self {
        Self {
            style,
            text: sanitized_line(&text.to_string()),
        }
    }
}

/// Prints the rows under their headings. On a terminal, each row is cut to the terminal's width.
pub(crate) fn print_table(headings: &[&str], mut rows: Vec<Vec<Cell>>) -> anyhow::Result<()> {
    let heading_row = headings
        .iter()
        .map(|heading| Cell::styled(Style::new().dimmed(), heading))
        .collect();
    rows.insert(0, heading_row);
    let column_widths: Vec<_> = (0..headings.len())
        .map(|column| {
            let cell_widths = rows.iter().map(|row| row[column].text.width());
            cell_widths.max().unwrap_or(0)
        })
        .collect();
    let max_width = terminal_width().unwrap_or(usize::MAX);
    let mut out = anstream::stdout().lock();
    for row in &rows {
        write_row(&mut out, row, &column_widths, max_width)?;
    }
    Ok(())
}

fn write_row(
    out: &mut impl Write,
    row: &[Cell],
    column_widths: &[usize],
    max_width: usize,
) -> io::Result<()> {
    let mut width_left = max_width;
    // Padding is written only when text follows it, so that no line ends in spaces.
    let mut padding = 0;
    for (Cell { style, text }, column_width) in row.iter().zip(column_widths) {
        if padding < width_left && !text.is_empty() {
            let visible = truncate_to_width(text, width_left - padding);
            write!(out, "{:padding$}{style}{visible}{style:#}", "")?;
            width_left = width_left.saturating_sub(padding + visible.width());
            padding = 0;
        }
        padding += column_width - text.width() + COLUMN_GAP;
    }
    writeln!(out)
}

/// Returns `None` if standard output is not a terminal, or if the terminal reports no width.
fn terminal_width() -> Option<usize> {
    let (_rows, columns) = console::Term::stdout().size_checked()?;
    Some(columns.into())
}
