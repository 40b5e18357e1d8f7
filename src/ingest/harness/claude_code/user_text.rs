//! Tells what a person typed from what Claude Code wrote in their name.

use crate::{
    ingest::harness::{Part, TurnEvent},
    model::{EntryType, Kind},
};

/// The entry for a `user` record's text, and what it does to the turn.
pub(super) fn read<'a>(
    blocks: &[impl AsRef<str>],
    has_images: bool,
) -> (Part<'a>, Option<TurnEvent>) {
    let own: Vec<&str> = blocks
        .iter()
        .map(|block| without_wrappers(block.as_ref()))
        .filter(|text| !text.is_empty())
        .collect();
    if own.is_empty() && !has_images {
        return (Part::of_kind(Kind::Context, joined(blocks)), None);
    }
    let text = own.join("\n");
    marked_up(&text).unwrap_or_else(|| (Part::new(EntryType::User, text), Some(TurnEvent::Began)))
}

pub(super) fn joined(blocks: &[impl AsRef<str>]) -> String {
    blocks
        .iter()
        .map(AsRef::as_ref)
        .collect::<Vec<_>>()
        .join("\n")
}

/// Text that the harness marked as a command, its output, a notification or an interrupt.
pub(super) fn marked_up<'a>(text: &str) -> Option<(Part<'a>, Option<TurnEvent>)> {
    let text = text.trim_start();
    if let Some(interrupt) = text.strip_prefix("[Request interrupted by user")
        && interrupt.trim_end().ends_with(']')
    {
        return Some((Part::of_kind(Kind::Interrupt, text), Some(TurnEvent::Ended)));
    }
    let elements = |names: &[&str], separator: &str| {
        let found: Vec<&str> = names
            .iter()
            .filter_map(|name| element(text, name))
            .collect();
        let filled: Vec<&str> = found
            .iter()
            .map(|inner| inner.trim_end())
            .filter(|inner| !inner.is_empty())
            .collect();
        (!found.is_empty()).then(|| filled.join(separator))
    };
    Some(match opening_tag(text)? {
        "command-name" | "command-message" => (
            Part::of_kind(
                Kind::Command,
                elements(&["command-name", "command-args"], " ")?,
            ),
            None,
        ),
        "bash-input" => (
            Part::of_kind(
                Kind::Command,
                format!("! {}", element(text, "bash-input")?.trim()),
            ),
            None,
        ),
        "local-command-stdout" | "local-command-stderr" | "bash-stdout" | "bash-stderr" => {
            let streams = [
                "local-command-stdout",
                "local-command-stderr",
                "bash-stdout",
                "bash-stderr",
            ];
            (Part::of_kind(Kind::Output, elements(&streams, "\n")?), None)
        }
        "task-notification" => {
            let report =
                elements(&["summary", "result", "event"], "\n\n").unwrap_or_else(|| text.into());
            (
                Part::of_kind(Kind::Notification, report),
                Some(TurnEvent::WentOn),
            )
        }
        _ => return None,
    })
}

fn opening_tag(text: &str) -> Option<&str> {
    let rest = text.strip_prefix('<')?;
    let (name, after) =
        rest.split_at(rest.find(|c: char| !c.is_ascii_lowercase() && c != '-' && c != '_')?);
    after.starts_with('>').then_some(name)
}

/// Up to the last closing tag, since output may quote one.
fn element<'t>(text: &'t str, name: &str) -> Option<&'t str> {
    Some(
        text.split_once(&format!("<{name}>"))?
            .1
            .rsplit_once(&format!("</{name}>"))?
            .0,
    )
}

/// Drops the context that an editor or the harness put before a prompt.
fn without_wrappers(mut text: &str) -> &str {
    while let Some(name) = opening_tag(text.trim_start())
        .filter(|name| name.starts_with("ide_") || *name == "system-reminder")
        && let Some((_, rest)) = text.split_once(&format!("</{name}>"))
    {
        text = rest.trim_start();
    }
    text
}
