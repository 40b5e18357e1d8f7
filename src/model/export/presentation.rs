//! What the two documents for people, Markdown and HTML, share.

use super::pairing::Item;
use crate::model::{EntryType, Kind, Summary, Tool, one_line, text::sanitize};

/// Longer prose is shown as it is, since the tree of its Markdown can be fifty times its size.
const LONGEST_PROSE: usize = 1 << 20;

pub(super) fn title(summary: &Summary) -> String {
    one_line(
        &sanitize(summary.title.as_ref().unwrap_or(&summary.id)),
        200,
    )
}

pub(super) fn facts(summary: &Summary) -> Vec<String> {
    let tokens = summary
        .usage
        .input
        .saturating_add(summary.usage.output)
        .saturating_add(summary.usage.cache_read)
        .saturating_add(summary.usage.cache_write);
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
        .map(|fact| one_line(&sanitize(&fact), 200))
        .collect()
}

/// How an item is shown.
pub(super) enum Shown {
    /// By its speaker.
    Prose(&'static str),
    AuditDetails,
    /// Under this label.
    Folded(&'static str),
    Call,
}

impl Item {
    pub(super) fn shown(&self) -> Shown {
        let is_long = self.entry.content.len() > LONGEST_PROSE;
        match self.shown_by_type() {
            Shown::Prose(speaker) if is_long => Shown::Folded(speaker),
            Shown::AuditDetails if is_long => Shown::Folded("Note"),
            shown => shown,
        }
    }

    fn shown_by_type(&self) -> Shown {
        match (
            self.entry.known_type(),
            self.entry.known_kind(),
            self.entry.sidechain,
        ) {
            (EntryType::User, _, false) => Shown::Prose("User"),
            (EntryType::User, _, true) => Shown::Prose("To a subagent"),
            (EntryType::Agent, _, false) => Shown::Prose("Agent"),
            (EntryType::Agent, _, true) => Shown::Prose("Subagent"),
            (EntryType::ToolCall, ..) => Shown::Call,
            (EntryType::Thinking, ..) => Shown::Folded("Thinking"),
            (_, Some(Kind::Context), _) => Shown::Folded("Context"),
            (_, Some(Kind::Summary), _) => Shown::Folded("Summary"),
            (_, Some(Kind::Damaged), _) => Shown::Folded("Damaged record"),
            (_, Some(Kind::Notification), _) => Shown::Folded("Notification"),
            (_, None | Some(Kind::Output), _) if self.entry.error => {
                Shown::Folded("Output of a failed call")
            }
            (_, None | Some(Kind::Output), _) => Shown::Folded("Output"),
            _ => Shown::AuditDetails,
        }
    }

    pub(super) fn failed(&self) -> bool {
        self.result.as_ref().is_some_and(|result| result.error)
    }

    /// A call's input and output, each with its language. An input that the call's line says in full is left out.
    pub(super) fn blocks(&self) -> Vec<(&'static str, String)> {
        let input = self.entry.tool.as_ref().and_then(Tool::input_tree);
        let is_said = |input: &serde_json::Value| {
            let values = || {
                input
                    .as_object()
                    .into_iter()
                    .flat_map(|fields| fields.values())
            };
            values().count() == 1
                && values().all(|value| {
                    value
                        .as_str()
                        .is_some_and(|text| text.len() < 100 && self.entry.content.ends_with(text))
                })
        };
        let input = input
            .filter(|input| !is_said(input))
            .map(|input| ("json", sanitize(&format!("{input:#}"))));
        let output = self
            .result
            .iter()
            .map(|result| ("text", sanitize(&result.content)))
            .filter(|(_, text)| !text.is_empty());
        input.into_iter().chain(output).collect()
    }

    pub(super) fn remarks(&self) -> Vec<String> {
        let both = || [&self.entry].into_iter().chain(&self.result);
        let remarks = [
            self.entry
                .rewind
                .map(|n| format!("Rewound: what followed entry {n} was abandoned")),
            self.entry
                .subagent
                .as_ref()
                .map(|id| format!("Subagent {id}")),
            both()
                .find_map(|entry| entry.cut)
                .map(|bytes| format!("Shortened from {bytes} bytes")),
            both()
                .map(|entry| entry.images)
                .find(|images| *images > 0)
                .map(|images| format!("Images: {images}")),
        ];
        remarks.into_iter().flatten().collect()
    }
}

pub(super) fn escaped(text: &str) -> String {
    let mut html = String::new();
    pulldown_cmark_escape::escape_html(&mut html, text).expect("text is written to memory");
    html
}
