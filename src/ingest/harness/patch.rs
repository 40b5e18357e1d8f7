//! Reads the `*** Begin Patch` format, in which OpenAI's models edit files in several harnesses.

use serde_json::{Value, json};

use crate::model::{Edit, EditAction};

const DELETE_HEADER: &str = "*** Delete File: ";
const MOVE_HEADER: &str = "*** Move to: ";
/// Each file's section of a patch opens with one of these, followed by the file's path.
const FILE_HEADERS: [&str; 3] = ["*** Update File: ", "*** Add File: ", DELETE_HEADER];

fn path_in_header(line: &str) -> Option<&str> {
    FILE_HEADERS
        .iter()
        .find_map(|header| line.strip_prefix(header))
        .map(str::trim)
}

/// Lists the paths of the files that a patch changes.
pub(super) fn paths(patch: &str) -> impl Iterator<Item = &str> {
    patch.lines().filter_map(path_in_header)
}

/// Converts a patch to the input of an editing call: each file's path, and its lines of the patch.
pub(super) fn to_tool_input(patch: &str) -> Value {
    let mut sections: Vec<(&str, String)> = Vec::new();
    for line in patch.lines() {
        if line.trim_end() == "*** End Patch" {
            continue;
        }
        if let Some(path) = path_in_header(line) {
            // A deletion has no lines of its own, so its header is kept to show what happened.
            let lines = if line.starts_with(DELETE_HEADER) {
                format!("{line}\n")
            } else {
                String::new()
            };
            sections.push((path, lines));
        } else if let Some((_, lines)) = sections.last_mut() {
            lines.extend([line, "\n"]);
        }
    }
    if sections.is_empty() {
        return json!({"patch": patch});
    }
    let edits: Vec<Value> = sections
        .iter()
        .map(|(path, lines)| json!({"path": path, "patch": lines}))
        .collect();
    json!({"edits": edits})
}

/// Lists the paths of [`paths`], and those that files are moved to.
pub(super) fn touched_paths(patch: &str) -> Vec<String> {
    let moved_to = patch
        .lines()
        .filter_map(|line| Some(line.strip_prefix(MOVE_HEADER)?.trim()));
    paths(patch).chain(moved_to).map(Into::into).collect()
}

/// Returns the edits of one file's lines in [`to_tool_input`], which may also be a unified diff.
pub(super) fn edits_in_section(path: &str, section: &str) -> Vec<Edit> {
    if section.starts_with(DELETE_HEADER) {
        return vec![Edit::deletion(path, None)];
    }
    // The section of a new file has no header, and only added lines.
    let added = section
        .lines()
        .map(|line| line.strip_prefix('+').map(|text| format!("{text}\n")));
    if let Some(content) = added.collect::<Option<String>>() {
        return vec![Edit::creation(path, &content)];
    }
    let (moved_to, lines) = match section.strip_prefix(MOVE_HEADER) {
        Some(rest) => rest
            .split_once('\n')
            .map_or((Some(rest), ""), |(to, lines)| (Some(to), lines)),
        None => (None, section),
    };
    let mut edit = Edit::new(path, EditAction::Update);
    // The first hunk's header is optional.
    if !lines.is_empty() && !lines.starts_with("@@") {
        edit.push_diff_line("@@");
    }
    lines.lines().for_each(|line| edit.push_diff_line(line));
    edit.moved_to(moved_to.map(str::trim))
}
