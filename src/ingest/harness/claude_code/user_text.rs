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
    /// The entries for the marked blocks that come before a prompt in the same record.
    earlier: Vec<UserText<'a>>,
    ended_tasks: Vec<EndedTask>,
    /// The numbering since which the text has been read in this way, if it is not the first.
    new_in: Option<u32>,
}

/// A subagent, a workflow or another background task that a notification reports as over.
struct EndedTask {
    id: String,
    has_completed: bool,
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
        for earlier in self.earlier {
            earlier.add_to(record, identity);
        }
        record.parts.push(self.part);
        if let Some(numbering) = self.new_in {
            record.mark_new_in(numbering);
        }
        for task in self.ended_tasks {
            record.facts.push(Fact::TaskEnded(Key::of(&task.id)));
            if let Some(id) = subagent_id(&identity.top, &task.id) {
                let key = Key::of(id.as_str());
                record.facts.push(if task.has_completed {
                    Fact::SubagentEnded(key)
                } else {
                    Fact::SubagentStopped(key)
                });
            }
        }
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
    let mut has_context_tag = false;
    let typed: Vec<&str> = texts
        .iter()
        .map(|text| {
            let text = strip_leading(text.as_ref(), is_context);
            let typed = strip_leading(text, |name| {
                is_context(name) || CONTEXT_TAGS.contains(&name)
            });
            has_context_tag |= typed.len() < text.len();
            typed
        })
        .filter(|text| !text.is_empty())
        .collect();
    let classified = if typed.is_empty() && images.is_empty() {
        UserText::of_kind(Kind::Context, join_lines(texts))
    } else if !is_from_program && let Some((earlier, prompt)) = split_before_prompt(&typed) {
        UserText {
            earlier,
            ..classify_typed(prompt, texts, false).new_in(2)
        }
    } else {
        classify_typed(&typed, texts, is_from_program)
    };
    if has_context_tag {
        classified.new_in(2)
    } else {
        classified
    }
}

/// A prompt may be the last block of a record whose other blocks are messages, or local commands
/// and their output. Returns the entries for those, and the prompt's blocks.
fn split_before_prompt<'a, 't>(typed: &'t [&'t str]) -> Option<(Vec<UserText<'a>>, &'t [&'t str])> {
    if typed.len() < 2 {
        return None;
    }
    let stands_alone = |marked: &UserText| match marked.part.kind {
        Some(Kind::Command) => marked.turn_event.is_none(),
        kind => matches!(kind, Some(Kind::Notification | Kind::Output)),
    };
    let earlier: Vec<_> = typed
        .iter()
        .map_while(|text| parse_markup(text).filter(stands_alone))
        .collect();
    let prompt = &typed[earlier.len()..];
    let is_plain = opening_tag(prompt.first()?.trim_start()).is_none();
    (is_plain && !earlier.is_empty()).then_some((earlier, prompt))
}

/// Makes one entry of `typed`, which is what is left of `texts` without the context before it.
fn classify_typed<'a>(
    typed: &[&str],
    texts: &[impl AsRef<str>],
    is_from_program: bool,
) -> UserText<'a> {
    let text = typed.join("\n");
    if let Some(mut marked) = parse_markup(&text) {
        // A hook that wakes the agent puts its message in a reminder, beside the notification.
        if marked.part.kind == Some(Kind::Notification) {
            for message in wake_messages(&join_lines(texts)) {
                marked.part.content.extend(["\n\n", message]);
                marked = marked.new_in(2);
            }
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
        "task-notification" => Some(parse_notifications(text)),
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
    while starts_with_message(rest.trim_start())
        && let Some(message) = Element::leading(rest)
    {
        let sender = ["teammate_id", "from-name", "source"]
            .into_iter()
            .find_map(|name| message.attribute(name));
        let next = message
            .rest
            .match_indices('<')
            .find(|(at, _)| starts_with_message(&message.rest[*at..]))
            .map_or(message.rest.len(), |(at, _)| at);
        let mut after;
        (after, rest) = message.rest.split_at(next);
        // A message may quote its own closing tag.
        let closing_tag = format!("</{}>", message.name);
        let mut words = message.inner.to_owned();
        if let Some((more, after_closing)) = after.rsplit_once(&closing_tag) {
            words.extend([&closing_tag, more]);
            after = after_closing;
        }
        let words = words.trim();
        messages.push(sender.map_or(words.into(), |sender| format!("{sender}: {words}")));
        messages.push(strip_trailing_reminders(after).trim().into());
    }
    if messages.is_empty() {
        return None;
    }
    messages.push(rest.trim().into());
    messages.retain(|text| !text.is_empty());
    Some(UserText::notification(messages.join("\n\n")).new_in(2))
}

fn starts_with_message(text: &str) -> bool {
    opening_tag(text).is_some_and(|tag| MESSAGE_TAGS.contains(&tag))
}

/// Makes one entry of the reports in one or more task notifications.
fn parse_notifications<'a>(text: &str) -> UserText<'a> {
    // A report may quote the tag, so only one that follows the end of an element begins another.
    let later_starts = text
        .match_indices("<task-notification>")
        .map(|(at, _)| at)
        .filter(|at| {
            let before = text[..*at].trim_end();
            before.ends_with("</task-notification>") || before.ends_with("</system-reminder>")
        });
    let mut start = 0;
    let mut reports = Vec::new();
    let mut ended_tasks = Vec::new();
    for end in later_starts.chain([text.len()]) {
        let notification = &text[start..end];
        let report = join_elements(notification, &["summary", "result", "event"], "\n\n");
        reports.push(report.unwrap_or_else(|| notification.into()));
        ended_tasks.extend(ended_task(notification));
        start = end;
    }
    UserText {
        ended_tasks,
        new_in: (reports.len() > 1).then_some(2),
        ..UserText::notification(reports.join("\n\n"))
    }
}

fn ended_task(notification: &str) -> Option<EndedTask> {
    // The task's own words come later, and could quote these tags.
    let head = notification.split("<summary>").next()?;
    let status = element_text(head, "status")?.trim();
    let id = element_text(head, "task-id")?.trim();
    (!matches!(status, "running" | "pending")).then(|| EndedTask {
        id: id.into(),
        has_completed: status == "completed",
    })
}

fn wake_messages(text: &str) -> impl Iterator<Item = &str> {
    text.split("</task-notification>")
        .skip(1)
        .filter_map(Element::leading)
        .filter(|element| element.name == REMINDER_TAG)
        .map(|reminder| reminder.inner.trim())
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
