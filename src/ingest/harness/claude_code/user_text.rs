//! Tells what a person typed from what Claude Code wrote in their name.
//!
//! Commands, their output, notifications and interrupts are all stored as `user` records. Only
//! markup in the text, such as `<bash-input>`, tells them from a prompt.

use super::content::join_lines;
use crate::{
    ingest::harness::{Part, TurnEvent, record::EncodedImage},
    model::{EntryType, Kind},
};

const OUTPUT_TAGS: [&str; 4] = [
    "local-command-stdout",
    "local-command-stderr",
    "bash-stdout",
    "bash-stderr",
];

/// The entry for a `user` record's text, and what that entry does to the turn.
pub(super) struct UserText<'a> {
    pub part: Part<'a>,
    pub turn_event: Option<TurnEvent>,
}

impl UserText<'_> {
    /// Makes an entry that does not affect the turn.
    pub fn of_kind(kind: Kind, text: impl Into<String>) -> Self {
        Self {
            part: Part::of_kind(kind, text),
            turn_event: None,
        }
    }

    fn with_turn_event(self, event: TurnEvent) -> Self {
        Self {
            turn_event: Some(event),
            ..self
        }
    }
}

/// Decides what kind of entry the texts of a `user` record are. It does not attach `images`.
pub(super) fn classify<'a>(texts: &[impl AsRef<str>], images: &[EncodedImage]) -> UserText<'a> {
    let typed: Vec<&str> = texts
        .iter()
        .map(|text| strip_injected_context(text.as_ref()))
        .filter(|text| !text.is_empty())
        .collect();
    if typed.is_empty() && images.is_empty() {
        return UserText::of_kind(Kind::Context, join_lines(texts));
    }
    let text = typed.join("\n");
    parse_markup(&text).unwrap_or_else(|| UserText {
        part: Part::new(EntryType::User, text),
        turn_event: Some(TurnEvent::Began),
    })
}

/// Recognises text that is marked as a command, its output, a notification or an interrupt.
pub(super) fn parse_markup<'a>(text: &str) -> Option<UserText<'a>> {
    let text = text.trim_start();
    if let Some(rest) = text.strip_prefix("[Request interrupted by user")
        && rest.trim_end().ends_with(']')
    {
        return Some(UserText::of_kind(Kind::Interrupt, text).with_turn_event(TurnEvent::Ended));
    }
    match opening_tag(text)? {
        "command-name" | "command-message" => {
            let command = join_elements(text, &["command-name", "command-args"], " ")?;
            Some(UserText::of_kind(Kind::Command, command))
        }
        "bash-input" => {
            let command = element_text(text, "bash-input")?.trim();
            Some(UserText::of_kind(Kind::Command, format!("! {command}")))
        }
        tag if OUTPUT_TAGS.contains(&tag) => {
            let output = join_elements(text, &OUTPUT_TAGS, "\n")?;
            Some(UserText::of_kind(Kind::Output, output))
        }
        "task-notification" => {
            let report = join_elements(text, &["summary", "result", "event"], "\n\n")
                .unwrap_or_else(|| text.into());
            Some(
                UserText::of_kind(Kind::Notification, report).with_turn_event(TurnEvent::Continued),
            )
        }
        _ => None,
    }
}

/// Returns the name of the tag that `text` starts with. A tag with attributes does not count.
fn opening_tag(text: &str) -> Option<&str> {
    let rest = text.strip_prefix('<')?;
    let name_len = rest.find(|c: char| !c.is_ascii_lowercase() && c != '-' && c != '_')?;
    let (name, after) = rest.split_at(name_len);
    after.starts_with('>').then_some(name)
}

/// Returns the text inside an element. It runs to the last closing tag, since output may quote one.
fn element_text<'t>(text: &'t str, name: &str) -> Option<&'t str> {
    let (_, after_opening) = text.split_once(&format!("<{name}>"))?;
    let (inner, _) = after_opening.rsplit_once(&format!("</{name}>"))?;
    Some(inner)
}

/// Joins the texts of the named elements that are not empty. Returns `None` if all are absent.
fn join_elements(text: &str, names: &[&str], separator: &str) -> Option<String> {
    let mut found: Vec<&str> = names
        .iter()
        .filter_map(|name| element_text(text, name))
        .map(str::trim_end)
        .collect();
    if found.is_empty() {
        return None;
    }
    found.retain(|inner| !inner.is_empty());
    Some(found.join(separator))
}

/// Drops the context that an editor or the harness put before a prompt.
fn strip_injected_context(mut text: &str) -> &str {
    while let Some(name) = opening_tag(text.trim_start())
        && (name.starts_with("ide_") || name == "system-reminder")
        && let Some((_, rest)) = text.split_once(&format!("</{name}>"))
    {
        text = rest.trim_start();
    }
    text
}
