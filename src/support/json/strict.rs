//! Repairs JSON text so that the strictest client can parse it, changing as little as possible.

use std::{borrow::Cow, ops::Range, sync::LazyLock};

use memchr::memmem::Finder;
use serde_json::value::RawValue;

/// Deeper values are given as text, since most parsers refuse a document that nests much further.
pub(crate) const MAX_DEPTH: usize = 100;

/// Bytes that are not UTF-8 become U+FFFD.
pub(crate) fn decode_lossy(bytes: &[u8]) -> Cow<'_, str> {
    // The standard library's lossy check alone was a fifth of a tail's time.
    simdutf8::basic::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

/// Replaces each `\uD800` to `\uDFFF` escape that has no partner with `\uFFFD`.
pub(crate) fn repair_surrogates(mut json: Cow<'_, str>) -> Cow<'_, str> {
    static ESCAPE: LazyLock<Finder> = LazyLock::new(|| Finder::new(b"\\u"));
    let mut from = 0;
    while let Some(found) = ESCAPE.find(&json.as_bytes()[from..]) {
        let (at, bytes) = (from + found, json.as_bytes());
        let is_escape = backslashes_before(bytes, at).is_multiple_of(2);
        from = at + 2;
        match (
            code_unit(bytes, at).filter(|_| is_escape),
            code_unit(bytes, at + 6),
        ) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => from = at + 12,
            (Some(0xD800..=0xDFFF), _) => json.to_mut().replace_range(at + 2..at + 6, "FFFD"),
            _ => {}
        }
    }
    json
}

/// Where the string ends that the quotation mark at `opening` begins.
pub(crate) fn closing_quote(bytes: &[u8], opening: usize) -> Option<usize> {
    let quotes = memchr::memchr_iter(bytes[opening], &bytes[opening + 1..]);
    quotes
        .map(|at| opening + 1 + at)
        .find(|&at| backslashes_before(bytes, at).is_multiple_of(2))
}

/// Each byte of JSON with its place. A whole string gives only its opening quotation mark.
pub(super) fn outside_strings(json: &[u8]) -> impl Iterator<Item = (usize, u8)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let (at, byte) = (next, *json.get(next)?);
        next = 1 + if byte == b'"' {
            closing_quote(json, at).unwrap_or(json.len())
        } else {
            at
        };
        Some((at, byte))
    })
}

fn backslashes_before(bytes: &[u8], at: usize) -> usize {
    bytes[..at]
        .iter()
        .rev()
        .take_while(|&&byte| byte == b'\\')
        .count()
}

fn code_unit(bytes: &[u8], at: usize) -> Option<u32> {
    let digits = bytes.get(at..at + 6)?.strip_prefix(b"\\u")?;
    digits.iter().try_fold(0, |unit, &digit| {
        Some(unit * 16 + char::from(digit).to_digit(16)?)
    })
}

/// Turns each array or object below `depth` levels of valid JSON into a string of its text.
pub(crate) fn limit_depth(json: &str, depth: usize) -> Cow<'_, str> {
    if memchr::memchr2_iter(b'{', b'[', json.as_bytes())
        .nth(depth)
        .is_none()
    {
        return json.into();
    }
    let (mut flat, mut copied) = (String::new(), 0);
    for deep in values_below(json.as_bytes(), depth) {
        flat.push_str(&json[copied..deep.start]);
        copied = deep.end;
        flat.push_str(&serde_json::Value::from(&json[deep]).to_string());
    }
    if copied == 0 {
        json.into()
    } else {
        (flat + &json[copied..]).into()
    }
}

/// Valid JSON, made fit to go inside an entry. A line break between its tokens would end a line
/// of a stream or a chunk.
pub(crate) fn to_embeddable(json: &str) -> Option<Box<RawValue>> {
    RawValue::from_string(limit_depth(json, MAX_DEPTH).replace(['\r', '\n'], " ")).ok()
}

fn values_below(json: &[u8], limit: usize) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let (mut depth, mut start) = (0, 0);
    for (at, byte) in outside_strings(json) {
        match byte {
            b'{' | b'[' => {
                if depth == limit {
                    start = at;
                }
                depth += 1;
            }
            b'}' | b']' => {
                depth -= 1;
                if depth == limit {
                    found.push(start..at + 1);
                }
            }
            _ => {}
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lone_surrogates_are_mended() {
        for (json, mended) in [
            (r#""\ud83d\ude42""#, r#""\ud83d\ude42""#),
            (r#""\ud83d""#, r#""\uFFFD""#),
            (r#""\uDE42\uD83D""#, r#""\uFFFD\uFFFD""#),
            (r#""\ud83d\ud83d\ude42""#, r#""\uFFFD\ud83d\ude42""#),
            (r#""\\ud83d""#, r#""\\ud83d""#),
            (r#""\\\ud83d""#, r#""\\\uFFFD""#),
            (r#""\\ud83d\ude42""#, r#""\\ud83d\uFFFD""#),
            (r#""\u0000é\u"#, r#""\u0000é\u"#),
        ] {
            assert_eq!(repair_surrogates(json.into()), mended);
        }
    }

    #[test]
    fn deep_values_become_text_and_brackets_in_strings_do_not_count() {
        let json = r#"{"a":[[1,{"b":"]"}],[]],"c":"[[[\"{{\\","d":[2]}"#;
        assert_eq!(limit_depth(json, 4), json);
        assert_eq!(
            limit_depth(json, 2),
            r#"{"a":["[1,{\"b\":\"]\"}]","[]"],"c":"[[[\"{{\\","d":[2]}"#
        );
    }
}
