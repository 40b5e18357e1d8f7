//! Tells what a person typed from what Gemini CLI sent in their name, and reads its status messages.

use crate::{
    ingest::harness::{
        Condition, Part, Record, Situation, TurnEvent, markup::strip_leading, record::EncodedImage,
    },
    model::Kind,
};

const HOOK_CONTEXT: &str = "<hook_context>";
/// A user message that starts with one of these is context for the model.
const CONTEXT_PREFIXES: [&str; 2] = [
    "Here is the user's editor context as a JSON object.",
    "Here is a summary of changes in the user's editor context",
];
/// A user message that starts with one of these is Gemini CLI telling the model to go on.
const NUDGE_PREFIXES: [&str; 3] = [
    "[System: ",
    "System: Potential loop detected.",
    "System: Please continue.",
];
/// The content of a prompt that mentions `@file` has this line before that file's text.
const REFERENCED_FILES: &str = "--- Content from referenced files ---";

/// Adds a `user` message. `sent` is the text that the model got, and `typed` is the text that Gemini
/// CLI shows in its place, if there is one.
pub(super) fn add_user_message<'a>(
    record: &mut Record<'a>,
    sent: &[String],
    typed: Option<String>,
    images: Vec<EncodedImage<'a>>,
) {
    let first = sent.first().map_or("", String::as_str);
    let starts_with_any =
        |prefixes: &[&str]| prefixes.iter().any(|prefix| first.starts_with(prefix));
    let without_hook_context: Vec<&str> = sent
        .iter()
        .map(|text| strip_hook_context(text))
        .filter(|text| !text.is_empty())
        .collect();
    let text = without_hook_context.join("\n");
    if first.starts_with("<session_context>") {
        record.add_entry(Kind::Context, sent.join("\n"));
    } else if starts_with_any(&CONTEXT_PREFIXES)
        || (first.starts_with(HOOK_CONTEXT) && text.is_empty() && images.is_empty())
    {
        record.mark_new_in(2);
        record.add_entry(Kind::Context, sent.join("\n"));
    } else if let Some((command, output)) = parse_shell_command(first) {
        record.mark_new_in(2);
        record.add_entry(Kind::Command, format!("! {command}"));
        record.add_shell_output(output, output.starts_with("Command exited with code"));
    } else if starts_with_any(&NUDGE_PREFIXES)
        || typed
            .as_ref()
            .is_some_and(|typed| is_stale(typed, &without_hook_context))
    {
        record.mark_new_in(2);
        record.add_notification(text);
    } else {
        if typed.is_none() && without_hook_context != sent {
            record.mark_new_in(2);
        }
        record.add_prompt(typed.unwrap_or(text), images);
    }
}

/// A hook's context is a text of its own, or comes before the prompt, or on a line after it.
fn strip_hook_context(text: &str) -> &str {
    let mut text = strip_leading(text, |name| name == "hook_context");
    while text.trim_end().ends_with("</hook_context>")
        && let Some((prompt, _)) = text.rsplit_once("\n<hook_context>")
    {
        text = prompt.trim_end();
    }
    if text.starts_with(HOOK_CONTEXT) {
        ""
    } else {
        text
    }
}

/// When a stop hook or Gemini CLI itself goes on with a turn, the new message still carries the
/// turn's prompt as its text to show. Otherwise the two differ only for a command or an `@file`.
fn is_stale(typed: &str, sent: &[&str]) -> bool {
    let is_expanded = typed.trim_start().starts_with('/')
        || sent.iter().any(|text| text.contains(REFERENCED_FILES));
    let is_typed = |text: &str| words(text).eq(words(typed));
    let is_same = sent.iter().any(|text| is_typed(text)) || is_typed(&sent.join("\n"));
    !sent.is_empty() && !is_expanded && !is_same
}

/// Splits a text into words. A path after `@` may be rewritten, so it is left out.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split_whitespace()
        .filter_map(|word| word.split_inclusive('@').next())
}

/// Returns the command and the output, from the message that tells the model what the user ran.
fn parse_shell_command(text: &str) -> Option<(&str, &str)> {
    let rest = text.strip_prefix("I ran the following shell command:\n```sh\n")?;
    let (command, rest) = rest.split_once("\n```\n\nThis produced the following result:\n```\n")?;
    Some((command, rest.trim_end().trim_end_matches('`').trim_end()))
}

/// Adds an `info` or `warning` message.
pub(super) fn add_status(record: &mut Record, text: String) {
    if text == "Request cancelled." {
        record.add_interrupt(text);
    } else if text.starts_with("This request failed") {
        // This hint names no cause, so it must not replace a message that does.
        let is_explained = Situation::After(&[Kind::Error, Kind::Notification]);
        record.mark_new_in(2);
        record
            .parts
            .push(Part::of_kind(Kind::Error, text).only(Condition::Unless(is_explained)));
        record.add_turn_event(TurnEvent::Ended);
    } else if text.starts_with("Agent execution blocked")
        || text.starts_with("Agent execution stopped")
    {
        // If a hook sends the agent back to work, a message in the user's name follows.
        record.mark_new_in(2);
        record.add_entry(Kind::Notification, text);
        record.add_turn_event(TurnEvent::Ended);
    } else {
        if text.ends_with("The request has been halted.") {
            record.add_turn_event(TurnEvent::Ended);
        }
        record.add_entry(Kind::Notice, text);
    }
}
