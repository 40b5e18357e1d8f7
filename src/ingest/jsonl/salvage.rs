//! Recovers the whole records from a line that a crash damaged.
//!
//! Such a line may hold runs of NUL, several records, or a partial record followed by a whole one.

use std::ops::Range;

use memchr::memmem;
use serde::de::IgnoredAny;

/// Failed parses may read this many times the line's length in all. Without a limit, a hostile line
/// would take quadratic time.
const MAX_REREADS: usize = 16;

/// A range of bytes within the line.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Piece {
    Record(Range<usize>),
    Damage(Range<usize>),
}

/// Splits a line into records and damage, and passes each piece to `emit` in order.
///
/// It works from left to right. So if the line is still being written, the records found in it now
/// are found again when it is complete.
///
/// An object that follows damage is a record only if `is_record` says so. The second argument to
/// `is_record` says whether the object stands where a nested value could.
pub(crate) fn salvage(
    line: &[u8],
    is_record: impl Fn(&[u8], bool) -> bool,
    mut emit: impl FnMut(Piece),
) {
    let mut budget = MAX_REREADS * line.len();
    let damage = |range: Range<usize>| {
        Piece::Damage(range.start..range.start + line[range].trim_ascii_end().len())
    };
    // Everything before `emitted` has been passed on, and an object may begin at `start`.
    let mut emitted = skip_space(line, 0);
    let mut start = emitted;
    while start < line.len() && budget > 0 {
        let end = match object_len(&line[start..]) {
            Ok(len) => start + len,
            Err(bytes_read) => {
                budget = budget.saturating_sub(bytes_read);
                start = next_object_start(line, start + 1);
                continue;
            }
        };
        if start > emitted {
            let before = line[emitted..start].trim_ascii_end().last();
            let could_be_nested = matches!(before, Some(b':' | b'[' | b','));
            let is_nested = matches!(line.get(skip_space(line, end)), Some(b',' | b']' | b'}'));
            if is_nested || !is_record(&line[start..end], could_be_nested) {
                start = next_object_start(line, end);
                continue;
            }
            emit(damage(emitted..start));
        }
        emit(Piece::Record(start..end));
        emitted = skip_space(line, end);
        start = emitted;
    }
    if emitted < line.len() {
        emit(damage(emitted..line.len()));
    }
}

fn skip_space(line: &[u8], from: usize) -> usize {
    line.len() - line[from..].trim_ascii_start().len()
}

/// Returns the offset of the next `{"`, or the line's length if there is none.
fn next_object_start(line: &[u8], from: usize) -> usize {
    memmem::find(&line[from..], b"{\"").map_or(line.len(), |found| from + found)
}

/// Returns the length of the JSON object that `bytes` starts with. If it starts with none, the
/// error is the number of bytes that were read to find that out.
fn object_len(bytes: &[u8]) -> Result<usize, usize> {
    if !bytes.starts_with(b"{") {
        return Err(0);
    }
    let mut values = serde_json::Deserializer::from_slice(bytes).into_iter::<IgnoredAny>();
    match values.next() {
        Some(Err(error)) => Err(error.column()),
        _ => Ok(values.byte_offset()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ingest::jsonl::properties::salvaged;

    /// Salvages a line, and shows damage in angle brackets. Here a record must have a `type`, and
    /// also an `id` if it could be nested.
    fn pieces(line: &str) -> Vec<String> {
        let has = |object: &[u8], key| {
            serde_json::from_slice::<serde_json::Value>(object)
                .unwrap()
                .get(key)
                .is_some()
        };
        let pieces = salvaged(line.as_bytes(), |object, could_be_nested| {
            has(object, "type") && (!could_be_nested || has(object, "id"))
        });
        let show = |piece| match piece {
            Piece::Record(range) => line[range].to_owned(),
            Piece::Damage(range) => format!("<{}>", &line[range]),
        };
        pieces.into_iter().map(show).collect()
    }

    #[test]
    fn whole_records_are_saved_and_nested_objects_are_not() {
        let whole = r#"{"type":1,"id":1,"in":{"type":2,"id":2}}"#;
        assert_eq!(pieces(&format!("{whole} {whole}")), [whole, whole]);
        for torn in [
            "\0\0",
            r#"{"type":"a","te"#,
            r#"{"type":"#,
            r#"{"a":[{"type":1},"#,
            r#"{"a":{"type":1}"#,
        ] {
            let damage = format!("<{torn}>");
            assert_eq!(pieces(torn), [damage.as_str()]);
            assert_eq!(pieces(&format!("{torn}{whole}")), [&damage, whole]);
            assert_eq!(
                pieces(&format!("{whole}{torn}{whole}{torn}")),
                [whole, &damage, whole, &damage]
            );
        }
        let headless = r#"xt":{"type":2,"id":2},"b":[{"type":2,"id":2}]}"#;
        assert_eq!(pieces(headless), [format!("<{headless}>")]);
    }

    #[test]
    fn endless_nesting_is_one_piece_of_damage() {
        assert_eq!(
            salvaged(r#"{"a":"#.repeat(200_000).as_bytes(), |_, _| true),
            [Piece::Damage(0..1_000_000)]
        );
    }
}
