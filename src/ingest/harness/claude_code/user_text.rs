//! Tells what a person typed from what Claude Code wrote in their name.
//!
//! Commands, their output, notifications, other agents' messages and interrupts are all stored as
//! `user` records. Often only markup in the text, such as `<bash-input>`, tells them from a prompt.

use super::{content::join_lines, ids::subagent_id};
use crate::{
    ingest::harness::{
        Fact, Identity, Key, Part, Record, TurnEvent,
        markup::{Element, element_text, opening_tag, strip_leading},
        record::EncodedImage,
    },
    model::{EntryType, Kind},
};

const OUTPUT_TAGS: [&str; 4] = [
    "local-command-stdout",
    "local-command-stderr",
    "bash-stdout",
    "bash-stderr",
];
/// These wrap a message from another agent or a program.
const MESSAGE_TAGS: [&str; 4] = [
    "teammate-message",
    "cross-session-message",
    "ci-monitor-event",
    "channel",
];
/// This line may come before such a message.
const MESSAGE_PREAMBLE: &str = "Another Claude session sent a message";
/// These wrap text that is only for the model.
const CONTEXT_TAGS: [&str; 3] = [
    "local-command-caveat",
    "user-prompt-submit-hook",
    "session-start-hook",
];
const REMINDER_TAG: &str = "system-reminder";

/// The entry for a `user` record's text, and what else the text says.
#[derive(Default)]
pub(super) struct UserText<'a> {
    pub part: Part<'a>,
    turn_event: Option<TurnEvent>,
    /// The ids of the subagents that it reports as stopped.
    ended_agents: Vec<String>,
    /// The numbering since which the text has been read in this way, if it is not the first.
    new_in: Option<u32>,
}

impl<'a> UserText<'a> {
    /// Makes an entry that does not affect the turn.
    pub fn of_kind(kind: Kind, text: impl Into<String>) -> Self {
        Self {
            part: Part::of_kind(kind, text),
            ..Self::default()
        }
    }

    /// Makes an entry for a message that the agent goes on to answer.
    fn notification(text: impl Into<String>) -> Self {
        Self::of_kind(Kind::Notification, text).with_turn_event(TurnEvent::Continued)
    }

    fn with_turn_event(self, event: TurnEvent) -> Self {
        Self {
            turn_event: Some(event),
            ..self
        }
    }

    fn new_in(self, numbering: u32) -> Self {
        Self {
            new_in: Some(numbering),
            ..self
        }
    }

    /// Adds the entry and its facts, and returns what the text does to the turn.
    pub fn add_to(self, record: &mut Record<'a>, identity: &Identity) -> Option<TurnEvent> {
        record.parts.push(self.part);
        if let Some(numbering) = self.new_in {
            record.mark_new_in(numbering);
        }
        let ended = self
            .ended_agents
            .iter()
            .filter_map(|agent| subagent_id(&identity.top, agent));
        record
            .facts
            .extend(ended.map(|id| Fact::SubagentEnded(Key::of(id.as_str()))));
        self.turn_event
    }
}

/// Decides what kind of entry the texts of a `user` record are. It does not attach `images`.
pub(super) fn classify<'a>(
    texts: &[impl AsRef<str>],
    images: &[EncodedImage],
    is_from_program: bool,
) -> UserText<'a> {
    let is_context = |name: &str| name.starts_with("ide_") || name == REMINDER_TAG;
    let typed: Vec<&str> = texts
        .iter()
        .map(|text| strip_leading(text.as_ref(), is_context))
        .filter(|text| !text.is_empty())
        .collect();
    if typed.is_empty() && images.is_empty() {
        return UserText::of_kind(Kind::Context, join_lines(texts));
    }
    let text = typed.join("\n");
    if let Some(mut marked) = parse_markup(&text) {
        // A hook that wakes the agent puts its message in a reminder, beside the notification.
        if marked.part.kind == Some(Kind::Notification)
            && let Some(message) = wake_message(&join_lines(texts))
        {
            marked.part.content.extend(["\n\n", message]);
            return marked.new_in(2);
        }
        return marked;
    }
    if is_from_program {
        return UserText::notification(text).new_in(2);
    }
    let prompt = strip_trailing_reminders(&text);
    UserText {
        part: Part::new(EntryType::User, prompt),
        turn_event: Some(TurnEvent::Began),
        new_in: (prompt.len() < text.len()).then_some(2),
        ..UserText::default()
    }
}

/// Decides what kind of entry the text of an `isMeta` record is. Most are only for the model.
pub(super) fn classify_hidden<'a>(text: String) -> UserText<'a> {
    if text.starts_with("Stop hook feedback:") {
        return UserText::notification(text).new_in(2);
    }
    parse_messages(&text).unwrap_or_else(|| UserText::of_kind(Kind::Context, text))
}

/// Recognises text that is marked as a command, its output, a notification or an interrupt.
pub(super) fn parse_markup<'a>(text: &str) -> Option<UserText<'a>> {
    let text = text.trim_start();
    if let Some(rest) = text.strip_prefix("[Request interrupted by user")
        && rest.trim_end().ends_with(']')
    {
        return Some(UserText::of_kind(Kind::Interrupt, text).with_turn_event(TurnEvent::Ended));
    }
    // Older versions do not set `isCompactSummary`.
    if text.starts_with("This session is being continued from a previous conversation that ran") {
        return Some(UserText::of_kind(Kind::Summary, text).new_in(2));
    }
    if let Some(messages) = parse_messages(text) {
        return Some(messages);
    }
    let command = || join_elements(text, &["command-name", "command-args"], " ");
    match opening_tag(text)? {
        // Claude Code answers a command itself if its name comes first, and otherwise the model does.
        "command-name" => Some(UserText::of_kind(Kind::Command, command()?)),
        "command-message" => {
            Some(UserText::of_kind(Kind::Command, command()?).with_turn_event(TurnEvent::Began))
        }
        "bash-input" => {
            let command = element_text(text, "bash-input")?.trim();
            Some(UserText::of_kind(Kind::Command, format!("! {command}")))
        }
        tag if OUTPUT_TAGS.contains(&tag) => {
            let output = join_elements(text, &OUTPUT_TAGS, "\n")?;
            Some(UserText::of_kind(Kind::Output, output))
        }
        tag if CONTEXT_TAGS.contains(&tag) && Element::leading(text)?.rest.trim().is_empty() => {
            Some(UserText::of_kind(Kind::Context, text).new_in(2))
        }
        "task-notification" => {
            let report = join_elements(text, &["summary", "result", "event"], "\n\n")
                .unwrap_or_else(|| text.into());
            Some(UserText {
                ended_agents: ended_agents(text),
                ..UserText::notification(report)
            })
        }
        _ => None,
    }
}

/// Recognises one or more messages from other agents or programs, and names each one's sender.
fn parse_messages<'a>(text: &str) -> Option<UserText<'a>> {
    let mut rest = match text.strip_prefix(MESSAGE_PREAMBLE) {
        Some(rest) => rest.split_once('\n')?.1,
        None => text,
    };
    let mut messages = Vec::new();
    while opening_tag(rest.trim_start()).is_some_and(|tag| MESSAGE_TAGS.contains(&tag))
        && let Some(message) = Element::leading(rest)
    {
        let sender = ["teammate_id", "from-name", "source"]
            .into_iter()
            .find_map(|name| message.attribute(name));
        let words = message.inner.trim();
        messages.push(sender.map_or(words.into(), |sender| format!("{sender}: {words}")));
        rest = message.rest;
    }
    (!messages.is_empty()).then(|| UserText::notification(messages.join("\n\n")).new_in(2))
}

/// Lists the tasks that the notifications in `text` report as stopped.
fn ended_agents(text: &str) -> Vec<String> {
    let ended = text
        .split("<task-notification>")
        .filter_map(|notification| {
            // The task's own words come later, and could quote these tags.
            let head = notification.split("<summary>").next()?;
            let is_over = !matches!(element_text(head, "status")?.trim(), "running" | "pending");
            is_over.then_some(element_text(head, "task-id")?.trim().to_owned())
        });
    ended.collect()
}

fn wake_message(text: &str) -> Option<&str> {
    let (_, after) = text.rsplit_once("</task-notification>")?;
    let reminder = Element::leading(after).filter(|element| element.name == REMINDER_TAG)?;
    Some(reminder.inner.trim())
}

/// Drops the reminders that Claude Code put on lines of their own after a prompt.
fn strip_trailing_reminders(mut text: &str) -> &str {
    while text.trim_end().ends_with("</system-reminder>")
        && let Some((prompt, _)) = text.rsplit_once("\n<system-reminder>")
    {
        text = prompt.trim_end();
    }
    text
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
