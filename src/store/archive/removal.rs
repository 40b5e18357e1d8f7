//! Removes stored transcripts: by an admin's word, by their age, or with their workspace.

use std::{sync::Arc, time::Duration};

use super::{Archive, KEPT, Removal, StoredState, from_json, json};
use crate::{
    store::{
        audit::{Actor, Event, Subject},
        db::{Durability, sql},
        search::{Batch, Index, Source},
    },
    support::{error::Result, time::Time},
};

const SWEEP_EVERY: Duration = Duration::from_secs(3600);
const DAY_MS: i64 = 86_400_000;

impl Archive {
    /// Its row stays, so that a node does not send it again. False if there is none that last grew before `grown_before`.
    pub async fn remove(
        &self,
        workspace: &str,
        session: &str,
        why: Removal,
        grown_before: Time,
    ) -> Result<bool> {
        let _index = self.lock_index().await?;
        let find = || {
            sql!(
                "SELECT * FROM archive_transcripts WHERE workspace = $1 AND session = $2 AND card IS NOT NULL AND grown < $3",
                workspace,
                session,
                grown_before
            )
        };
        if self.db.rows(find()).await?.is_empty() {
            return Ok(false);
        }
        // If the rest then fails, the backlog puts the terms back.
        let requeue = sql!(
            "INSERT INTO archive_backlog VALUES ($1, $2, 0) ON CONFLICT DO NOTHING",
            workspace,
            session
        );
        self.db.commit(Durability::Crash, vec![requeue]).await?;
        let mut terms = Batch::with_room(0);
        terms.remove(&Source {
            owner: workspace.into(),
            session: session.into(),
        });
        Index(self.db.clone()).commit(terms).await?;

        let mut locked = self.lock(workspace).await?;
        let Some(row) = locked.transaction.run(find()).await?.pop() else {
            return Ok(false);
        };
        let stored = StoredState {
            removed: Some(why),
            ..from_json(&row.get::<String>("stored")?)?
        };
        locked.bytes = locked.bytes.saturating_sub(row.unsigned("bytes")?);
        for statement in [
            sql!(
                "DELETE FROM archive_chunks WHERE workspace = $1 AND session = $2",
                workspace,
                session
            ),
            sql!(
                "DELETE FROM archive_usage WHERE workspace = $1 AND session = $2",
                workspace,
                session
            ),
            sql!(
                "DELETE FROM archive_backlog WHERE workspace = $1 AND session = $2",
                workspace,
                session
            ),
            sql!(
                "UPDATE archive_transcripts SET card = NULL, bytes = 0, stored = $3, revision = $4 WHERE workspace = $1 AND session = $2",
                workspace,
                session,
                json(&stored),
                locked.revision,
            ),
        ] {
            locked.transaction.run(statement).await?;
        }
        self.release(locked).await.map(|()| true)
    }

    /// A transcript, then its subagents at any depth.
    pub async fn family(&self, workspace: &str, session: &str) -> Result<Vec<String>> {
        let (mut family, mut next) = (vec![session.to_owned()], 0);
        while let Some(parent) = family.get(next) {
            let children = sql!(
                "SELECT session FROM archive_transcripts WHERE workspace = $1 AND parent = $2 AND card IS NOT NULL AND session <> $3",
                workspace,
                parent,
                session
            );
            for row in self.db.rows(children).await? {
                family.push(row.get("session")?);
            }
            next += 1;
        }
        Ok(family)
    }

    pub(super) async fn keep_within_age(self: Arc<Self>) -> anyhow::Result<()> {
        loop {
            if let Err(error) = self.expire().await {
                tracing::warn!(
                    "cannot remove old transcripts, and will try again in an hour: {error}"
                );
            }
            tokio::time::sleep(SWEEP_EVERY).await;
        }
    }

    async fn expire(&self) -> Result<()> {
        let Some(days) = self.policy.keep_days else {
            return Ok(());
        };
        let before = Time(Time::now().0 - i64::from(days) * DAY_MS);
        loop {
            let old = sql!(
                "SELECT workspace, session, org, id FROM archive_transcripts LEFT JOIN workspaces ON uid = workspace
                 WHERE card IS NOT NULL AND grown < $1 LIMIT 1000",
                before
            );
            let old = self.db.rows(old).await?;
            for row in &old {
                let (workspace, session) = (
                    row.get::<String>("workspace")?,
                    row.get::<String>("session")?,
                );
                if self
                    .remove(&workspace, &session, Removal::Expired, before)
                    .await?
                {
                    let org = row
                        .get::<Option<String>>("org")?
                        .unwrap_or(Actor::DEFAULT_ORG.into());
                    let subject = Subject {
                        workspace: row.get("id")?,
                        session: Some(session),
                        ..Subject::default()
                    };
                    self.audit
                        .record(Event::new(
                            "transcript.expired",
                            Actor {
                                org,
                                ..Actor::named("retention")
                            },
                            subject,
                        ))
                        .await?;
                }
            }
            if old.is_empty() {
                return Ok(());
            }
        }
    }

    /// All that workspaces which no longer exist had stored.
    pub async fn remove_orphans(&self) -> Result<()> {
        let orphans = sql!(
            "SELECT workspace FROM archive_workspaces WHERE workspace <> $1 AND NOT EXISTS (SELECT 1 FROM workspaces WHERE uid = workspace)",
            KEPT
        );
        for row in self.db.rows(orphans).await? {
            let workspace: String = row.get("workspace")?;
            for row in self.db.rows(sql!("SELECT session FROM archive_transcripts WHERE workspace = $1 AND card IS NOT NULL", &workspace)).await? {
                self.remove(&workspace, &row.get::<String>("session")?, Removal::Deleted, Time(i64::MAX)).await?;
            }
            // A push that was on its way may have stored more, which the next sweep finds.
            let statements = vec![
                sql!(
                    "DELETE FROM archive_transcripts WHERE workspace = $1 AND card IS NULL",
                    &workspace
                ),
                sql!(
                    "DELETE FROM archive_workspaces WHERE workspace = $1 AND NOT EXISTS (SELECT 1 FROM archive_transcripts WHERE workspace = $1)",
                    &workspace
                ),
            ];
            self.db.commit(Durability::Crash, statements).await?;
        }
        Ok(())
    }
}
