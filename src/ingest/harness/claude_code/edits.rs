//! Reads what Claude Code's `toolUseResult` says that a call changed.

use super::schema::{Hunk, ToolUseResult};
use crate::{
    ingest::harness::{RecordedEdits, json::Shape},
    model::{Edit, EditAction},
};

pub(super) fn recorded_edits(result: ToolUseResult<'_>) -> Option<RecordedEdits<'_>> {
    let is_edit = result.file_path.has_text() && result.structured_patch.json().is_some();
    is_edit.then(|| RecordedEdits::new(move || Vec::from_iter(edit_of(&result))))
}

fn edit_of(result: &ToolUseResult) -> Option<Edit> {
    let path = result.file_path.str_or_empty();
    if result.r#type.str_or_empty() == "create" {
        return Some(Edit::creation(path, &result.content.as_str()?));
    }
    let hunks = result.structured_patch.parse::<Shape<Hunk>>()?.into_items();
    if hunks.is_empty() {
        let (old, new) = result.original_file.as_str().zip(result.content.as_str())?;
        return Some(Edit::between_files(path, &old, &new));
    }
    let mut edit = Edit::new(path, EditAction::Update);
    for hunk in hunks {
        let [old_start, old_lines, new_start, new_lines] = [
            hunk.old_start,
            hunk.old_lines,
            hunk.new_start,
            hunk.new_lines,
        ]
        .map(|field| field.u64_or_zero());
        edit.push_diff_line(&format!(
            "@@ -{old_start},{old_lines} +{new_start},{new_lines} @@"
        ));
        for line in hunk.lines.parse::<Vec<String>>()? {
            line.lines().for_each(|line| edit.push_diff_line(line));
        }
    }
    Some(edit)
}
