//! Repairs JSON text so that the strictest client can parse it, changing as little as possible.

use std::{borrow::Cow, ops::Range, sync::LazyLock};

use memchr::memmem::Finder;
use serde_json::value::RawValue;

/// Values that are nested deeper than this are sent as strings, because most parsers refuse a
/// document that nests much further.
pub(crate) const MAX_DEPTH: usize = 100;
/// The length of a `\uXXXX` escape.
const ESCAPE_LEN: usize = 6;

/// Decodes UTF-8, replacing invalid bytes with U+FFFD.
pub(crate) fn decode_lossy(bytes: &[u8]) -> Cow<'_, str> {
    // Check with SIMD first, because the standard library's check takes a fifth of the time
    // of a raw tail request.
    simdutf8::basic::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

/// Replaces each `\uD800` to `\uDFFF` escape that has no partner with `\uFFFD`.
pub(crate) fn repair_surrogates(mut json: Cow<'_, str>) -> Cow<'_, str> {
    static ESCAPE: LazyLock<Finder> = LazyLock::new(|| Finder::new(b"\\u"));
    let mut from = 0;
    while let Some(found) = ESCAPE.find(&json.as_bytes()[from..]) {
        let at = from + found;
        let bytes = json.as_bytes();
        let is_escape = backslashes_before(bytes, at).is_multiple_of(2);
        from = at + 2;
        if !is_escape {
            continue;
        }
        match (code_unit(bytes, at), code_unit(bytes, at + ESCAPE_LEN)) {
            // A high surrogate and then a low one are a valid pair.
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => from = at + 2 * ESCAPE_LEN,
            (Some(0xD800..=0xDFFF), _) => {
                json.to_mut().replace_range(at + 2..at + ESCAPE_LEN, "FFFD")
            }
            _ => {}
        }
    }
    json
}

/// Returns the offset of the quotation mark that closes the string which starts at `opening`.
pub(crate) fn closing_quote(bytes: &[u8], opening: usize) -> Option<usize> {
    let quotes = memchr::memchr_iter(bytes[opening], &bytes[opening + 1..]);
    quotes
        .map(|at| opening + 1 + at)
        .find(|&at| backslashes_before(bytes, at).is_multiple_of(2))
}

/// Returns each byte that is not inside a string, with its offset. A string is represented by its
/// opening quotation mark alone.
pub(super) fn outside_strings(json: &[u8]) -> impl Iterator<Item = (usize, u8)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let at = next;
        let byte = *json.get(at)?;
        let last = if byte == b'"' {
            closing_quote(json, at).unwrap_or(json.len())
        } else {
            at
        };
        next = last + 1;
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

/// Returns the UTF-16 code unit of the `\uXXXX` escape at `at`, if there is one.
fn code_unit(bytes: &[u8], at: usize) -> Option<u32> {
    let digits = bytes.get(at..at + ESCAPE_LEN)?.strip_prefix(b"\\u")?;
    digits.iter().try_fold(0, |unit, &digit| {
        Some(unit * 16 + char::from(digit).to_digit(16)?)
    })
}

/// Replaces each array or object that is nested more than `depth` levels deep with a string that
/// holds its text. The JSON must be valid.
pub(crate) fn limit_depth(json: &str, depth: usize) -> Cow<'_, str> {
    // Text with no more opening brackets than `depth` cannot be nested too deeply.
    if memchr::memchr2_iter(b'{', b'[', json.as_bytes())
        .nth(depth)
        .is_none()
    {
        return json.into();
    }
    let mut flattened = String::new();
    let mut copied_until = 0;
    for deep in containers_deeper_than(json.as_bytes(), depth) {
        flattened.push_str(&json[copied_until..deep.start]);
        copied_until = deep.end;
        flattened.push_str(&serde_json::Value::from(&json[deep]).to_string());
    }
    if copied_until == 0 {
        json.into()
    } else {
        (flattened + &json[copied_until..]).into()
    }
}

/// Prepares valid JSON to go inside an entry, by limiting its depth and putting it on one line. A
/// line break between its tokens would end a line of a stream or of an archive chunk.
pub(crate) fn to_embeddable(json: &str) -> Option<Box<RawValue>> {
    RawValue::from_string(limit_depth(json, MAX_DEPTH).replace(['\r', '\n'], " ")).ok()
}

/// Returns the byte ranges of the outermost arrays and objects that are more than `limit` levels
/// deep.
fn containers_deeper_than(json: &[u8], limit: usize) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut depth = 0;
    let mut start = 0;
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
    fn only_lone_surrogates_are_repaired() {
        for (json, repaired) in [
            (r#""\ud83d\ude42""#, r#""\ud83d\ude42""#),
            (r#""\ud83d""#, r#""\uFFFD""#),
            (r#""\uDE42\uD83D""#, r#""\uFFFD\uFFFD""#),
            (r#""\ud83d\ud83d\ude42""#, r#""\uFFFD\ud83d\ude42""#),
            (r#""\\ud83d""#, r#""\\ud83d""#),
            (r#""\\\ud83d""#, r#""\\\uFFFD""#),
            (r#""\\ud83d\ude42""#, r#""\\ud83d\uFFFD""#),
            (r#""\u0000é\u"#, r#""\u0000é\u"#),
        ] {
            assert_eq!(repair_surrogates(json.into()), repaired);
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
