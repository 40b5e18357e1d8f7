//! Streams the changes to a pushed workspace's summaries.
//!
//! A summary changes when a node writes to its transcript, and also when time passes in silence,
//! as when a working transcript becomes stuck.

use std::{collections::HashMap, time::Duration};

use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};
use tokio::sync::watch;

use super::{ArchiveReader, transcript::ArchivedTranscript};
use crate::{
    model::{Change, Gone},
    store::db::sql,
    support::{error::Result, time::Time},
};

const RETRY_DELAY: Duration = Duration::from_secs(1);
/// A transcript that has been silent for this long no longer changes state by itself.
const MAX_SILENCE_MS: i64 = 13 * 3_600_000;

struct Follower {
    reader: ArchiveReader,
    written: watch::Receiver<()>,
    /// The last revision of the workspace whose changes have been sent.
    revision: u64,
    /// When each transcript's state will next change by itself.
    timers: HashMap<String, Time>,
}

/// Returns the changes that happen from now on.
pub(super) async fn follow(reader: ArchiveReader) -> Result<BoxStream<'static, Change>> {
    let follower = Follower::start(reader).await?;
    let batches = stream::unfold(follower, |mut follower| async {
        let changes = follower.next_changes().await;
        Some((stream::iter(changes), follower))
    });
    Ok(batches.flatten().boxed())
}

impl Follower {
    async fn start(reader: ArchiveReader) -> Result<Self> {
        let db = reader.db.clone();
        // Subscribe before reading the revision, so that no write in between is missed.
        let written = reader.archive.notifier.follow(&reader.uid);
        let select_revision = sql!(
            "SELECT revision FROM archive_workspaces WHERE workspace = $1",
            &reader.uid
        );
        let revision = match db.optional_row(select_revision).await? {
            Some(row) => row.unsigned("revision")?,
            None => 0,
        };
        // The `heard` column says when the node last sent an update.
        let select_recent = sql!(
            "SELECT * FROM archive_transcripts WHERE workspace = $1 AND heard > $2",
            &reader.uid,
            Time::now().0 - MAX_SILENCE_MS
        );
        let mut follower = Self {
            reader,
            written,
            revision,
            timers: HashMap::new(),
        };
        for row in db.rows(select_recent).await? {
            if let Some(transcript) = ArchivedTranscript::from_row(&row)? {
                follower.reset_timer(&transcript, Time::now());
            }
        }
        Ok(follower)
    }

    /// Waits for a write or a timer, and returns the resulting changes, which may be none.
    async fn next_changes(&mut self) -> Vec<Change> {
        tokio::time::sleep(Change::MIN_INTERVAL).await;
        let wait_ms = match self.timers.values().min() {
            Some(at) => (at.0 - Time::now().0).max(0),
            None => MAX_SILENCE_MS,
        };
        // A timeout is not an error here, since it means that a timer is due.
        let _ = tokio::time::timeout(
            Duration::from_millis(wait_ms as u64),
            self.written.changed(),
        )
        .await;
        let mut changes = Vec::new();
        if let Err(error) = self.collect_changes(&mut changes).await {
            tracing::debug!(%error, "cannot read a workspace's changes, and will try again");
            tokio::time::sleep(RETRY_DELAY).await;
            self.written.mark_changed();
        }
        changes
    }

    /// Adds to `changes` as it goes, so that those found before a failure are still sent.
    async fn collect_changes(&mut self, changes: &mut Vec<Change>) -> Result<()> {
        let db = self.reader.db.clone();
        let now = Time::now();
        let select_written = sql!(
            "SELECT * FROM archive_transcripts WHERE workspace = $1 AND revision > $2
             ORDER BY revision",
            &self.reader.uid,
            self.revision
        );
        for row in db.rows(select_written).await? {
            let transcript = ArchivedTranscript::from_row(&row)?;
            changes.push(self.track(row.get("session")?, transcript).await?);
            self.revision = row.unsigned("revision")?;
        }
        let due: Vec<_> = self
            .timers
            .iter()
            .filter(|(_, at)| **at <= now)
            .map(|(id, _)| id.clone())
            .collect();
        for id in due {
            let transcript = ArchivedTranscript::find(&db, &self.reader.uid, &id).await?;
            changes.push(self.track(id, transcript).await?);
        }
        Ok(())
    }

    /// Updates a transcript's timer, and returns the change to send. `None` means it was removed.
    async fn track(
        &mut self,
        id: String,
        transcript: Option<ArchivedTranscript>,
    ) -> Result<Change> {
        let Some(transcript) = transcript else {
            self.timers.remove(&id);
            let workspace = self.reader.workspace.clone();
            return Ok(Change::Gone(Gone { id, workspace }));
        };
        let now = Time::now();
        let mut summary = self.reader.summarize(&transcript, now);
        self.reader.add_price(&mut summary).await?;
        self.reset_timer(&transcript, now);
        Ok(Change::Summary(summary.into()))
    }

    fn reset_timer(&mut self, transcript: &ArchivedTranscript, now: Time) {
        match transcript.next_change(now, self.reader.archive.policy.stuck_after) {
            Some(at) => self.timers.insert(transcript.id().to_owned(), at),
            None => self.timers.remove(transcript.id()),
        };
    }
}
