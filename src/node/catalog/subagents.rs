//! Links each subagent's transcript to its parent, and to the tool call that started it.

use std::sync::Arc;

use super::{Catalog, Transcript};
use crate::{
    ingest::harness::{Key, Origin},
    model::{Entry, EntryType},
};

impl Catalog {
    /// Returns the subagents that a transcript started directly.
    pub fn children(&self, id: &str) -> Vec<Arc<Transcript>> {
        let known = self.known.read();
        known
            .children(id)
            .filter_map(|(child, _)| known.get(child.as_str()).cloned())
            .collect()
    }

    /// Returns each subagent that its side file links to a call, after the hash of the call's id.
    pub fn side_file_links(&self, parent: &Transcript) -> Vec<(u64, String)> {
        let known = self.known.read();
        let children = known.children(parent.id().as_str());
        let links =
            children.filter_map(|(child, call)| Some((Key::of(call?).0, child.to_string())));
        links.collect()
    }

    /// Returns whether the transcript is a subagent's, and its parent's file is gone.
    pub fn is_orphan(&self, transcript: &Transcript) -> bool {
        transcript
            .parent()
            .is_some_and(|parent| !self.is_indexing() && self.get(parent.as_str()).is_none())
    }

    /// Records a change to those of a transcript's subagents whose summaries it has affected.
    pub(super) fn record_change_of_children(
        &self,
        parent: &Transcript,
        is_affected: impl Fn(&Transcript) -> bool,
    ) {
        for child in self.children(parent.id().as_str()) {
            if is_affected(&child) {
                self.journal.record_change(child.id());
            }
        }
    }

    /// Returns the directory in which a transcript's top-level session started. If that session
    /// is not known, it returns the transcript's own directory.
    pub fn top_cwd(&self, transcript: &Transcript) -> Option<String> {
        let snapshot = match self.get(transcript.identity.top.as_str()) {
            Some(top) => top.snapshot(),
            None => transcript.snapshot(),
        };
        snapshot?.header.facts.cwd.clone()
    }

    /// Adds to an entry what its own record does not say.
    pub(super) fn complete_entry(&self, transcript: &Transcript, entry: &mut Entry) {
        self.fill_in_subagent(transcript, entry);
        if !entry.edits.is_empty()
            && let Some(snapshot) = transcript.snapshot()
        {
            entry.resolve_paths(snapshot.header.facts.cwd.as_deref());
        }
    }

    /// Names the subagent that a tool call started, where only the subagent's side file says so.
    fn fill_in_subagent(&self, transcript: &Transcript, entry: &mut Entry) {
        if let (EntryType::ToolCall, Some(tool), None) =
            (entry.known_type(), &entry.tool, &entry.subagent)
        {
            let known = self.known.read();
            entry.subagent = known
                .children(transcript.id().as_str())
                .find(|(_, call)| *call == Some(tool.id.as_str()))
                .map(|(child, _)| child.to_string());
        }
    }

    /// Lists a subagent among its parent's children. It does nothing for a top-level transcript.
    ///
    /// The side file that gives a subagent's origin may be written after its transcript. So each
    /// call looks for that file until it is found, and then moves the child if its parent differs.
    pub(super) fn link_to_parent(&self, child: &Transcript) {
        let Some(assumed_parent) = child.parent() else {
            return;
        };
        if child.has_origin() {
            return;
        }
        // The file is read before the lock is taken, so that lookups never wait for the disk.
        let origin = read_origin(child);
        let mut known = self.known.write();
        let is_linked = known.has_child(&assumed_parent, child.id());
        // Another thread may have found the origin while this one was reading.
        if child.has_origin() || (origin.is_none() && is_linked) {
            return;
        }
        known.unlink_child(&assumed_parent, child.id());
        child.metadata.lock().origin = origin.clone().map(Box::new);
        let parent_id = child.parent().unwrap_or(assumed_parent);
        let call = origin.and_then(|origin| origin.call);
        known.link_child(parent_id.clone(), child.id().clone(), call);
        // The parent's cached entry for the call does not name this subagent yet.
        if let Some(parent) = known.get(parent_id.as_str()) {
            parent.cache_version.invalidate();
        }
        drop(known);
        self.record_change(child);
    }
}

/// Returns `None` if the side file is missing or unreadable, since it will be tried again.
fn read_origin(subagent: &Transcript) -> Option<Origin> {
    let origin_files = subagent.harness.features().origin_files?;
    let file = origin_files.origin_file(&subagent.location())?;
    let text = file.read_small_file().ok()??;
    origin_files.parse_origin(&text, &subagent.identity)
}
