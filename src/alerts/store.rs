//! Records each episode's deliveries in the database, which restarts and replicas share.

use super::{
    alert::AlertKind,
    episodes::{SAME_CONFLICT_MS, SAME_EPISODE_MS},
};
use crate::{
    store::db::{Db, Durability, Statement, sql},
    support::{
        error::Result,
        random,
        time::{DAY_MS, Time},
    },
};

/// The row of an episode that has ended is kept for this long, in case the same one is seen again.
const KEPT_AFTER_END_MS: i64 = 2 * DAY_MS;
/// Any row is kept for this long, since an episode may end while no service is running.
const KEPT_MS: i64 = 90 * DAY_MS;

/// One episode's delivery through one channel.
pub(super) struct DeliveryRow<'a> {
    pub db: &'a Db,
    pub subject: &'a str,
    pub channel: &'static str,
}

pub(super) struct Progress {
    pub id: String,
    pub due_at: Time,
    pub attempts: u64,
    pub claimed_until: Time,
    pub is_sent: bool,
}

impl DeliveryRow<'_> {
    /// Starts a delivery for the episode that began at `since`, unless the row is already that
    /// episode's.
    pub async fn begin(&self, kind: AlertKind, since: Time) -> Result<()> {
        // The row's episode is an earlier one if it began before the first of these times, or was
        // seen to end. It must also not have ended after the second.
        let (began_before, ended_before) = match kind {
            // A summary does not say when a conflict began, so only its end tells two apart.
            AlertKind::Conflict => (0, since.0 - SAME_CONFLICT_MS),
            AlertKind::Finished => (since.0, i64::MAX),
            AlertKind::Waiting | AlertKind::Stuck => (since.0 - SAME_EPISODE_MS, i64::MAX),
        };
        let start = sql!(
            "INSERT INTO alerts (subject, channel, id, since, due_at, attempts, claimed_until)
             VALUES ($1, $2, $3, $4, $5, 0, 0)
             ON CONFLICT (subject, channel) DO UPDATE
             SET id = $3, since = $4, due_at = $5, attempts = 0, claimed_until = 0, sent_at = NULL
             WHERE alerts.since < CASE WHEN alerts.ended_at IS NULL THEN $6 ELSE $4 END
             AND COALESCE(alerts.ended_at, 0) < $7",
            self.subject,
            self.channel,
            format!("msg_{}", hex::encode(random::bytes::<16>())),
            since,
            Time::now(),
            began_before,
            ended_before,
        );
        let reopen = sql!(
            "UPDATE alerts SET ended_at = NULL WHERE subject = $1 AND channel = $2",
            self.subject,
            self.channel,
        );
        self.db
            .commit(Durability::Crash, vec![start, reopen])
            .await?;
        Ok(())
    }

    pub async fn progress(&self) -> Result<Option<Progress>> {
        let select = sql!(
            "SELECT * FROM alerts WHERE subject = $1 AND channel = $2",
            self.subject,
            self.channel,
        );
        let Some(row) = self.db.optional_row(select).await? else {
            return Ok(None);
        };
        Ok(Some(Progress {
            id: row.get("id")?,
            due_at: Time(row.get("due_at")?),
            attempts: row.unsigned("attempts")?,
            claimed_until: Time(row.get("claimed_until")?),
            is_sent: row.time("sent_at")?.is_some(),
        }))
    }

    /// Returns the statement that takes the next attempt. It changes no row if another replica has
    /// taken that attempt.
    pub fn claim(&self, progress: &Progress, until: Time) -> Statement {
        sql!(
            "UPDATE alerts SET attempts = attempts + 1, claimed_until = $5
             WHERE subject = $1 AND channel = $2 AND id = $3 AND attempts = $4 AND sent_at IS NULL",
            self.subject,
            self.channel,
            &progress.id,
            progress.attempts,
            until,
        )
    }

    /// Records that an attempt succeeded, or else when the next may be made.
    pub async fn finish_attempt(&self, id: &str, retry_at: Option<Time>) -> Result<()> {
        let update = sql!(
            "UPDATE alerts SET claimed_until = $4, sent_at = $5
             WHERE subject = $1 AND channel = $2 AND id = $3",
            self.subject,
            self.channel,
            id,
            retry_at.unwrap_or_default(),
            retry_at.is_none().then(Time::now),
        );
        self.db.commit(Durability::Crash, vec![update]).await?;
        Ok(())
    }
}

/// Records the end of the subject's episode, if that began before `before`.
pub(super) async fn end_episode(db: &Db, subject: &str, before: Time) -> Result<()> {
    let update = sql!(
        "UPDATE alerts SET ended_at = $2 WHERE subject = $1 AND ended_at IS NULL AND since <= $3",
        subject,
        Time::now(),
        before,
    );
    db.commit(Durability::Crash, vec![update]).await?;
    Ok(())
}

pub(super) async fn prune(db: &Db) -> Result<()> {
    let now = Time::now().0;
    let delete = sql!(
        "DELETE FROM alerts WHERE ended_at < $1 OR due_at < $2",
        now - KEPT_AFTER_END_MS,
        now - KEPT_MS,
    );
    db.commit(Durability::Crash, vec![delete]).await?;
    Ok(())
}
