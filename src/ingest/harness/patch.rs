//! The `*** Begin Patch` format of OpenAI's models, which several harnesses take.

use serde_json::{Value, json};

const HEADERS: [&str; 3] = ["*** Update File: ", "*** Add File: ", "*** Delete File: "];

fn path_in(line: &str) -> Option<&str> {
    HEADERS
        .iter()
        .find_map(|header| line.strip_prefix(header))
        .map(str::trim)
}

pub(super) fn paths(patch: &str) -> impl Iterator<Item = &str> {
    patch.lines().filter_map(path_in)
}

/// As an editing call's input: each file's path, and its lines.
pub(super) fn as_input(patch: &str) -> Value {
    let mut edits: Vec<(&str, String)> = Vec::new();
    for line in patch
        .lines()
        .filter(|line| line.trim_end() != "*** End Patch")
    {
        match (path_in(line), edits.last_mut()) {
            (Some(path), _) if line.starts_with(HEADERS[2]) => {
                edits.push((path, format!("{line}\n")))
            }
            (Some(path), _) => edits.push((path, String::new())),
            (None, Some((_, lines))) => lines.extend([line, "\n"]),
            (None, None) => {}
        }
    }
    if edits.is_empty() {
        return json!({"patch": patch});
    }
    json!({"edits": edits.iter().map(|(path, patch)| json!({"path": path, "patch": patch})).collect::<Vec<_>>()})
}
