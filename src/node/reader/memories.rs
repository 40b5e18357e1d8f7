//! Reads memories: the notes that a harness keeps for itself in its project folders.

use std::collections::HashMap;

use super::{parts::NodeParts, scope::Scope};
use crate::{
    ingest::{
        roots::{Location, OpenError, PathRole},
        source::FileError,
    },
    model::{MAX_ENTRY_BYTES, MAX_PAGE_BYTES, Memories, Memory},
    support::error::Result,
};

/// A note is cut to this size. One note must always fit in a response, even though JSON escaping
/// can make it six times longer.
const MAX_NOTE_BYTES: u64 = MAX_ENTRY_BYTES as u64 / 2;

/// The space that is reserved in a response for the JSON around the list of notes.
const ENVELOPE_BYTES: usize = 100;

/// Returns as many of the notes in scope as fit in one response.
pub(super) fn read(parts: &NodeParts, scope: &Scope) -> Result<Memories> {
    let mut memories = Memories::default();
    let mut bytes_left = MAX_PAGE_BYTES - ENVELOPE_BYTES;
    for folder in folders_in_scope(parts, scope) {
        let files = none_if_missing(&folder, folder.children())?.unwrap_or_default();
        for file in files {
            if file.role() != PathRole::SideFile {
                continue;
            }
            let Some(memory) = read_note(&file)? else {
                continue;
            };
            // The extra byte is for the comma between notes.
            let size = serde_json::to_vec(&memory).map_or(usize::MAX, |json| json.len() + 1);
            if size > bytes_left {
                memories.more = true;
                return Ok(memories);
            }
            bytes_left -= size;
            memories.entries.push(memory);
        }
    }
    Ok(memories)
}

/// Returns `None` if the file no longer exists.
fn read_note(file: &Location) -> Result<Option<Memory>> {
    let Some(opened) = none_if_missing(file, file.open())? else {
        return Ok(None);
    };
    let names = file.names();
    let project_folder = &names[0];
    let file_name = &names[names.len() - 1];
    Ok(Some(Memory {
        id: format!("{project_folder}/{file_name}"),
        scope: "LOCAL".into(),
        content: opened
            .read_text(MAX_NOTE_BYTES)
            .map_err(|cause| FileError::unreadable(file, cause))?,
        updated: opened.stat.modified(),
        cut: Some(opened.stat.len).filter(|len| *len > MAX_NOTE_BYTES),
        unknown_fields: Default::default(),
    }))
}

/// Returns the notes folders that the caller may read, sorted by path.
///
/// Different working directories can map to the same project folder, so a folder is included only
/// if all of its transcripts are in scope.
fn folders_in_scope(parts: &NodeParts, scope: &Scope) -> Vec<Location> {
    let mut all_in_scope: HashMap<Location, bool> = HashMap::new();
    for transcript in parts.catalog.all() {
        // A transcript with no directory and no entries does not show whose folder this is.
        let is_blank = transcript.snapshot().is_some_and(|snapshot| {
            snapshot.header.facts.cwd.is_none() && snapshot.header.facts.total == 0
        });
        if !is_blank
            && let Some(notes) = transcript.harness.features().notes
            && let Some(folder) = notes.notes_folder(&transcript.location())
        {
            *all_in_scope.entry(folder).or_insert(true) &= scope.includes(parts, &transcript);
        }
    }
    let mut folders: Vec<_> = all_in_scope
        .into_iter()
        .filter_map(|(folder, in_scope)| in_scope.then_some(folder))
        .collect();
    folders.sort_by(|a, b| a.path().cmp(b.path()));
    folders
}

fn none_if_missing<T>(location: &Location, result: Result<T, OpenError>) -> Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(OpenError::Missing) => Ok(None),
        Err(OpenError::Unreadable(cause)) => Err(FileError::unreadable(location, cause).into()),
    }
}
