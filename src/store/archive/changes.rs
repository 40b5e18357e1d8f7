//! A pushed workspace's changes: those that are stored, and those that time alone brings.

use std::{collections::HashMap, time::Duration};

use futures_util::{
    StreamExt,
    stream::{
        BoxStream, {self},
    },
};
use tokio::sync::watch;

use super::{ArchiveReader, row::Archived};
use crate::{
    model::{Change, Gone},
    store::db::sql,
    support::{error::Result, time::Time},
};

const RETRY_AFTER: Duration = Duration::from_secs(1);
/// Longer than any silence that changes a state.
const RECENT_MS: i64 = 13 * 3_600_000;

struct Follower {
    reader: ArchiveReader,
    wake: watch::Receiver<()>,
    revision: u64,
    /// When each transcript's state will next change by itself.
    alarms: HashMap<String, Time>,
}

pub(super) async fn follow(reader: ArchiveReader) -> Result<BoxStream<'static, Change>> {
    let (db, wake) = (
        reader.archive.db.clone(),
        reader.archive.notifier.follow(&reader.uid),
    );
    let head = db
        .rows(sql!(
            "SELECT revision FROM archive_workspaces WHERE workspace = $1",
            &reader.uid
        ))
        .await?
        .pop();
    let recent = sql!(
        "SELECT * FROM archive_transcripts WHERE workspace = $1 AND heard > $2",
        &reader.uid,
        Time::now().0 - RECENT_MS
    );
    let mut follower = Follower {
        reader,
        wake,
        revision: head.map_or(Ok(0), |row| row.unsigned("revision"))?,
        alarms: HashMap::new(),
    };
    for row in db.rows(recent).await? {
        follower.note(row.get("session")?, Archived::of(&row)?);
    }
    let rounds = stream::unfold(follower, |mut follower| async {
        Some((stream::iter(follower.next().await), follower))
    });
    Ok(rounds.flatten().boxed())
}

impl Follower {
    async fn next(&mut self) -> Vec<Change> {
        tokio::time::sleep(Change::PAUSE).await;
        let wait = self
            .alarms
            .values()
            .min()
            .map_or(RECENT_MS, |at| (at.0 - Time::now().0).max(0));
        let _ = tokio::time::timeout(Duration::from_millis(wait as u64), self.wake.changed()).await;
        let mut changes = Vec::new();
        if self.read(&mut changes).await.is_err() {
            tokio::time::sleep(RETRY_AFTER).await;
            self.wake.mark_changed();
        }
        changes
    }

    async fn read(&mut self, changes: &mut Vec<Change>) -> Result<()> {
        let (archive, uid, now) = (
            self.reader.archive.clone(),
            self.reader.uid.clone(),
            Time::now(),
        );
        let written = sql!(
            "SELECT * FROM archive_transcripts WHERE workspace = $1 AND revision > $2 ORDER BY revision",
            &uid,
            self.revision
        );
        for row in archive.db.rows(written).await? {
            changes.push(self.note(row.get("session")?, Archived::of(&row)?));
            self.revision = row.unsigned("revision")?;
        }
        let due: Vec<_> = self
            .alarms
            .iter()
            .filter(|(_, at)| **at <= now)
            .map(|(id, _)| id.clone())
            .collect();
        for id in due {
            let found = archive.find(&uid, &id).await?;
            changes.push(self.note(id, found));
        }
        Ok(())
    }

    fn note(&mut self, id: String, found: Option<Archived>) -> Change {
        let now = Time::now();
        match found
            .as_ref()
            .and_then(|found| found.next_change(now, self.reader.archive.policy.stuck_after))
        {
            Some(at) => self.alarms.insert(id.clone(), at),
            None => self.alarms.remove(&id),
        };
        match found {
            Some(found) => Change::Summary(self.reader.summary_of(&found, now).into()),
            None => Change::Gone(Gone {
                id,
                workspace: self.reader.workspace.clone(),
            }),
        }
    }
}
