//! Reads what the `details` of a result say that pi's `edit` tool changed. They name no file.

use super::schema::Details;
use crate::{
    ingest::harness::{
        RecordedEdits,
        json::{Field, Shape},
    },
    model::{Edit, EditAction},
};

pub(super) fn recorded_edits(details: Field<'_>) -> RecordedEdits<'_> {
    RecordedEdits::new(move || Vec::from_iter(edit_of(details)))
}

fn edit_of(details: Field) -> Option<Edit> {
    let details = details.parse::<Shape<Details>>()?.into_object();
    let mut edit = Edit::new("", EditAction::Update);
    match details.patch.as_str() {
        Some(patch) => edit.push_hunks(&patch),
        None => push_numbered_lines(&mut edit, &details.diff.as_str()?),
    }
    Some(edit).filter(|edit| !edit.patch.is_empty())
}

/// One line of the diff that pi displays, which is all that older versions record.
struct NumberedLine<'a> {
    sign: &'a str,
    /// The line's number in the new file if it was added, and otherwise in the old file.
    number: i64,
    text: &'a str,
}

fn parse_line(line: &str) -> Option<NumberedLine<'_>> {
    let (sign, rest) = line.split_at_checked(1)?;
    let (number, text) = rest.trim_start().split_once(' ')?;
    let number = number.parse::<u32>().ok()?.into();
    Some(NumberedLine { sign, number, text })
}

/// A line without a number stands for lines that are left out, and so ends a hunk.
fn push_numbered_lines(edit: &mut Edit, diff: &str) {
    let mut lines = diff.lines().map(parse_line).peekable();
    // How many more lines the new file has than the old one, above the current hunk.
    let mut growth = 0;
    while lines.peek().is_some() {
        let hunk: Vec<_> = lines.by_ref().map_while(|line| line).collect();
        let Some(first) = hunk.first() else {
            continue;
        };
        let count_without = |sign| hunk.iter().filter(|line| line.sign != sign).count() as i64;
        let (old_lines, new_lines) = (count_without("+"), count_without("-"));
        let old_start = first.number - if first.sign == "+" { growth } else { 0 };
        let new_start = old_start + growth;
        edit.push_diff_line(&format!(
            "@@ -{old_start},{old_lines} +{new_start},{new_lines} @@"
        ));
        for line in &hunk {
            edit.push_diff_line(&[line.sign, line.text].concat());
        }
        growth += new_lines - old_lines;
    }
}
