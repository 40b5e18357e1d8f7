//! Finds the tool calls in the JavaScript of an `exec` call, without running it.

use std::borrow::Cow;

use serde_json::Value;

use super::schema::Arguments;
use crate::{
    ingest::harness::json::Shape,
    support::json::{MAX_VALUES, closing_quote, repair_surrogates},
};

/// With any of these before a call, it may not run, or may run many times.
const BRANCHES: [&str; 11] = [
    "if", "for", "while", "switch", "function", "catch", "=>", "?", "&&", "||", "/",
];
/// The argument's parser recurses.
const DEEPEST: usize = 32;

#[derive(Debug, PartialEq)]
pub(super) struct Call<'a> {
    pub tool: &'a str,
    /// The argument, as JSON.
    pub input: Cow<'a, str>,
    /// Its command, or all of it if it is text.
    pub subject: Option<String>,
}

impl<'a> Call<'a> {
    /// Most literals are plain JSON, whose parser can skip a long string and is several times as fast.
    fn with_literal(tool: &'a str, literal: &'a str) -> Option<Self> {
        Self::with_json(tool, repair_surrogates(literal.into())).or_else(|| {
            Self::with_json(
                tool,
                json5::from_str::<Value>(literal).ok()?.to_string().into(),
            )
        })
    }

    fn with_json(tool: &'a str, input: Cow<'a, str>) -> Option<Self> {
        let subject = match serde_json::from_str::<Shape<Arguments>>(&input).ok()? {
            Shape::Text(text) => Some(text.into()),
            other => other.or_empty().cmd.text().map(Cow::into_owned),
        };
        Some(Self {
            tool,
            input,
            subject,
        })
    }
}

/// `None` unless every call is sure to be made once, with a literal.
pub(super) fn calls(source: &str) -> Option<Vec<Call<'_>>> {
    if is_crowded(source) {
        return None;
    }
    let (mut rest, mut calls, mut may_branch) = (source, Vec::new(), false);
    while !rest.is_empty() {
        let token = take_token(&mut rest)?;
        may_branch |= BRANCHES.contains(&token);
        if token == "tools" {
            let (dot, name, open) = (
                take_token(&mut rest)?,
                take_token(&mut rest)?,
                take_token(&mut rest)?,
            );
            if may_branch || (dot, open) != (".", "(") {
                return None;
            }
            calls.push(Call::with_literal(name, take_argument(&mut rest)?)?);
        }
    }
    (!calls.is_empty()).then_some(calls)
}

fn is_crowded(mut source: &str) -> bool {
    source.len() > MAX_VALUES
        && std::iter::from_fn(|| take_token(&mut source))
            .nth(MAX_VALUES)
            .is_some()
}

/// Up to the closing parenthesis.
fn take_argument<'a>(rest: &mut &'a str) -> Option<&'a str> {
    let (start, mut depth) = (*rest, 1);
    while (1..DEEPEST).contains(&depth) {
        match take_token(rest)? {
            "(" | "{" | "[" => depth += 1,
            ")" | "}" | "]" => depth -= 1,
            _ => {}
        }
    }
    (depth == 0).then(|| &start[..start.len() - rest.len() - 1])
}

/// A string, a comment, a word or a sign. `None` at the end, and in a string that has none.
fn take_token<'a>(rest: &mut &'a str) -> Option<&'a str> {
    let is_word =
        |character: char| character.is_alphanumeric() || character == '_' || character == '$';
    let first = rest.chars().next()?;
    let len = match first {
        '"' | '\'' | '`' => closing_quote(rest.as_bytes(), 0)? + 1,
        _ if rest.starts_with("//") => rest.find('\n').unwrap_or(rest.len()),
        _ if rest.starts_with("/*") => rest.find("*/")? + 2,
        _ if is_word(first) => rest
            .find(|character| !is_word(character))
            .unwrap_or(rest.len()),
        _ if ["=>", "&&", "||"].iter().any(|sign| rest.starts_with(sign)) => 2,
        _ => first.len_utf8(),
    };
    let token;
    (token, *rest) = rest.split_at(len);
    Some(token)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call<'a>(tool: &'a str, input: &'a str, subject: Option<&str>) -> Call<'a> {
        Call {
            tool,
            input: input.into(),
            subject: subject.map(Into::into),
        }
    }

    #[test]
    fn any_literal_is_given_as_strict_json() {
        for (literal, input, subject) in [
            (
                r#"{"cmd": "a\n", "b": [1]}"#,
                r#"{"cmd": "a\n", "b": [1]}"#,
                Some("a\n"),
            ),
            (r#"{"cmd": "a", "cmd": "b"}"#, r#"{"cmd":"b"}"#, Some("b")),
            (
                r#"{"cmd": "\ud800"}"#,
                r#"{"cmd": "\uFFFD"}"#,
                Some("\u{FFFD}"),
            ),
            ("{cmd: 1}", r#"{"cmd":1}"#, None),
            ("1.5", "1.5", None),
        ] {
            assert_eq!(
                Call::with_literal("run", literal),
                Some(call("run", input, subject))
            );
        }
    }

    #[test]
    fn only_calls_that_are_sure_to_run_are_found() {
        let source = "// tools.no()\nconst r = await tools.run({cmd: 'a \\' ) tools.no()', n: 1,});\nawait tools.patch(\"b\"); text(r.ok ? 1 : 2)";
        let expected = vec![
            call(
                "run",
                r#"{"cmd":"a ' ) tools.no()","n":1}"#,
                Some("a ' ) tools.no()"),
            ),
            call("patch", r#""b""#, Some("b")),
        ];
        assert_eq!(calls(source), Some(expected));
        let deep = format!("tools.run({})", "[".repeat(100_000));
        let crowded = format!("tools.run(['\"',{}])", "0,".repeat(MAX_VALUES));
        for unsure in [
            "text(1)",
            "tools.run(x)",
            "if (x) tools.run('a')",
            "xs.map(x => tools.run('a'))",
            "tools['run']('a')",
            "tools.run('a",
            &deep,
            &crowded,
        ] {
            assert_eq!(calls(unsure), None, "{}", &unsure[..7]);
        }
    }
}
