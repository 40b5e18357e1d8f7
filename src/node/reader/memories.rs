//! The notes that a harness keeps for itself, in a workspace's project folders.

use std::collections::HashMap;

use super::{NodeParts, scope::Scope};
use crate::{
    ingest::{
        roots::{Location, OpenError, PathRole},
        source::FileError,
    },
    model::{ENTRY_LIMIT, Memories, Memory, PAGE_LIMIT},
    support::error::Result,
};

pub(super) fn read(node: &NodeParts, scope: &Scope) -> Result<Memories> {
    let (mut memories, mut room) = (Memories::default(), PAGE_LIMIT - 100);
    for folder in folders(node, scope) {
        for file in present(&folder, folder.children())?
            .into_iter()
            .flatten()
            .filter(|file| file.role() == PathRole::SideFile)
        {
            let Some(opened) = present(&file, file.open())? else {
                continue;
            };
            // Escaping can make a note six times longer, and one must always fit.
            let limit = ENTRY_LIMIT as u64 / 2;
            let names = file.names();
            let memory = Memory {
                id: format!("{}/{}", names[0], names[names.len() - 1]),
                scope: "LOCAL".into(),
                content: opened
                    .text(limit)
                    .map_err(|cause| FileError::unreadable(&file, cause))?,
                updated: opened.stat.modified(),
                cut: Some(opened.stat.len).filter(|len| *len > limit),
                unknown_fields: Default::default(),
            };
            match room
                .checked_sub(serde_json::to_vec(&memory).map_or(usize::MAX, |json| json.len() + 1))
            {
                Some(left) => room = left,
                None => {
                    return Ok(Memories {
                        more: true,
                        ..memories
                    });
                }
            }
            memories.entries.push(memory);
        }
    }
    Ok(memories)
}

/// Folder names collide, so a folder counts only if all its transcripts are in scope.
fn folders(node: &NodeParts, scope: &Scope) -> Vec<Location> {
    let mut all_admitted: HashMap<Location, bool> = HashMap::new();
    for transcript in node.catalog.all() {
        let says_nothing = transcript.snapshot().is_some_and(|snapshot| {
            snapshot.header.facts.cwd.is_none() && snapshot.header.facts.total == 0
        });
        if let Some(folder) = transcript
            .harness
            .features()
            .notes
            .and_then(|notes| notes.notes_folder(&transcript.location()))
            .filter(|_| !says_nothing)
        {
            *all_admitted.entry(folder).or_insert(true) &= scope.admits(node, &transcript);
        }
    }
    let mut folders: Vec<_> = all_admitted
        .into_iter()
        .filter_map(|(folder, admitted)| admitted.then_some(folder))
        .collect();
    folders.sort_by(|a, b| a.path().cmp(b.path()));
    folders
}

fn present<T>(place: &Location, outcome: Result<T, OpenError>) -> Result<Option<T>> {
    match outcome {
        Err(OpenError::Unreadable(cause)) => Err(FileError::unreadable(place, cause).into()),
        outcome => Ok(outcome.ok()),
    }
}
