//! Makes a line into JSON that the strictest client parses, changing as little as it can.

use std::{borrow::Cow, ops::Range, sync::LazyLock};

use memchr::memmem::Finder;
use serde::de::IgnoredAny;

use super::Line;

/// Deeper values are given as text, since most parsers refuse a document that nests much further.
pub(crate) const MAX_DEPTH: usize = 100;

/// Appends the line if it is one JSON object, and `{"malformed": "<the line>"}` if it is not.
pub(crate) fn write_record(line: &Line, out: &mut Vec<u8>) {
    let text = to_text(line.bytes);
    let record = text.trim_ascii();
    if !line.oversized
        && record.starts_with('{')
        && serde_json::from_str::<IgnoredAny>(record).is_ok()
    {
        out.extend_from_slice(flatten(&mend_surrogates(record.into()), MAX_DEPTH).as_bytes());
    } else {
        out.extend_from_slice(b"{\"malformed\":");
        serde_json::to_writer(&mut *out, &text).expect("a string is written to memory");
        out.push(b'}');
    }
}

pub(crate) fn to_text(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}

/// Replaces each `\uD800` to `\uDFFF` escape that has no partner with `\uFFFD`.
pub(crate) fn mend_surrogates(mut json: Cow<'_, str>) -> Cow<'_, str> {
    static ESCAPE: LazyLock<Finder> = LazyLock::new(|| Finder::new(b"\\u"));
    let mut from = 0;
    while let Some(found) = ESCAPE.find(&json.as_bytes()[from..]) {
        let (at, bytes) = (from + found, json.as_bytes());
        let is_escape = backslashes_before(bytes, at).is_multiple_of(2);
        from = at + 2;
        match (code_unit(bytes, at).filter(|_| is_escape), code_unit(bytes, at + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => from = at + 12,
            (Some(0xD800..=0xDFFF), _) => json.to_mut().replace_range(at + 2..at + 6, "FFFD"),
            _ => {}
        }
    }
    json
}

fn backslashes_before(bytes: &[u8], at: usize) -> usize {
    bytes[..at].iter().rev().take_while(|&&byte| byte == b'\\').count()
}

fn code_unit(bytes: &[u8], at: usize) -> Option<u32> {
    let digits = bytes.get(at..at + 6)?.strip_prefix(b"\\u")?;
    digits.iter().try_fold(0, |unit, &digit| Some(unit * 16 + char::from(digit).to_digit(16)?))
}

/// Turns each array or object below `depth` levels of valid JSON into a string of its text.
pub(crate) fn flatten(json: &str, depth: usize) -> Cow<'_, str> {
    if memchr::memchr2_iter(b'{', b'[', json.as_bytes()).nth(depth).is_none() {
        return json.into();
    }
    let (mut flat, mut copied) = (String::new(), 0);
    for deep in values_below(json.as_bytes(), depth) {
        flat.push_str(&json[copied..deep.start]);
        copied = deep.end;
        flat.push_str(&serde_json::Value::from(&json[deep]).to_string());
    }
    if copied == 0 { json.into() } else { (flat + &json[copied..]).into() }
}

fn values_below(json: &[u8], limit: usize) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let (mut at, mut depth, mut start) = (0, 0, 0);
    while let Some(byte) = json.get(at) {
        match byte {
            b'"' => {
                let mut quotes = memchr::memchr_iter(b'"', &json[at + 1..]).map(|q| at + 1 + q);
                let closing = quotes.find(|&q| backslashes_before(json, q).is_multiple_of(2));
                at = closing.unwrap_or(json.len());
            }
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
        at += 1;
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
            assert_eq!(mend_surrogates(json.into()), mended);
        }
    }

    #[test]
    fn deep_values_become_text_and_brackets_in_strings_do_not_count() {
        let json = r#"{"a":[[1,{"b":"]"}],[]],"c":"[[[\"{{\\","d":[2]}"#;
        assert_eq!(flatten(json, 4), json);
        assert_eq!(flatten(json, 2), r#"{"a":["[1,{\"b\":\"]\"}]","[]"],"c":"[[[\"{{\\","d":[2]}"#);
    }
}
