//! Tells what a person typed from what Codex CLI, an editor or another agent sent in their name.

use serde_json::Value;

use super::{
    header,
    schema::{Block, Goal, Payload, SubagentReport},
};
use crate::{
    ingest::harness::{
        Condition, Detail, Fact, Identity, Key, Part, Record, TurnEvent,
        json::{Field, Shape, parse_object},
        markup::{Element, element_text},
        record::EncodedImage,
        text::{first_bytes, is_nonzero_after},
    },
    model::{EntryType, Kind},
};

/// A user message that starts with one of these is context that Codex sent in the user's name.
const CONTEXT_PREFIXES: [&str; 3] = [
    "<environment_context>",
    "<user_instructions>",
    "# AGENTS.md instructions",
];
/// These open the context of each turn that pursues a goal.
const GOAL_CONTEXT_PREFIXES: [&str; 2] = ["<codex_internal_context", "<goal_context>"];
/// An editor puts one of these first, and the prompt after one of `REQUEST_HEADINGS`.
const EDITOR_HEADINGS: [&str; 2] = [
    "# Context from my IDE setup:",
    "# Files mentioned by the user:",
];
const REQUEST_HEADINGS: [&str; 2] = ["## My request for Codex:", "## My request:"];
/// How many bytes at the start of a message from another agent are searched for its type.
const AGENT_HEADER_BYTES: usize = 40;

/// Joins the blocks' texts, or returns `None` if no block has any.
pub(super) fn join_texts(blocks: &[Block], detail: Detail) -> Option<String> {
    let texts: Vec<_> = blocks
        .iter()
        .filter(|block| block.text.has_text())
        .map(|block| block.text.content_for(detail))
        .collect();
    (!texts.is_empty()).then(|| texts.join("\n"))
}

/// Adds a message that Codex shows as the user's. `text` must be decoded even for an outline.
pub(super) fn add_user_message<'a>(
    record: &mut Record<'a>,
    text: String,
    images: Vec<EncodedImage<'a>>,
    identity: &Identity,
) {
    if identity.is_automatic {
        record.add_entry(Kind::Notification, text);
        record.add_turn_event(TurnEvent::Began);
        return;
    }
    let start = text.trim_start();
    let is_context = |prefixes: &[&str]| prefixes.iter().any(|prefix| start.starts_with(prefix));
    // The oldest versions write their context as a user's message too.
    if is_context(&CONTEXT_PREFIXES) || is_context(&GOAL_CONTEXT_PREFIXES) {
        record.mark_new_in(2);
        return;
    }
    let request = is_context(&EDITOR_HEADINGS).then(|| find_request(&text));
    match request.flatten() {
        Some((context_end, prompt_start)) => {
            record.mark_new_in(2);
            record.add_entry(Kind::Context, text[..context_end].trim());
            record.add_prompt(text[prompt_start..].trim().into(), images);
        }
        None => record.add_prompt(text, images),
    }
}

/// Returns where an editor's heading for the prompt starts and ends. That is the last line with
/// nothing but such a heading, or else the first line that starts with one.
fn find_request(text: &str) -> Option<(usize, usize)> {
    let headings = || {
        REQUEST_HEADINGS
            .iter()
            .flat_map(|heading| text.match_indices(heading))
            .filter(|(start, _)| text[..*start].ends_with('\n'))
            .map(|(start, heading)| (start, start + heading.len()))
    };
    let ends_line = |end: usize| {
        text[end..]
            .lines()
            .next()
            .is_none_or(|rest| rest.trim().is_empty())
    };
    headings()
        .filter(|(_, end)| ends_line(*end))
        .max()
        .or_else(|| headings().min())
}

/// Adds the objective of a goal, which is repeated each time that the goal's status changes.
pub(super) fn add_goal(record: &mut Record, event: &Payload) {
    let goal = event
        .goal
        .parse::<Shape<Goal>>()
        .unwrap_or_default()
        .into_object();
    let Some(objective) = goal.objective.non_empty_string() else {
        return;
    };
    record.lineage = Some(header::goal_lineage(&goal));
    let id = format!("{} {objective}", goal.created_at.json_or_empty());
    // A goal that first appears during a turn was set by the model.
    let part = if event.goal_turn_id.has_text() {
        Part::of_kind(Kind::Notice, format!("Goal: {objective}"))
    } else {
        record.add_turn_event(TurnEvent::Began);
        Part::new(EntryType::User, objective)
    };
    record.mark_new_in(2);
    record.parts.push(part.deduplicated("goal", &id));
}

/// Adds the messages of the stop hooks that sent the agent back to work, from a `HookPrompt` item.
pub(super) fn add_hook_item(record: &mut Record, fragments: Field) {
    for fragment in fragments
        .parse::<Shape<Block>>()
        .unwrap_or_default()
        .into_items()
    {
        add_hook_message(record, &fragment.text.str_or_empty(), ["item", "message"]);
    }
}

/// The newer dialect writes a hook's message in two forms. `forms` names this one, then the other.
fn add_hook_message(record: &mut Record, text: &str, forms: [&str; 2]) {
    let [own, twin] = forms.map(|form| Key::of(format!("{form} {}", text.trim())));
    record.mark_new_in(2);
    record.parts.push(
        Part::of_kind(Kind::Notification, text).only(Condition::UnlessTwinSeen { own, twin }),
    );
    record.add_turn_event(TurnEvent::Continued);
}

fn unescape_xml(text: &str) -> String {
    // `&amp;` comes last, so that an escaped entity is not unescaped twice.
    [
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&quot;", "\""),
        ("&apos;", "'"),
        ("&amp;", "&"),
    ]
    .into_iter()
    .fold(text.into(), |text, (entity, character)| {
        text.replace(entity, character)
    })
}

/// Adds a message that Codex sent in the user's name. Real prompts are skipped, because they are
/// taken from the events.
pub(super) fn add_injected_message(record: &mut Record, blocks: &[Block], detail: Detail) {
    let Some(first) = blocks.first() else {
        return;
    };
    let starts_with_any =
        |prefixes: &[&str]| prefixes.iter().any(|prefix| first.text.starts_with(prefix));
    let is_goal_context = starts_with_any(&GOAL_CONTEXT_PREFIXES);
    if is_goal_context {
        record.mark_new_in(2);
    }
    if is_goal_context || starts_with_any(&CONTEXT_PREFIXES) {
        record.add_entry(
            Kind::Context,
            join_texts(blocks, detail).unwrap_or_default(),
        );
    } else if first.text.starts_with("<user_shell_command>") {
        add_user_command(record, &first.text.str_or_empty());
    } else if first.text.starts_with("<subagent_notification>") {
        for block in blocks {
            if let Some(report) = element_text(&block.text.str_or_empty(), "subagent_notification")
            {
                add_subagent_report(record, report.trim());
            }
        }
    } else if first.text.starts_with("<hook_prompt") {
        for block in blocks {
            if let Some(prompt) = Element::leading(&block.text.str_or_empty()) {
                add_hook_message(record, &unescape_xml(prompt.inner), ["message", "item"]);
            }
        }
    }
}

/// Adds the news that a subagent has stopped. It starts no turn, and waits for the next one.
fn add_subagent_report(record: &mut Record, json: &str) {
    record.mark_new_in(2);
    let report: SubagentReport = parse_object(json).unwrap_or_default();
    let agent = report.agent_path.as_str().or(report.agent_id.as_str());
    let (Some(agent), Some(status)) = (agent, report.status.to_value()) else {
        return record.add_entry(Kind::Notification, json);
    };
    // The status is a word, or an object that maps that word to the subagent's last message.
    let (status, message) = match &status {
        Value::Object(fields) => fields
            .iter()
            .next()
            .map_or(("", None), |(status, message)| {
                (status.as_str(), message.as_str())
            }),
        other => (other.as_str().unwrap_or_default(), None),
    };
    if matches!(status, "shutdown" | "interrupted" | "not_found") {
        record.facts.push(Fact::SubagentStopped(Key::of(&agent)));
    }
    let text = match message {
        Some(message) => format!("Subagent {agent} {status}: {message}"),
        None => format!("Subagent {agent} {status}"),
    };
    record.add_entry(Kind::Notification, text);
}

/// Adds a shell command that the user ran, from text with a `<command>` and a `<result>` element.
fn add_user_command(record: &mut Record, text: &str) {
    let (command, result) = text.split_once("\n</command>").unwrap_or((text, ""));
    let command = command
        .split_once("<command>\n")
        .map_or(command, |(_, command)| command);
    record.add_entry(Kind::Command, format!("! {command}"));

    let (header, output) = result.split_once("Output:\n").unwrap_or((result, ""));
    let output = output
        .rsplit_once("</result>")
        .map_or(output, |(output, _)| output);
    let failed = is_nonzero_after(header, "Exit code:") == Some(true);
    record.add_shell_output(output.trim_end(), failed);
}

/// A message that gives this agent a task is its prompt. Any other message is a notification.
pub(super) fn add_message_from_agent(record: &mut Record, text: String) {
    if first_bytes(&text, AGENT_HEADER_BYTES).contains("NEW_TASK")
        && let Some((_, task)) = text.split_once("Payload:\n")
    {
        record.add_prompt(task.into(), Vec::new());
    } else {
        record.add_entry(Kind::Notification, text);
    }
}

/// `encrypted_content` may hold plain text. Real ciphertext is a Fernet token, which starts
/// `gAAAA`.
pub(super) fn readable_text(block: &Block) -> String {
    match block.encrypted_content.non_empty_string() {
        Some(content) if content.starts_with("gAAAA") => "[encrypted]".into(),
        Some(content) => content,
        None => block.text.str_or_empty().into(),
    }
}
