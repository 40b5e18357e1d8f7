//! Saves the whole records of a line that a crash damaged.

use std::ops::Range;

use memchr::memmem;
use serde::de::IgnoredAny;

/// Failed attempts may read this many times the line's length, which keeps a hostile line linear.
const EFFORT: usize = 16;

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Piece {
    Record(Range<usize>),
    Damage(Range<usize>),
}

/// Splits a line from left to right, so that records taken from its start before the rest of it was
/// written are the ones that it gives in the end.
///
/// An object in the midst of damage is a record only if `is_record` says so. That is also told
/// whether the object stands where a nested value could.
pub(crate) fn salvage(
    line: &[u8],
    is_record: impl Fn(&[u8], bool) -> bool,
    mut take: impl FnMut(Piece),
) {
    let mut budget = EFFORT * line.len();
    let skip_space = |at: usize| line.len() - line[at..].trim_ascii_start().len();
    let damage = |range: Range<usize>| {
        Piece::Damage(range.start..range.start + line[range].trim_ascii_end().len())
    };
    // All before `settled` has been taken, and `at` is where the next object may start.
    let mut settled = skip_space(0);
    let mut at = settled;
    while at < line.len() && budget > 0 {
        let mut resume = at + 1;
        match object_at(&line[at..]) {
            Ok(len) => {
                resume = at + len;
                let before = line[settled..at].trim_ascii_end().last();
                let nested = matches!(line.get(skip_space(resume)), Some(b',' | b']' | b'}'));
                if at == settled
                    || (!nested
                        && is_record(
                            &line[at..resume],
                            matches!(before, Some(b':' | b'[' | b',')),
                        ))
                {
                    if at > settled {
                        take(damage(settled..at));
                    }
                    take(Piece::Record(at..resume));
                    settled = skip_space(resume);
                    at = settled;
                    continue;
                }
            }
            Err(read) => budget = budget.saturating_sub(read),
        }
        at = memmem::find(&line[resume..], b"{\"").map_or(line.len(), |found| resume + found);
    }
    if settled < line.len() {
        take(damage(settled..line.len()));
    }
}

/// The length of the object that `bytes` starts with, or how much was read to find that it does not.
fn object_at(bytes: &[u8]) -> Result<usize, usize> {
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

    /// A record has a `type`, and one that could be nested needs an `id` too.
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
