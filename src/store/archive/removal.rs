//! Removes stored transcripts when an admin deletes them, they expire, or their workspace is gone.
//!
//! In the SQL here, `card IS NOT NULL` selects transcripts that have not been removed, and `grown`
//! is when a transcript last gained an entry.

use std::{sync::Arc, time::Duration};

use super::{
    Archive, KEPT, Removal, StoredState,
    json::{from_json, to_json},
    workspace_lock::WorkspaceLock,
};
use crate::{
    store::{
        audit::{Actor, Event, Subject},
        db::{Durability, Row, Statement, sql},
        search::SearchSource,
    },
    support::{
        error::Result,
        time::{DAY_MS, Time},
    },
};

const EXPIRY_INTERVAL: Duration = Duration::from_secs(3600);
const ANY_AGE: Time = Time(i64::MAX);

impl Archive {
    /// Removes a transcript's entries, usage and metadata. Its row stays, so that a node does not
    /// send it again. Returns false unless it is stored and last grew before `grown_before`.
    /// The `event` is committed with the removal.
    async fn remove(
        &self,
        workspace: &str,
        session: &str,
        reason: Removal,
        grown_before: Time,
        event: Option<Event>,
    ) -> Result<bool> {
        let select = || {
            sql!(
                "SELECT * FROM archive_transcripts
                 WHERE workspace = $1 AND session = $2 AND card IS NOT NULL AND grown < $3",
                workspace,
                session,
                grown_before
            )
        };
        if self.db.optional_row(select()).await?.is_none() {
            return Ok(false);
        }
        // Check again under the lock, because a push may have added entries meanwhile.
        let mut lock = WorkspaceLock::acquire(self, workspace).await?;
        let Some(row) = lock.transaction.run(select()).await?.pop() else {
            return Ok(false);
        };
        let mut state: StoredState = from_json(&row.get::<String>("stored")?)?;
        state.removed = Some(reason);
        lock.bytes = lock.bytes.saturating_sub(row.unsigned("bytes")?);
        for table in ["archive_chunks", "archive_usage"] {
            let text = format!("DELETE FROM {table} WHERE workspace = $1 AND session = $2");
            let delete = Statement::assembled(text).bind(workspace).bind(session);
            lock.transaction.run(delete).await?;
        }
        let mark_removed = sql!(
            "UPDATE archive_transcripts SET card = NULL, bytes = 0, stored = $3, revision = $4
             WHERE workspace = $1 AND session = $2",
            workspace,
            session,
            to_json(&state),
            lock.revision,
        );
        lock.transaction.run(mark_removed).await?;
        // If this call is cut short, the row makes the indexer finish removing the terms.
        let revision = lock.revision;
        let queue = sql!(
            "INSERT INTO archive_backlog VALUES ($1, $2, $3)",
            workspace,
            session,
            revision
        );
        lock.transaction.run(queue).await?;
        lock.commit(event).await?;
        let source = SearchSource::new(workspace, session);
        self.remove_from_index(source, revision).await?;
        tracing::debug!(workspace, session, "removed a stored transcript");
        Ok(true)
    }

    /// Deletes a transcript and its subagents for good, and returns whether any was stored.
    /// `event_for` makes the audit event for the deletion of the transcript with a given id.
    pub async fn delete(
        &self,
        workspace: &str,
        session: &str,
        event_for: impl Fn(&str) -> Option<Event>,
    ) -> Result<bool> {
        let mut deleted_any = false;
        // A subagent may be pushed during one round, and is then found by the next.
        loop {
            let mut deleted_now = false;
            // Subagents go first, so a retry after a failure still finds them through their parent.
            for id in self
                .with_descendants(workspace, session)
                .await?
                .iter()
                .rev()
            {
                deleted_now |= self
                    .remove(workspace, id, Removal::Deleted, ANY_AGE, event_for(id))
                    .await?;
            }
            if !deleted_now {
                return Ok(deleted_any);
            }
            deleted_any = true;
        }
    }

    /// Returns the transcript's id, followed by the ids of its subagents at any depth.
    async fn with_descendants(&self, workspace: &str, session: &str) -> Result<Vec<String>> {
        let mut ids = vec![session.to_owned()];
        let mut next = 0;
        while let Some(parent) = ids.get(next) {
            // Leaving out the first transcript ends the search even if the parents form a cycle.
            let children = sql!(
                "SELECT session FROM archive_transcripts
                 WHERE workspace = $1 AND parent = $2 AND card IS NOT NULL AND session <> $3",
                workspace,
                parent,
                session
            );
            for row in self.db.rows(children).await? {
                ids.push(row.get("session")?);
            }
            next += 1;
        }
        Ok(ids)
    }

    pub(super) async fn run_expiry(self: Arc<Self>) -> anyhow::Result<()> {
        loop {
            if let Err(error) = self.remove_expired().await {
                tracing::warn!(
                    "cannot remove old transcripts, and will try again in an hour: {error}"
                );
            }
            tokio::time::sleep(EXPIRY_INTERVAL).await;
            self.indexes.drop_unused();
        }
    }

    async fn remove_expired(&self) -> Result<()> {
        let Some(days) = self.policy.keep_days else {
            return Ok(());
        };
        let cutoff = Time(Time::now().0 - i64::from(days) * DAY_MS);
        loop {
            let select = sql!(
                "SELECT workspace, session, org, id
                 FROM archive_transcripts LEFT JOIN workspaces ON uid = workspace
                 WHERE card IS NOT NULL AND grown < $1 LIMIT 1000",
                cutoff
            );
            let expired = self.db.rows(select).await?;
            if expired.is_empty() {
                return Ok(());
            }
            for row in &expired {
                let workspace: String = row.get("workspace")?;
                let session: String = row.get("session")?;
                let event = expiry_event(row, session.clone())?;
                self.remove(&workspace, &session, Removal::Expired, cutoff, Some(event))
                    .await?;
            }
        }
    }

    /// Removes everything that was stored for workspaces which no longer exist.
    pub async fn remove_orphans(&self) -> Result<()> {
        let select = sql!(
            "SELECT workspace FROM archive_workspaces
             WHERE workspace <> $1 AND NOT EXISTS (SELECT 1 FROM workspaces WHERE uid = workspace)",
            KEPT
        );
        for row in self.db.rows(select).await? {
            let workspace: String = row.get("workspace")?;
            self.remove_workspace(&workspace).await?;
        }
        Ok(())
    }

    async fn remove_workspace(&self, workspace: &str) -> Result<()> {
        let select = sql!(
            "SELECT session FROM archive_transcripts WHERE workspace = $1 AND card IS NOT NULL",
            workspace
        );
        for row in self.db.rows(select).await? {
            let session: String = row.get("session")?;
            self.remove(workspace, &session, Removal::Deleted, ANY_AGE, None)
                .await?;
        }
        // A push that was in flight may have stored more. The workspace's row then stays, so that
        // the next call of `remove_orphans` finds the rest.
        let statements = vec![
            sql!(
                "DELETE FROM archive_transcripts WHERE workspace = $1 AND card IS NULL",
                workspace
            ),
            sql!(
                "DELETE FROM archive_workspaces WHERE workspace = $1
                 AND NOT EXISTS (SELECT 1 FROM archive_transcripts WHERE workspace = $1)",
                workspace
            ),
        ];
        self.db.commit(Durability::Crash, statements).await?;
        Ok(())
    }
}

/// Returns the audit event for an expired transcript. `row` has its workspace's `org` and `id`,
/// which are NULL for a transcript that a node kept.
fn expiry_event(row: &Row, session: String) -> Result<Event> {
    let mut actor = Actor::named("retention");
    if let Some(org) = row.get::<Option<String>>("org")? {
        actor.org = org;
    }
    let subject = Subject {
        workspace: row.get("id")?,
        session: Some(session),
        ..Subject::default()
    };
    Ok(Event::new("transcript.expired", actor, subject))
}
