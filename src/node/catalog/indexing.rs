//! The blocking part of a refresh: it reads a transcript's new bytes into its index, publishes a
//! snapshot and wakes followers. Everything here runs under the index's write lock.

use std::{io, sync::Arc, time::Instant};

use super::{
    Catalog, IndexSnapshot, Transcript,
    snapshot::SnapshotSlot,
    transcript::{IndexState, Need},
};
use crate::{
    ingest::{
        harness::Labels,
        index::{IndexHeader, IndexTables},
        jsonl::Limits,
        source::{FileError, MAX_READ_ATTEMPTS, Records, is_unreadable, was_rewritten},
    },
    model::{ABANDONED_AFTER_MS, ReadError},
    support::{error::Result, time::Time},
};

/// How an index relates to the one that the transcript had before.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum IndexHistory {
    /// The earlier entries are unchanged, and there may be new ones after them.
    Continued,
    /// The file was indexed from its start.
    Rebuilt,
}

impl Catalog {
    /// Brings the index up to date. It starts again if the file is rewritten while it is read.
    pub(super) fn update_index(
        &self,
        transcript: &Arc<Transcript>,
        state: &mut IndexState,
        need: Need,
    ) -> Result<()> {
        if state.deleted {
            return Err(ReadError::NoSuchTranscript.into());
        }
        if state.header.is_none() {
            state.header = transcript.metadata.lock().snapshot.unpack();
        }
        if state.header.is_none() {
            self.restore_header(transcript, state);
        }
        if need == Need::Summary && self.publish_without_opening(transcript, state) {
            return Ok(());
        }
        self.keep_warm(transcript);
        for _ in 0..MAX_READ_ATTEMPTS {
            let before_open = Time::now();
            let file = match self.open_best_copy(transcript) {
                Ok(Some(file)) => file,
                Ok(None) => {
                    self.mark_deleted(transcript, state);
                    return Err(ReadError::NoSuchTranscript.into());
                }
                Err(error) => {
                    self.publish_restored_header(transcript, state);
                    return Err(error);
                }
            };
            let Err(cause) = self.index_file(transcript, state, &file, need, before_open) else {
                return Ok(());
            };
            // A failure can leave the index half updated.
            state.header = None;
            state.tables = None;
            if !was_rewritten(&cause) {
                self.scan_again_if_short_of_resources(&cause);
                return Err(FileError::unreadable(&transcript.location(), cause).into());
            }
        }
        Err(FileError::BeingRewritten.into())
    }

    fn open_best_copy(&self, transcript: &Arc<Transcript>) -> Result<Option<Records>> {
        // Every switch is to a longer conversation, but the files can change meanwhile.
        for _ in 0..transcript.other_copies().len() + MAX_READ_ATTEMPTS {
            match self.open(transcript)? {
                Some(served) if self.switch_to_better_copy(transcript, &served) => {}
                opened => return Ok(opened),
            }
        }
        Err(FileError::BeingRewritten.into())
    }

    /// Loads the header from the transcript's checkpoint, if there is one.
    fn restore_header(&self, transcript: &Arc<Transcript>, state: &mut IndexState) {
        state.epoch.mark_unchecked();
        transcript.cache_version.invalidate();
        let Some((last_location, header)) = self.checkpoints.load_header(transcript.id()) else {
            return;
        };
        // If two files have the same id, the one that was in use before the restart keeps it.
        if !transcript.has_snapshot()
            && let Some(path) = last_location.files.last()
            && path != transcript.location().path()
            && let Some(previous_file) = self.locate(path)
            && previous_file.exists()
            && !is_unreadable(&previous_file)
        {
            self.switch_to_file(transcript, previous_file);
        }
        state.saved_bytes = header.fingerprint.len();
        state.header = Some(header.into());
    }

    /// Publishes the header from a checkpoint if the files are unchanged, as most are after a
    /// restart. Opening a database's session would read all of it. Returns whether it did.
    fn publish_without_opening(&self, transcript: &Transcript, state: &IndexState) -> bool {
        let is_current = |header: &&Arc<IndexHeader>| {
            header.settled
                && !transcript.has_snapshot()
                && transcript.other_copies().is_empty()
                && transcript
                    .stat()
                    .is_some_and(|stat| stat.is_source_of(&header.stat))
        };
        let header = state.header.as_ref().filter(is_current);
        header
            .inspect(|header| self.publish(transcript, header, IndexHistory::Continued))
            .is_some()
    }

    /// Keeps a transcript listed, as its checkpoint has it, when its file cannot be read after a
    /// restart. The snapshot is marked as unsettled, so that every refresh tries the file again.
    fn publish_restored_header(&self, transcript: &Transcript, state: &IndexState) {
        if let Some(header) = &state.header
            && !transcript.has_snapshot()
        {
            let header = IndexHeader {
                settled: false,
                ..IndexHeader::clone(header)
            };
            self.publish(transcript, &header.into(), IndexHistory::Continued);
        }
    }

    /// Removes the transcript first, and then wakes its followers so that they find it gone.
    pub(super) fn mark_deleted(&self, transcript: &Transcript, state: &mut IndexState) {
        *state = IndexState {
            deleted: true,
            ..IndexState::default()
        };
        transcript.metadata.lock().snapshot = SnapshotSlot::Empty;
        self.remove(transcript);
        transcript.wake_followers();
    }

    /// Makes one attempt to index an open file, and publishes the result.
    fn index_file(
        &self,
        transcript: &Transcript,
        state: &mut IndexState,
        file: &Records,
        need: Need,
        before_open: Time,
    ) -> io::Result<()> {
        let numbering = transcript.harness.numbering();
        let must_load_tables = (need.includes_tables() || state.epoch.needs_tables(numbering))
            && state.tables.is_none();
        let history = if !is_unchanged(state, file) || must_load_tables {
            self.extend_or_rebuild(transcript, state, file, before_open)?
        } else {
            IndexHistory::Continued
        };
        if let Some(header) = &state.header {
            state
                .epoch
                .check(header, state.tables.as_deref(), numbering, file)?;
            self.publish(transcript, header, history);
        }
        Ok(())
    }

    /// Adds the file's new bytes to the existing index, or to an empty one if that is unusable.
    ///
    /// `before_open` must be from before the file's stat was taken. A later time could mark the
    /// header as settled although a write with the same timestamp had been missed.
    fn extend_or_rebuild(
        &self,
        transcript: &Transcript,
        state: &mut IndexState,
        file: &Records,
        before_open: Time,
    ) -> io::Result<IndexHistory> {
        let started = Instant::now();
        let file_changed = !is_unchanged(state, file);
        let had_index = state.header.is_some();
        let reusable = self.take_reusable_index(transcript, state, file)?;
        let rebuilt = reusable.is_none();
        if rebuilt && had_index {
            transcript.forget_comparisons();
        }
        if rebuilt {
            state.tables = None;
            state.saved_bytes = 0;
            state.epoch.mark_unchecked();
        }
        let (mut header, mut tables) = reusable.unwrap_or_default();
        let previous_bytes = header.fingerprint.len();
        let previous_total = header.facts.total;
        let previous_links = tables.subagent_link_count();

        header.extend(
            &mut tables,
            file,
            file.stat,
            transcript.parser(),
            Limits::default(),
        )?;
        header.settled = file.stat.is_settled(before_open);
        for labels in [read_labels(transcript)?, file.labels.clone()]
            .into_iter()
            .flatten()
        {
            header.apply_labels(&mut tables, transcript.id(), labels);
        }
        if !(tables.ledger.has_pending_prices() && self.postpone_price(transcript)) {
            header.complete_price(&mut tables);
        }

        // A new subagent link changes the encoding of the earlier call that started the subagent.
        if rebuilt || tables.subagent_link_count() != previous_links {
            transcript.cache_version.invalidate();
        }
        if transcript.is_followed() {
            self.encode_ahead(transcript, &header, &tables, file, previous_total)?;
        }

        let bytes = header.fingerprint.len().saturating_sub(previous_bytes);
        let entries = header.facts.total - previous_total;
        let id = transcript.id();
        if rebuilt && had_index {
            let duration = started.elapsed();
            tracing::debug!(transcript = %id, bytes, entries, ?duration, "rebuilt an index");
        } else if bytes > 0 {
            let duration = started.elapsed();
            tracing::debug!(transcript = %id, bytes, entries, ?duration, "indexed new bytes");
        }

        state.has_unsaved_changes |= rebuilt || file_changed;
        state.header = Some(header.into());
        state.tables = Some(tables);
        Ok(if rebuilt {
            IndexHistory::Rebuilt
        } else {
            IndexHistory::Continued
        })
    }

    /// Takes the index out of `state`, with the tables from the checkpoint if they are unloaded.
    /// Returns `None` if there is no index, the file was rewritten, or the tables are lost.
    fn take_reusable_index(
        &self,
        transcript: &Transcript,
        state: &mut IndexState,
        file: &Records,
    ) -> io::Result<Option<(IndexHeader, Box<IndexTables>)>> {
        let unchanged = is_unchanged(state, file);
        let Some(header) = state.header.take() else {
            return Ok(None);
        };
        if !unchanged && !header.matches_file(file, &file.stat)? {
            return Ok(None);
        }
        let tables = state.tables.take().or_else(|| {
            self.checkpoints
                .load_tables(transcript.id(), &header.fingerprint)
                .map(Box::new)
        });
        Ok(tables.map(|tables| (Arc::unwrap_or_clone(header), tables)))
    }

    /// Replaces the transcript's snapshot, and then announces any change. In that order, whoever
    /// is woken sees the new snapshot.
    pub(super) fn publish(
        &self,
        transcript: &Transcript,
        header: &Arc<IndexHeader>,
        history: IndexHistory,
    ) {
        let previous = transcript.snapshot();
        let continued = previous
            .as_ref()
            .filter(|_| history == IndexHistory::Continued);
        let is_newly_arrived =
            continued.map_or(!self.is_indexing(), |previous| previous.is_newly_arrived);
        let appended = continued.and_then(|previous| {
            let now = Time::now();
            let has_grown = header.facts.total > previous.header.facts.total;
            // An old session that is being copied in grows too, but nobody is working in it.
            let is_being_copied = is_newly_arrived
                && header
                    .facts
                    .updated
                    .is_some_and(|updated| now.0 - updated.0 >= ABANDONED_AFTER_MS);
            if has_grown && !is_being_copied {
                Some(now)
            } else {
                previous.appended
            }
        });
        let snapshot = Arc::new(IndexSnapshot {
            header: header.clone(),
            appended,
            is_newly_arrived,
        });
        transcript.metadata.lock().snapshot = SnapshotSlot::Shared(snapshot);
        self.record_effects_on_children(transcript, previous.as_deref(), header);
        // A file that has just changed will probably change again, so its tables stay loaded.
        if let Some(previous) = &previous
            && previous.header.stat != header.stat
        {
            transcript.mark_used();
        }
        let content_changed = previous.is_none_or(|previous| {
            previous.header.fingerprint != header.fingerprint
                || previous.header.stat.len != header.stat.len
                || previous.header.facts != header.facts
        });
        if content_changed {
            self.record_change(transcript);
            transcript.wake_followers();
        }
    }

    /// A subagent's summary changes when its parent appears, or an ancestor reports that it or one
    /// above it has stopped.
    fn record_effects_on_children(
        &self,
        parent: &Transcript,
        previous: Option<&IndexSnapshot>,
        header: &IndexHeader,
    ) {
        let Some(previous) = previous else {
            return self.record_change_of_children(parent, |_| true);
        };
        let last_known = previous.header.facts.ended_subagents().next();
        let newly_ended: Vec<_> = header
            .facts
            .ended_subagents()
            .take_while(|ended| Some(*ended) != last_known)
            .collect();
        if newly_ended.is_empty() {
            return;
        }
        let mut descendants = self.children(parent.id().as_str());
        while let Some(child) = descendants.pop() {
            // Each transcript has one parent, so any cycle must lead back to the starting one.
            if child.id() == parent.id() {
                continue;
            }
            let keys = child.subagent_keys();
            if newly_ended
                .iter()
                .any(|ended| ended.was_cut_short || keys.contains(&Some(ended.key)))
            {
                self.record_change(&child);
            }
            descendants.extend(self.children(child.id().as_str()));
        }
    }
}

/// Returns whether the file's stat proves that it has not changed since it was indexed.
fn is_unchanged(state: &IndexState, file: &Records) -> bool {
    state
        .header
        .as_ref()
        .is_some_and(|header| header.settled && header.stat == file.stat)
}

/// Reads the title and directory from the first usable side file. These files are optional.
fn read_labels(transcript: &Transcript) -> io::Result<Option<Labels>> {
    let Some(label_files) = transcript.harness.features().label_files else {
        return Ok(None);
    };
    let location = transcript.location();
    for file in label_files.label_files(&location) {
        let labels = file
            .read_small_file()?
            .and_then(|text| label_files.parse_labels(&text, &location));
        if labels.is_some() {
            return Ok(labels);
        }
    }
    Ok(None)
}
