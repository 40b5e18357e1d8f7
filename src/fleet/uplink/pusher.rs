//! Sends a node's entries to an archive, one batch at a time.
//!
//! The node stores nothing about what it has sent. The first batch that names a transcript only
//! asks how much of it the archive has. Later batches go on from the last receipt, so a lost
//! request or a lost answer never drops or repeats an entry.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use tokio::time::Instant;

use super::destination::{Destination, refuses_contents};
use crate::{
    node::LocalReader,
    store::archive::{
        MAX_TRANSCRIPTS_IN_A_BATCH, Receipt, Removal, StoredState, TranscriptUpdate, UpdateBatch,
        hash_metadata,
    },
    support::error::{Code, Result},
};

/// A batch may exceed this by one entry of the greatest size, and is still well within the limit
/// on a push.
const TARGET_BATCH_BYTES: usize = 2 << 20;
/// Storing a batch takes several times its size in memory, and a smaller batch for the node's own
/// archive costs no extra round trip.
const TARGET_KEPT_BATCH_BYTES: usize = 512 << 10;

pub(crate) struct Pusher {
    reader: LocalReader,
    destination: Destination,
    /// What the archive has of transcripts that receipts have named, by id. The archive is asked
    /// about any other. Where the hash of the metadata is `None`, the metadata is sent again.
    committed: HashMap<String, StoredState>,
    /// The ids of the transcripts that may have something to send, in the order of sending.
    queue: VecDeque<String>,
    /// The transcripts to send again later even if their files do not change: those that could not
    /// be read, and those whose process is running.
    to_revisit: HashSet<String>,
    /// The transcripts that have changed or been revisited since the start. It is `None` once the
    /// backlog that was queued at the start is nearly sent.
    active: Option<HashSet<String>>,
    /// The transcripts of a batch that was refused. Each is sent alone, to find the one at fault.
    suspects: HashSet<String>,
    pub progress: Progress,
}

/// The totals that `loggia push` reports.
#[derive(Default)]
pub(crate) struct Progress {
    /// How many transcripts there were at the start.
    pub transcripts: usize,
    pub entries_sent: u64,
    /// The ids of the transcripts that could not be read or were refused, each with the reason.
    pub unread: BTreeMap<String, String>,
    /// The ids of the transcripts that an admin deleted from the archive.
    pub deleted: HashSet<String>,
}

/// One request, and what is needed to interpret its receipt.
#[derive(Default)]
struct Batch<'a> {
    /// The transcripts whose stored state is not known yet.
    asks: Vec<&'a str>,
    updates: Vec<TranscriptUpdate>,
    /// There is one of these for each update.
    expectations: Vec<Expectation<'a>>,
    /// The transcripts that can leave the queue.
    finished: HashSet<&'a str>,
}

/// What the archive will have of a transcript if it stores the update that was sent.
struct Expectation<'a> {
    id: &'a str,
    generation: u64,
    total: u64,
    fingerprint: String,
    metadata_hash: u64,
    new_entries: u64,
    /// The transcript has nothing more to send after this update.
    is_last_update: bool,
}

impl Expectation<'_> {
    /// Returns false if the archive ignored the update, as it does when another sender came first.
    fn is_met_by(&self, state: &StoredState) -> bool {
        state.removed.is_none()
            && state.generations.last().is_some_and(|current| {
                current.number == self.generation
                    && current.total == self.total
                    && current.fingerprint == self.fingerprint
            })
    }
}

impl Pusher {
    /// Waits for the node's first pass over its files, and queues every transcript.
    ///
    /// Also returns the position in the node's journal from which to follow later changes.
    pub async fn with_all_queued(reader: LocalReader, destination: Destination) -> (Self, u64) {
        let (ids, journal_position) = reader.all_ids().await;
        let progress = Progress {
            transcripts: ids.len(),
            ..Progress::default()
        };
        let pusher = Self {
            reader,
            destination,
            committed: HashMap::new(),
            queue: ids.into(),
            to_revisit: HashSet::new(),
            active: Some(HashSet::new()),
            suspects: HashSet::new(),
            progress,
        };
        (pusher, journal_position)
    }

    /// Returns how many transcripts are still queued.
    pub fn queued(&self) -> usize {
        self.queue.len()
    }

    /// Moves these transcripts to the front of the queue, so live sessions go before a backlog.
    pub(super) fn queue_first(&mut self, mut ids: Vec<String>) {
        let mut distinct = HashSet::new();
        ids.retain(|id| distinct.insert(id.clone()));
        self.queue.retain(|id| !distinct.contains(id));
        if let Some(active) = &mut self.active {
            active.extend(distinct);
        }
        for id in ids.into_iter().rev() {
            self.queue.push_front(id);
        }
    }

    /// Returns the transcripts to revisit, and makes sure that their metadata is sent again.
    pub(super) fn take_revisits(&mut self) -> Vec<String> {
        let ids: Vec<String> = self.to_revisit.drain().collect();
        for id in &ids {
            if let Some(committed) = self.committed.get_mut(id) {
                committed.metadata_hash = None;
            }
        }
        ids
    }

    /// Sends one batch from the front of the queue.
    ///
    /// After a failure its transcripts stay queued, and the next receipt says what was stored.
    pub async fn send_batch(&mut self) -> anyhow::Result<()> {
        let is_suspect = |id: &String| self.suspects.contains(id);
        let front = self.queue.iter().take(MAX_TRANSCRIPTS_IN_A_BATCH);
        let count = front.take_while(|id| !is_suspect(id)).count().max(1);
        let ids: Vec<String> = self.queue.iter().take(count).cloned().collect();
        let mut batch = self.build_batch(&ids).await;
        // An empty queue still makes a request, so that `loggia push` notices a wrong token.
        if ids.is_empty() || !batch.asks.is_empty() || !batch.updates.is_empty() {
            match self.send(&mut batch).await {
                Ok(receipt) => self.apply_receipt(receipt, &mut batch)?,
                Err(error) if refuses_contents(&error) && !batch.expectations.is_empty() => {
                    self.set_aside(&mut batch, &error);
                }
                Err(error) => return Err(error),
            }
        }
        self.queue
            .retain(|id| !batch.finished.contains(id.as_str()));
        if self.queue.len() <= MAX_TRANSCRIPTS_IN_A_BATCH {
            self.active = None;
            self.queue.shrink_to(MAX_TRANSCRIPTS_IN_A_BATCH);
        }
        // Most of a backlog never changes again, so its states are not worth their memory.
        if let Some(active) = &self.active {
            for &id in &batch.finished {
                if !active.contains(id) && !self.to_revisit.contains(id) {
                    self.committed.remove(id);
                }
            }
        }
        Ok(())
    }

    /// Deals with a refused batch, so that one transcript never holds up the others.
    fn set_aside(&mut self, batch: &mut Batch<'_>, refusal: &anyhow::Error) {
        for &Expectation { id, .. } in &batch.expectations {
            let was_sent_alone = !self.suspects.insert(id.into());
            if was_sent_alone {
                if self.to_revisit.insert(id.into()) {
                    tracing::warn!(
                        "the transcript {id} was refused, and will be tried again: {refusal}"
                    );
                }
                self.progress.unread.insert(id.into(), refusal.to_string());
                batch.finished.insert(id);
            }
        }
    }

    async fn build_batch<'a>(&mut self, ids: &'a [String]) -> Batch<'a> {
        let mut batch = Batch::default();
        for id in ids {
            if !self.committed.contains_key(id) {
                batch.asks.push(id);
            }
        }
        let mut room = match self.destination {
            Destination::Gateway(..) => TARGET_BATCH_BYTES,
            Destination::Kept(_) => TARGET_KEPT_BATCH_BYTES,
        };
        for id in ids {
            // Never skip ahead in the queue, so that the feed keeps the order of activity.
            if room == 0 || !self.committed.contains_key(id) {
                break;
            }
            let Some((update, entry_bytes)) = self.next_update(id, room).await else {
                batch.finished.insert(id);
                continue;
            };
            let metadata = metadata_json(&update);
            let new_entries = update.entries.len() as u64;
            let total = update.after.as_ref().map_or(0, |(total, _)| *total) + new_entries;
            batch.expectations.push(Expectation {
                id,
                generation: update.generation,
                total,
                fingerprint: update.fingerprint.clone(),
                metadata_hash: hash_metadata(&metadata),
                new_entries,
                is_last_update: (entry_bytes < room && !update.is_correction)
                    || total >= update.metadata.summary.total,
            });
            batch.updates.push(update);
            room = room.saturating_sub(entry_bytes + metadata.len());
        }
        batch
    }

    /// Reads what the archive lacks of a transcript, with about `room` bytes of entries at most.
    ///
    /// Returns the update and the size of its entries, or `None` if there is nothing to send.
    async fn next_update(&mut self, id: &str, room: usize) -> Option<(TranscriptUpdate, usize)> {
        let stored = self.committed.get(id)?;
        self.progress.unread.remove(id);
        if stored.removed == Some(Removal::Deleted) {
            self.progress.deleted.insert(id.into());
        }
        let reader = &self.reader;
        let outcome = match self.destination {
            Destination::Kept(_) => reader.next_update_to_keep(id, stored, room).await,
            Destination::Gateway(..) => reader.next_update(id, stored, room).await,
        };
        let outcome = reader.unload_if_cold(id).await.and(outcome);
        let (update, entry_bytes) = match outcome {
            Ok(update) => update?,
            Err(error) => {
                tracing::debug!(transcript = id, %error, "cannot read a transcript to push");
                if error.code != Code::NotFound {
                    self.to_revisit.insert(id.into());
                }
                self.progress.unread.insert(id.into(), error.to_string());
                return None;
            }
        };
        if update.metadata.activity.has_running_process() {
            self.to_revisit.insert(id.into());
        }
        let has_same_fingerprint = update
            .after
            .as_ref()
            .is_some_and(|(_, fingerprint)| *fingerprint == update.fingerprint);
        let is_unchanged = update.entries.is_empty()
            && has_same_fingerprint
            && !update.replaces_usage
            && update
                .epoch
                .as_ref()
                .is_none_or(|epoch| stored.generations.iter().any(|kept| kept.epoch == *epoch))
            && stored.metadata_hash == Some(hash_metadata(&metadata_json(&update)));
        (!is_unchanged).then_some((update, entry_bytes))
    }

    /// Takes the updates out of the batch, and sends them with its questions.
    async fn send(&mut self, batch: &mut Batch<'_>) -> anyhow::Result<Receipt> {
        let started = Instant::now();
        let request = UpdateBatch {
            sent: None,
            asks: batch.asks.iter().map(|&id| id.into()).collect(),
            updates: std::mem::take(&mut batch.updates),
        };
        let outcome = self.destination.send(request).await;
        tracing::debug!(
            asks = batch.asks.len(),
            updates = batch.expectations.len(),
            entries = batch.expectations.iter().map(|sent| sent.new_entries).sum::<u64>(),
            stored = outcome.is_ok(),
            elapsed = ?started.elapsed(),
            "sent a batch"
        );
        outcome
    }

    /// Records what the archive now has, and marks the transcripts that are stored in full.
    fn apply_receipt(&mut self, mut receipt: Receipt, batch: &mut Batch<'_>) -> Result<()> {
        let mut take_state = |id: &str| {
            receipt.remove(id).ok_or_else(|| {
                Code::BadGateway.with("The gateway's answer leaves a transcript out.")
            })
        };
        for &id in &batch.asks {
            self.committed.insert(id.into(), take_state(id)?);
        }
        for expected in &batch.expectations {
            let mut state = take_state(expected.id)?;
            let was_stored = expected.is_met_by(&state);
            if was_stored {
                self.progress.entries_sent += expected.new_entries;
                self.suspects.remove(expected.id);
            }
            if was_stored && expected.is_last_update {
                batch.finished.insert(expected.id);
            }
            state.metadata_hash = was_stored.then_some(expected.metadata_hash);
            self.committed.insert(expected.id.into(), state);
        }
        Ok(())
    }
}

fn metadata_json(update: &TranscriptUpdate) -> Vec<u8> {
    serde_json::to_vec(&update.metadata).expect("JSON is written to memory")
}
