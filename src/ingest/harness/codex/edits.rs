//! Reads the `changes` in which Codex CLI says what a patch did to each file.

use std::collections::BTreeMap;

use serde_json::Value;

use super::schema::{Change, Payload};
use crate::{
    ingest::harness::{
        Fact, Record, RecordedEdits,
        json::{Field, Shape},
    },
    model::{Edit, EditAction},
};

pub(super) fn recorded_edits(changes: Field<'_>) -> RecordedEdits<'_> {
    RecordedEdits::new(move || {
        let by_path: BTreeMap<String, Shape<Change>> = changes.parse().unwrap_or_default();
        let edits = by_path
            .into_iter()
            .flat_map(|(path, change)| edits_of(path, &change.into_object()));
        edits.collect()
    })
}

fn edits_of(path: String, change: &Change) -> Vec<Edit> {
    match &*change.r#type.str_or_empty() {
        "add" => vec![Edit::creation(path, &change.content.str_or_empty())],
        "delete" => vec![Edit::deletion(path, change.content.as_str().as_deref())],
        "update" => update(
            path,
            &change.unified_diff.str_or_empty(),
            change.move_path.as_str().as_deref(),
        ),
        _ => Vec::new(),
    }
}

pub(super) fn update(path: String, diff: &str, moved_to: Option<&str>) -> Vec<Edit> {
    // The diff of a file that was moved ends with a note, which is not part of a hunk.
    let hunks = diff
        .rsplit_once("\n\nMoved to: ")
        .map_or(diff, |(hunks, _)| hunks);
    let mut edit = Edit::new(path, EditAction::Update);
    edit.push_hunks(hunks);
    edit.moved_to(moved_to)
}

/// In the older dialect the changes are in an event, which comes just before the call's result.
pub(super) fn add_patch_end<'a>(record: &mut Record<'a>, event: &Payload<'a>) {
    record.edits = Some(recorded_edits(event.changes));
    let paths = changed_paths(&event.changes.to_value().unwrap_or_default());
    record.facts.push(Fact::Edited {
        call: event.call_id.str_or_empty().into(),
        paths: paths.into(),
    });
}

/// Lists the files in `changes`, and those that they were moved to.
pub(super) fn changed_paths(changes: &Value) -> Vec<String> {
    let files = changes.as_object().into_iter().flatten();
    let paths = files.flat_map(|(path, change)| [Some(&**path), change["move_path"].as_str()]);
    paths.flatten().map(Into::into).collect()
}
