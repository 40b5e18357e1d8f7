//! Decides what the Markdown and HTML exports show of a transcript, so that the two agree.

use serde_json::Value;

use super::pairing::Item;
use crate::model::{
    Edit, EditAction, EntryType, Kind, Summary, Tool, ToolKind, one_line, text::sanitize,
};

/// Longer prose is shown verbatim, because parsing Markdown can take fifty times the size of the
/// text in memory.
const MAX_PROSE_BYTES: usize = 1 << 20;
/// The title and each fact under it are cut to this length.
const MAX_HEADER_CHARACTERS: usize = 200;
/// An argument of this size or more is shown in a block, even if the call's line also has it.
const LONG_ARGUMENT_BYTES: usize = 100;

pub(super) fn title(summary: &Summary) -> String {
    one_line(
        &sanitize(summary.title.as_ref().unwrap_or(&summary.id)),
        MAX_HEADER_CHARACTERS,
    )
}

/// Returns the facts that are listed under the title.
pub(super) fn facts(summary: &Summary) -> Vec<String> {
    let tokens = summary.usage.total();
    let facts = [
        Some(summary.runtime.clone()),
        summary.model.clone(),
        summary.cwd.clone(),
        summary.branch.clone(),
        summary
            .started
            .map(|time| time.timestamp().strftime("%Y-%m-%d %H:%M UTC").to_string()),
        Some(format!("{tokens} tokens")),
        Some(format!("session {}", summary.id)),
    ];
    facts
        .into_iter()
        .flatten()
        .map(|fact| one_line(&sanitize(&fact), MAX_HEADER_CHARACTERS))
        .collect()
}

/// How an item is shown.
pub(super) enum Layout {
    /// Text that a person or an agent wrote, under the name of this speaker.
    Prose(&'static str),
    /// A short message from the harness, with no heading.
    Note,
    /// Verbatim text in a collapsed section with this label.
    Folded(&'static str),
    /// A tool call's line, with its input and output in a collapsed section.
    Call,
}

/// Text that is shown verbatim under a tool call.
pub(super) struct CodeBlock {
    /// One line to show above the text.
    pub caption: Option<String>,
    pub language: &'static str,
    pub text: String,
}

pub(super) const DIFF: &str = "diff";

impl CodeBlock {
    fn new(language: &'static str, text: &str) -> Self {
        Self {
            caption: None,
            language,
            text: sanitize(text),
        }
    }

    fn of_edit(edit: &Edit) -> Self {
        let action = match edit.action.as_ref().and_then(|action| action.known()) {
            Some(EditAction::Create) => " (created)",
            Some(EditAction::Delete) => " (deleted)",
            Some(EditAction::Update) => "",
            None => " (written whole)",
        };
        let mut caption = format!("{}{action} +{}", edit.path, edit.added);
        if let Some(removed) = edit.removed {
            caption += &format!(" −{removed}");
        }
        if let Some(bytes) = edit.cut {
            caption += &format!(", shortened from {bytes} bytes");
        }
        Self {
            caption: Some(one_line(&sanitize(&caption), usize::MAX)),
            ..Self::new(DIFF, &edit.patch)
        }
    }
}

impl Item {
    pub(super) fn layout(&self) -> Layout {
        let is_long = self.entry.content.len() > MAX_PROSE_BYTES;
        match self.layout_by_type() {
            Layout::Prose(speaker) if is_long => Layout::Folded(speaker),
            Layout::Note if is_long => Layout::Folded("Note"),
            layout => layout,
        }
    }

    fn layout_by_type(&self) -> Layout {
        match (
            self.entry.known_type(),
            self.entry.known_kind(),
            self.entry.sidechain,
        ) {
            (EntryType::User, _, false) => Layout::Prose("User"),
            (EntryType::User, _, true) => Layout::Prose("To a subagent"),
            (EntryType::Agent, _, false) => Layout::Prose("Agent"),
            (EntryType::Agent, _, true) => Layout::Prose("Subagent"),
            (EntryType::ToolCall, ..) => Layout::Call,
            (EntryType::Thinking, ..) => Layout::Folded("Thinking"),
            (_, Some(Kind::Context), _) => Layout::Folded("Context"),
            (_, Some(Kind::Summary), _) => Layout::Folded("Summary"),
            (_, Some(Kind::Damaged), _) => Layout::Folded("Damaged record"),
            (_, Some(Kind::Notification), _) => Layout::Folded("Notification"),
            (_, None | Some(Kind::Output), _) if self.entry.error => {
                Layout::Folded("Output of a failed call")
            }
            (_, None | Some(Kind::Output), _) => Layout::Folded("Output"),
            _ => Layout::Note,
        }
    }

    /// Returns whether this is a call whose result is an error.
    pub(super) fn failed(&self) -> bool {
        self.result.as_ref().is_some_and(|result| result.error)
    }

    /// Returns a call's edits or input, and then its output.
    pub(super) fn call_blocks(&self) -> Vec<CodeBlock> {
        let recorded = self.result.as_ref().map(|result| &result.edits);
        let recorded = recorded.filter(|edits| !edits.is_empty());
        let edits = recorded.unwrap_or(&self.entry.edits);
        let mut blocks: Vec<_> = edits.iter().map(CodeBlock::of_edit).collect();
        // The input is shown too wherever the patches may not say all that it does.
        let is_partial =
            |edit: &Edit| edit.cut.is_some() || (edit.patch.is_empty() && edit.removed.is_none());
        let has_switch = || {
            let input = self
                .entry
                .tool
                .as_ref()
                .and_then(Tool::parse_input)
                .unwrap_or_default();
            input
                .as_object()
                .is_some_and(|arguments| arguments.values().any(|value| value == true))
        };
        if edits.is_empty() || edits.iter().any(is_partial) || (recorded.is_none() && has_switch())
        {
            blocks.extend(self.input_blocks());
        }
        let output = self
            .result
            .iter()
            .map(|result| CodeBlock::new("text", &result.content));
        blocks.extend(output.filter(|block| !block.text.is_empty()));
        blocks
    }

    /// An input that the call's line already shows is left out.
    fn input_blocks(&self) -> Vec<CodeBlock> {
        let Some(mut input) = self.entry.tool.as_ref().and_then(Tool::parse_input) else {
            return Vec::new();
        };
        let mut blocks = Vec::new();
        if self.entry.calls(ToolKind::Execute)
            && let Some(command) = take_command(&mut input)
        {
            blocks.push(command);
            if input.as_object().is_none_or(|others| others.is_empty()) {
                return blocks;
            }
        }
        if !line_shows_input(&self.entry.content, &input) {
            blocks.push(CodeBlock::new("json", &format!("{input:#}")));
        }
        blocks
    }

    /// Returns the facts about the item that its text does not show.
    pub(super) fn notes(&self) -> Vec<String> {
        let entries = || [&self.entry].into_iter().chain(&self.result);
        let mut notes = Vec::new();
        if let Some(n) = self.entry.rewind {
            notes.push(format!("Rewound: what followed entry {n} was abandoned"));
        }
        if let Some(id) = &self.entry.subagent {
            notes.push(format!("Subagent {id}"));
        }
        if let Some(name) = &self.entry.agent {
            notes.push(format!("In the subagent {}", sanitize(name)));
        }
        if let Some(bytes) = entries().find_map(|entry| entry.cut) {
            notes.push(format!("Shortened from {bytes} bytes"));
        }
        if let Some(entry) = entries().find(|entry| entry.images > 0) {
            notes.push(format!("Images: {}", entry.images));
        }
        notes
    }
}

/// Removes a command and its description from a call's input. An input that is all text is a script.
fn take_command(input: &mut Value) -> Option<CodeBlock> {
    if let Value::String(script) = input {
        return Some(CodeBlock::new("text", script));
    }
    let arguments = input.as_object_mut()?;
    let mut take_text = |name: &str| {
        let text = arguments.get(name)?.as_str()?.to_owned();
        arguments.shift_remove(name);
        Some(text)
    };
    let command = take_text("command").or_else(|| take_text("cmd"))?;
    Some(CodeBlock {
        caption: take_text("description").map(|text| one_line(&sanitize(&text), usize::MAX)),
        ..CodeBlock::new("sh", &command)
    })
}

/// Returns whether the input is a single short string argument that the call's line ends with.
fn line_shows_input(line: &str, input: &Value) -> bool {
    let Some(arguments) = input.as_object() else {
        return false;
    };
    let first = arguments.values().next().and_then(Value::as_str);
    arguments.len() == 1
        && first.is_some_and(|text| text.len() < LONG_ARGUMENT_BYTES && line.ends_with(text))
}

pub(super) fn escape_html(text: &str) -> String {
    let mut html = String::new();
    pulldown_cmark_escape::escape_html(&mut html, text).expect("text is written to memory");
    html
}
