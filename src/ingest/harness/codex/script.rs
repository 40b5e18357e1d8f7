//! Finds the tool calls in the JavaScript of an `exec` call, without running it.

use std::borrow::Cow;

use serde_json::Value;

use super::schema::Arguments;
use crate::{
    ingest::harness::json::Shape,
    support::json::{MAX_VALUES, closing_quote, repair_surrogates},
};

/// A call that comes after any of these tokens may not run, or may run many times. A `/` may open
/// a regular expression, which the tokenizer cannot read.
const CONTROL_FLOW_TOKENS: [&str; 11] = [
    "if", "for", "while", "switch", "function", "catch", "=>", "?", "&&", "||", "/",
];
/// The limit on nesting in an argument. The JSON5 parser recurses, and must not overflow the stack.
const MAX_NESTING: usize = 32;

/// A call in a script, written as `tools.<tool>(<literal>)`.
#[derive(Debug, PartialEq)]
pub(super) struct ScriptCall<'a> {
    pub tool: &'a str,
    /// The argument, as JSON.
    pub input: Cow<'a, str>,
    /// The argument's `cmd` field, or the whole argument if it is a string.
    pub subject: Option<String>,
}

impl<'a> ScriptCall<'a> {
    /// Parses a JavaScript literal. Most are plain JSON, so that is tried first: its parser can
    /// skip a long string, and is several times as fast as the JSON5 one.
    fn from_literal(tool: &'a str, literal: &'a str) -> Option<Self> {
        Self::from_json(tool, repair_surrogates(literal.into())).or_else(|| {
            let value: Value = json5::from_str(literal).ok()?;
            Self::from_json(tool, value.to_string().into())
        })
    }

    fn from_json(tool: &'a str, input: Cow<'a, str>) -> Option<Self> {
        let subject = match serde_json::from_str::<Shape<Arguments>>(&input).ok()? {
            Shape::Text(text) => Some(text.into()),
            other => other.into_object().cmd.as_str().map(Cow::into_owned),
        };
        Some(Self {
            tool,
            input,
            subject,
        })
    }
}

/// Returns the script's calls. Returns `None` if it has none, or unless every call is sure to run
/// exactly once and has a literal as its argument.
pub(super) fn find_calls(source: &str) -> Option<Vec<ScriptCall<'_>>> {
    if has_too_many_tokens(source) {
        return None;
    }
    let mut rest = source;
    let mut calls = Vec::new();
    let mut may_branch = false;
    while !rest.is_empty() {
        let token = take_token(&mut rest)?;
        may_branch |= CONTROL_FLOW_TOKENS.contains(&token);
        if token == "tools" {
            let dot = take_token(&mut rest)?;
            let name = take_token(&mut rest)?;
            let open = take_token(&mut rest)?;
            if may_branch || dot != "." || open != "(" {
                return None;
            }
            calls.push(ScriptCall::from_literal(name, take_argument(&mut rest)?)?);
        }
    }
    (!calls.is_empty()).then_some(calls)
}

/// Parsing a literal takes memory for each value in it, so a script with very many is not parsed.
fn has_too_many_tokens(mut source: &str) -> bool {
    source.len() > MAX_VALUES
        && std::iter::from_fn(|| take_token(&mut source))
            .nth(MAX_VALUES)
            .is_some()
}

/// Consumes `rest` through the call's closing parenthesis, and returns the text before that.
fn take_argument<'a>(rest: &mut &'a str) -> Option<&'a str> {
    let start = *rest;
    let mut depth = 1;
    while (1..MAX_NESTING).contains(&depth) {
        match take_token(rest)? {
            "(" | "{" | "[" => depth += 1,
            ")" | "}" | "]" => depth -= 1,
            _ => {}
        }
    }
    (depth == 0).then(|| &start[..start.len() - rest.len() - 1])
}

/// Consumes and returns the next string, comment, word, operator or other character.
/// Returns `None` at the end of the script, or if a string or comment is never closed.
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
        _ if ["=>", "&&", "||"]
            .iter()
            .any(|operator| rest.starts_with(operator)) =>
        {
            2
        }
        _ => first.len_utf8(),
    };
    let (token, after) = rest.split_at(len);
    *rest = after;
    Some(token)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call<'a>(tool: &'a str, input: &'a str, subject: Option<&str>) -> ScriptCall<'a> {
        ScriptCall {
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
                ScriptCall::from_literal("run", literal),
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
        assert_eq!(find_calls(source), Some(expected));
        let deep = format!("tools.run({})", "[".repeat(100_000));
        let too_many_values = format!("tools.run(['\"',{}])", "0,".repeat(MAX_VALUES));
        for unsure in [
            "text(1)",
            "tools.run(x)",
            "if (x) tools.run('a')",
            "xs.map(x => tools.run('a'))",
            "tools['run']('a')",
            "tools.run('a",
            &deep,
            &too_many_values,
        ] {
            assert_eq!(find_calls(unsure), None, "{}", &unsure[..7]);
        }
    }
}
