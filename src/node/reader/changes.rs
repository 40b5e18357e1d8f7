//! Turns the journal into a stream of changes to the transcripts that a reader may see.

use std::collections::{HashMap, HashSet};

use futures_util::{Stream, StreamExt, stream};
use tokio::time::{Instant, sleep_until};
use xxhash_rust::xxh3::xxh3_64;

use super::local::LocalReader;
use crate::{
    ingest::roots::SessionId,
    model::{Change, Gone},
};

/// One stream's position. It reads the journal in rounds with a pause between them, so that a busy
/// transcript gives one change for each round.
struct Follower {
    reader: LocalReader,
    /// The last journal sequence number that has been read.
    seen: u64,
    /// The transcripts that the caller can see. It is told of a removal only for one of these.
    visible: HashSet<SessionId>,
    /// This is kept apart from `visible`, because most transcripts never change.
    sent: HashMap<SessionId, Sent>,
    /// The rest of the current round, reversed so that `pop` gives the oldest change.
    pending: Vec<SessionId>,
    next_round: Instant,
}

/// The last summary of a transcript that a stream has sent.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Sent {
    hash: u64,
    /// A caller that has asked for the summary since may have seen a state that has passed again,
    /// and so needs even an equal one.
    requests: u32,
}

/// Returns an endless stream of the changes that happen from now on.
pub(super) fn follow(reader: LocalReader) -> impl Stream<Item = Change> {
    let seen = reader.parts.catalog.journal.latest();
    let visible = reader
        .visible(reader.parts.catalog.all())
        .map(|(transcript, _)| transcript.id().clone())
        .collect();
    let follower = Follower {
        reader,
        seen,
        visible,
        sent: HashMap::new(),
        pending: Vec::new(),
        next_round: Instant::now(),
    };
    stream::unfold(follower, |mut follower| async {
        Some((follower.next().await, follower))
    })
    .filter_map(std::future::ready)
}

impl Follower {
    /// Waits for the next change. Returns `None` if the caller may not see it, or would see no
    /// difference.
    async fn next(&mut self) -> Option<Change> {
        let catalog = &self.reader.parts.catalog;
        if self.pending.is_empty() {
            catalog.journal.wait_for_change(self.seen).await;
            sleep_until(self.next_round).await;
            (self.pending, self.seen) = catalog.journal.changes_since(self.seen);
            self.pending.reverse();
        }
        let id = self.pending.pop()?;
        self.next_round = Instant::now() + Change::MIN_INTERVAL;

        let known = catalog.get(id.as_str());
        let current = self.reader.visible(known.clone()).next();
        if let Some((transcript, snapshot)) = current {
            let requests = transcript.summary_requests();
            let summary = self.reader.summarize_for_stream(&transcript, &snapshot);
            let json = serde_json::to_vec(&summary).expect("JSON is written to memory");
            let sent = Sent {
                hash: xxh3_64(&json),
                requests,
            };
            self.visible.insert(id.clone());
            let is_new = self.sent.insert(id, sent) != Some(sent);
            return is_new.then(|| Change::Summary(summary.into()));
        }
        // A transcript that has lost its snapshot is not gone, and changes again when it has one.
        if known.is_some_and(|transcript| !transcript.has_snapshot()) {
            return None;
        }
        self.sent.remove(&id);
        self.visible.take(&id)?;
        Some(Change::Gone(Gone {
            id: id.to_string(),
            workspace: self.reader.workspace().map(Into::into),
        }))
    }
}
