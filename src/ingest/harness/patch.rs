//! Reads the `*** Begin Patch` format, in which OpenAI's models edit files in several harnesses.

use serde_json::{Value, json};

const DELETE_HEADER: &str = "*** Delete File: ";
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
