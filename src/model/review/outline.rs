//! The outline of a whole transcript: its files, prompts, failures and subagents.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::digest::{Digest, Excerpt};
use crate::model::{Directory, is_default};

const MAX_ITEMS: usize = 2000;

/// What a session did. Each list is in the order of the transcript, and has at most 2,000 items.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct Outline {
    /// The edits that were made, added up for each file.
    pub files: Vec<EditedFile>,
    pub prompts: Vec<Excerpt>,
    /// The calls that failed, and the errors.
    pub failures: Vec<Excerpt>,
    /// The calls that started a subagent.
    pub subagents: Vec<SubagentCall>,
    /// True if a list was cut short.
    #[serde(default, skip_serializing_if = "is_default")]
    pub more: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct EditedFile {
    pub path: String,
    pub added: u64,
    /// It is left out if the content that one of the edits replaced is unknown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub removed: Option<u64>,
    /// The number of the first call that edited the file.
    pub n: u64,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct SubagentCall {
    pub n: u64,
    /// The id of the subagent's transcript, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub text: String,
}

impl Outline {
    /// `links` pairs the hash of a call's id with the subagent that the call started. That is often
    /// learnt only after the call has been read.
    pub fn of(digest: &Digest, links: &[(u64, String)]) -> Self {
        let links: HashMap<_, _> = links.iter().map(|(call, id)| (*call, id)).collect();
        let subagents = digest.subagents.iter().map(|call| SubagentCall {
            n: call.excerpt.n,
            id: call.id.as_ref().or(links.get(&call.key).copied()).cloned(),
            text: call.excerpt.text.clone(),
        });
        let files = edited_files(digest);
        let lengths = [
            files.len(),
            digest.prompts.len(),
            digest.failures.len(),
            subagents.len(),
        ];
        let mut failures = digest.failures.clone();
        failures.sort_by_key(|failure| failure.n);
        failures.truncate(MAX_ITEMS);
        Self {
            files: files.into_iter().take(MAX_ITEMS).collect(),
            prompts: digest.prompts.iter().take(MAX_ITEMS).cloned().collect(),
            failures,
            subagents: subagents.take(MAX_ITEMS).collect(),
            more: lengths.iter().any(|length| *length > MAX_ITEMS),
        }
    }
}

fn edited_files(digest: &Digest) -> Vec<EditedFile> {
    let mut files: Vec<EditedFile> = Vec::new();
    let mut places = HashMap::new();
    for edit in &digest.edits {
        let place = *places
            .entry(Directory::new(&edit.path).comparison_key())
            .or_insert_with(|| {
                files.push(EditedFile {
                    path: edit.path.to_string(),
                    added: 0,
                    removed: Some(0),
                    n: edit.n,
                });
                files.len() - 1
            });
        let file = &mut files[place];
        file.added = file.added.saturating_add(edit.added);
        file.removed = file
            .removed
            .zip(edit.removed)
            .map(|(sum, more)| sum.saturating_add(more));
        file.n = file.n.min(edit.n);
    }
    files.sort_by_key(|file| file.n);
    files
}
