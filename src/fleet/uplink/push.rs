//! Sends a node's entries to an archive, and goes on from what that says is committed.

use std::{
    collections::{BTreeMap, HashMap, HashSet, VecDeque},
    sync::Arc,
    time::Duration,
};

use tokio::time::{Instant, sleep, timeout_at};
use tokio_util::sync::CancellationToken;

use super::Uplink;
use crate::{
    fleet::{
        client::Client,
        protocol::{PushReceipt, encode_push},
    },
    node::LocalReader,
    store::archive::{
        Archive, KEPT, MAX_TRANSCRIPTS_IN_A_BATCH, Receipt, Removal, StoredState, TranscriptUpdate,
        UpdateBatch,
    },
    support::{
        error::{Code, Error},
        time::Time,
    },
};

/// With one more entry of the greatest size, it is still well within the limit.
const BATCH_BYTES: usize = 2 << 20;
const FIRST_RETRY: Duration = Duration::from_millis(100);
const LONGEST_RETRY: Duration = Duration::from_secs(3);
const AFTER_A_REFUSAL: Duration = Duration::from_secs(15);
/// A running process is spoken of this often, and an unreadable file is tried again.
const REVISIT_EVERY: Duration = Duration::from_secs(60);
/// What is kept is synced to the node's own disk, so appends within this go together.
const GATHER_FOR: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub(crate) enum Destination {
    Gateway(Uplink, Option<Client>),
    Kept(Arc<Archive>),
}

impl Destination {
    async fn send(&mut self, push: UpdateBatch) -> anyhow::Result<Receipt> {
        let (uplink, client) = match self {
            Self::Kept(archive) => return Ok(archive.store(KEPT, push).await?),
            Self::Gateway(uplink, client) => (uplink, client),
        };
        // After any failure it is made again, with the token read afresh.
        let ready = client.take().map_or_else(|| uplink.client(), Ok)?;
        let body = tokio::task::spawn_blocking(move || encode_push(push)).await??;
        let receipt: PushReceipt = ready
            .post_packed(&format!("/internal/v1/push/{}", uplink.workspace), body)
            .await?;
        *client = Some(ready);
        Ok(receipt.into())
    }
}

#[derive(Default)]
struct Known {
    stored: StoredState,
    /// Of the last card that was committed.
    metadata_hash: Option<u64>,
}

/// What a part leaves behind if it is stored.
struct Sent {
    /// Its edition's number, total and mark.
    reaches: (u64, u64, String),
    metadata_hash: u64,
    entries: u64,
    /// Its transcript has no more to send.
    is_all: bool,
}

pub(crate) struct Pusher {
    reader: LocalReader,
    destination: Destination,
    known: HashMap<String, Known>,
    due: VecDeque<String>,
    revisit: HashSet<String>,
    pub progress: Progress,
}

#[derive(Default)]
pub(crate) struct Progress {
    pub transcripts: usize,
    pub entries_sent: u64,
    /// With why.
    pub unread: BTreeMap<String, String>,
    pub deleted: HashSet<String>,
}

/// Whether asking again soon would be of no use.
pub(crate) fn is_refusal(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<Error>()
        .is_some_and(|error| !matches!(error.code.status(), 408 | 500 | 502..=504))
}

impl Pusher {
    /// Waits for the first pass. Gives where to follow changes from.
    pub async fn of_everything(reader: LocalReader, destination: Destination) -> (Self, u64) {
        let (ids, seen) = reader.everything().await;
        let (known, revisit, progress) = (
            HashMap::new(),
            HashSet::new(),
            Progress {
                transcripts: ids.len(),
                ..Progress::default()
            },
        );
        (
            Self {
                reader,
                destination,
                known,
                due: ids.into(),
                revisit,
                progress,
            },
            seen,
        )
    }

    pub fn due(&self) -> usize {
        self.due.len()
    }

    /// Follows the files until `stop`, and then sends what is left.
    pub async fn keep_up(
        reader: LocalReader,
        destination: Destination,
        stop: CancellationToken,
    ) -> anyhow::Result<()> {
        let gather = if matches!(destination, Destination::Kept(_)) {
            GATHER_FOR
        } else {
            Duration::ZERO
        };
        let (mut pusher, mut seen) = Self::of_everything(reader, destination).await;
        let (mut retry, mut said, mut revisit_at) =
            (FIRST_RETRY, String::new(), Instant::now() + REVISIT_EVERY);
        loop {
            let (is_last, mut changed);
            (is_last, (changed, seen)) = (stop.is_cancelled(), pusher.reader.changed(seen));
            if Instant::now() >= revisit_at {
                revisit_at = Instant::now() + REVISIT_EVERY;
                for id in pusher.revisit.drain() {
                    pusher
                        .known
                        .entry(id.clone())
                        .and_modify(|known| known.metadata_hash = None);
                    changed.push(id);
                }
            }
            pusher.hurry(changed);
            if pusher.due.is_empty() && is_last {
                return Ok(());
            } else if pusher.due.is_empty() {
                let _ = stop
                    .run_until_cancelled(timeout_at(revisit_at, pusher.reader.await_change(seen)))
                    .await;
                if !gather.is_zero() || stop.is_cancelled() {
                    sleep(GATHER_FOR).await;
                }
                continue;
            }
            let outcome = pusher.send_some().await;
            let message = outcome
                .as_ref()
                .err()
                .map(|error| format!("{error:#}"))
                .unwrap_or_default();
            match &outcome {
                _ if message == said => {}
                Ok(()) => tracing::info!("entries are being stored again"),
                Err(_) => tracing::warn!("cannot store entries, and will keep trying: {message}"),
            }
            said = message;
            match outcome {
                Ok(()) => retry = FIRST_RETRY,
                Err(_) if is_last => return Ok(()),
                Err(error) => {
                    stop.run_until_cancelled(sleep(if is_refusal(&error) {
                        AFTER_A_REFUSAL
                    } else {
                        retry
                    }))
                    .await;
                    retry = LONGEST_RETRY.min(retry * 2);
                }
            }
        }
    }

    /// What has just changed goes before a backlog.
    fn hurry(&mut self, changed: Vec<String>) {
        let mut fresh = HashSet::new();
        let changed: Vec<_> = changed
            .into_iter()
            .filter(|id| fresh.insert(id.clone()))
            .collect();
        self.due.retain(|id| !fresh.contains(id));
        changed
            .into_iter()
            .rev()
            .for_each(|id| self.due.push_front(id));
    }

    /// One request. After a failure, what was in it is still due, and the next receipt says where it stands.
    pub async fn send_some(&mut self) -> anyhow::Result<()> {
        let first: Vec<String> = self
            .due
            .iter()
            .take(MAX_TRANSCRIPTS_IN_A_BATCH)
            .cloned()
            .collect();
        let asks: Vec<_> = first
            .iter()
            .filter(|id| !self.known.contains_key(*id))
            .cloned()
            .collect();
        let (mut updates, mut room, mut finished) = (Vec::new(), BATCH_BYTES, HashSet::new());
        let mut sent = HashMap::new();
        // They go in order, so that the feed is in the order of their activity.
        for id in first.iter().take_while(|id| !asks.contains(id)) {
            let Some((update, bytes)) = self.next_update(id, room).await else {
                finished.insert(id);
                continue;
            };
            let total =
                update.after.as_ref().map_or(0, |(total, _)| *total) + update.entries.len() as u64;
            let (metadata_hash, metadata_bytes) = hash_of(&update);
            let is_all = bytes < room || total >= update.metadata.summary.total;
            let (reaches, entries) = (
                (update.generation, total, update.fingerprint.clone()),
                update.entries.len() as u64,
            );
            sent.insert(
                id,
                Sent {
                    reaches,
                    metadata_hash,
                    entries,
                    is_all,
                },
            );
            updates.push(update);
            room = room.saturating_sub(bytes + metadata_bytes);
            if room == 0 {
                break;
            }
        }
        let is_needed = first.is_empty() || !asks.is_empty() || !updates.is_empty();
        let mut receipt = if is_needed {
            self.destination
                .send(UpdateBatch {
                    sent: Time::now(),
                    asks: asks.clone(),
                    updates,
                })
                .await?
        } else {
            Receipt::new()
        };
        for id in asks.iter().chain(sent.keys().copied()) {
            let stored = receipt.remove(id).ok_or_else(|| {
                Code::BadGateway.with("The gateway's answer leaves a transcript out.")
            })?;
            let now = stored
                .generations
                .last()
                .filter(|_| stored.removed.is_none())
                .map(|last| (last.number, last.total, last.fingerprint.clone()));
            let met = sent
                .get(id)
                .filter(|sent| Some(&sent.reaches) == now.as_ref());
            self.progress.entries_sent += met.map_or(0, |sent| sent.entries);
            finished.extend(met.filter(|sent| sent.is_all).map(|_| id));
            self.known.insert(
                id.clone(),
                Known {
                    stored,
                    metadata_hash: met.map(|sent| sent.metadata_hash),
                },
            );
        }
        self.due.retain(|id| !finished.contains(id));
        Ok(())
    }

    /// `None` if there is nothing to send.
    async fn next_update(&mut self, id: &str, room: usize) -> Option<(TranscriptUpdate, usize)> {
        let known = self.known.get(id)?;
        self.progress.unread.remove(id);
        self.progress
            .deleted
            .extend((known.stored.removed == Some(Removal::Deleted)).then(|| id.into()));
        let (update, bytes) = match self.reader.update(id, &known.stored, room).await {
            Ok(update) => update?,
            Err(error) => {
                self.revisit
                    .extend((error.code != Code::NotFound).then(|| id.into()));
                self.progress.unread.insert(id.into(), error.to_string());
                return None;
            }
        };
        self.revisit.extend(
            update
                .metadata
                .activity
                .has_running_process()
                .then(|| id.into()),
        );
        let is_stored = update.entries.is_empty()
            && update
                .after
                .as_ref()
                .is_some_and(|(_, fingerprint)| *fingerprint == update.fingerprint);
        (!is_stored || known.metadata_hash != Some(hash_of(&update).0)).then_some((update, bytes))
    }
}

/// Its card's hash, and size.
fn hash_of(update: &TranscriptUpdate) -> (u64, usize) {
    let json = serde_json::to_vec(&update.metadata).expect("JSON is written to memory");
    (xxhash_rust::xxh3::xxh3_64(&json), json.len())
}
