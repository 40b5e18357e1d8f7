//! Reads the edits that a call asks for. The harnesses' editing tools differ only in the names of
//! their arguments.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde_json::Value;

use crate::{
    ingest::harness::patch,
    model::{Edit, EditAction, Entry, ToolKind},
};

const PATH_KEYS: [&str; 5] = ["file_path", "notebook_path", "path", "filePath", "filepath"];
/// The names of the old text and of the new text.
const REPLACEMENT_KEYS: [[&str; 2]; 6] = [
    ["old_string", "new_string"],
    ["old_str", "new_str"],
    ["oldText", "newText"],
    ["oldString", "newString"],
    ["old_text", "new_text"],
    ["before", "after"],
];

/// Returns the edits of a call of an editing tool, one for each file. Other entries have none.
pub(crate) fn asked_edits(call: &Entry) -> Vec<Edit> {
    let tool = call.tool.as_ref().filter(|_| call.calls(ToolKind::Edit));
    let input = tool.and_then(|tool| tool.parse_input());
    input.as_ref().map_or_else(Vec::new, edits_in_input)
}

/// Returns the edits that an editing tool would make with this input.
pub(in crate::ingest::harness) fn edits_in_input(input: &Value) -> Vec<Edit> {
    let list = input["edits"].as_array().or(input["content"].as_array());
    let Some(items) = list.filter(|items| !items.is_empty()) else {
        return path_in(input).map_or_else(Vec::new, |path| edits_in(path, input, Edit::overwrite));
    };
    let mut edits: Vec<Edit> = Vec::new();
    for item in items {
        let Some(path) = path_in(item).or(path_in(input)) else {
            continue;
        };
        // In a list, only a file that is new is given whole.
        for edit in edits_in(path, item, Edit::creation) {
            match edits.last_mut().filter(|last| last.path == edit.path) {
                Some(last) => last.append(edit),
                None => edits.push(edit),
            }
        }
    }
    edits
}

fn path_in(arguments: &Value) -> Option<&str> {
    PATH_KEYS.iter().find_map(|key| arguments[key].as_str())
}

fn edits_in<'a>(
    path: &'a str,
    arguments: &Value,
    write_whole: fn(&'a str, &str) -> Edit,
) -> Vec<Edit> {
    let text = |key: &str| arguments[key].as_str();
    let replacement = REPLACEMENT_KEYS
        .iter()
        .find_map(|[old, new]| text(old).zip(text(new)));
    let edit = if let Some(section) = text("patch") {
        return patch::edits_in_section(path, section);
    } else if let Some((old, new)) = replacement {
        match old {
            "" => Edit::creation(path, new),
            _ => Edit::replacement(path, old, new),
        }
    } else if let Some(content) = text("content") {
        write_whole(path, content)
    } else if let Some(lines) = text("new_text").or(text("new_str"))
        && arguments["insert_line"].is_number()
    {
        Edit::replacement(path, "", lines)
    } else if let Some(content) = text("file_text").or(text("new_text")) {
        Edit::creation(path, content)
    } else if let Some(cell) = text("new_source") {
        Edit {
            removed: None,
            ..Edit::replacement(path, "", cell)
        }
    } else if let Some(content) = text("old_string") {
        Edit::deletion(path, Some(content))
    } else {
        Edit {
            removed: None,
            ..Edit::new(path, EditAction::Update)
        }
    };
    vec![edit]
}

/// Finds the paths in a call's input without parsing the rest of it, which can be large.
pub(in crate::ingest::harness) fn paths_in_input(json: &str) -> Vec<String> {
    // Every key in `PATH_KEYS` ends with a `p` or a `P`, and then this.
    // Inside a string, the quote would be escaped.
    const KEY_END: &str = "ath\"";
    static FINDER: LazyLock<Finder> = LazyLock::new(|| Finder::new(KEY_END));
    let value_after = |at: usize| {
        json[..at].strip_suffix(['p', 'P'])?;
        let value = json[at + KEY_END.len()..].trim_start().strip_prefix(':')?;
        serde_json::Deserializer::from_str(value)
            .into_iter()
            .next()?
            .ok()
    };
    FINDER
        .find_iter(json.as_bytes())
        .filter_map(value_after)
        .collect()
}
