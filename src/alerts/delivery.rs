//! Sends an episode's alert through each channel, and tries again until it has arrived.

use std::time::Duration;

use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use tokio::{
    sync::{Semaphore, watch},
    time::sleep,
};
use tokio_util::sync::CancellationToken;
use utoipa::ToSchema;

use super::{
    alert::{Alert, AlertKind},
    channel::{ATTEMPT_TIMEOUT, Channel},
    store::{DeliveryRow, Progress},
};
use crate::{
    model::Summary,
    store::{
        audit::{Actor, Audit, Event, Subject},
        db::Db,
    },
    support::{
        error::{Code, Result},
        random,
        time::{Period, Time},
    },
};

/// The actor of the events that record alerts.
pub(crate) const ACTOR: &str = "alerts";
const SENT_EVENT: &str = "alert.sent";

const MAX_ATTEMPTS_AT_ONCE: usize = 16;
/// If the sender dies during an attempt, another may try after this long.
const CLAIM: Period = Period(ATTEMPT_TIMEOUT.as_millis() as i64 + 5000);
const FIRST_RETRY_MS: i64 = 2000;
const MAX_RETRY_MS: i64 = 5 * 60_000;
const GIVE_UP_AFTER_MS: i64 = 60 * 60_000;
const DATABASE_RETRY: Duration = Duration::from_secs(2);

pub(crate) struct AlertSettings {
    pub channels: Vec<Channel>,
    pub kinds: Vec<AlertKind>,
    /// How long an episode must last before it gives an alert.
    pub after: Duration,
    pub is_private: bool,
    /// Where the dashboard is, with no slash at its end.
    pub base_url: String,
}

pub(crate) struct Alerts {
    pub(super) settings: AlertSettings,
    pub(super) db: Db,
    audit: Audit,
    /// Each channel has permits of its own, so that a slow one delays no other.
    permits: Vec<Semaphore>,
}

/// An episode whose alert is to be sent.
pub(super) struct Episode {
    /// Names the session and the kind of episode in the database.
    pub subject: String,
    pub kind: AlertKind,
    pub since: Time,
    /// The session's latest summary.
    pub summary: watch::Receiver<Summary>,
    pub ended: CancellationToken,
}

/// How a test alert fared in one channel.
#[derive(Serialize, Deserialize, ToSchema)]
pub(crate) struct TestResult {
    /// One of `webhook`, `command` and `desktop`.
    pub channel: String,
    /// Why the alert was not delivered, if it was not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

impl Alerts {
    pub fn new(settings: AlertSettings, db: Db, audit: Audit) -> Self {
        let permits = settings.channels.iter();
        Self {
            permits: permits
                .map(|_| Semaphore::new(MAX_ATTEMPTS_AT_ONCE))
                .collect(),
            db: db.for_org(Actor::DEFAULT_ORG),
            settings,
            audit,
        }
    }

    /// Sends a test alert once through each channel.
    pub async fn send_test(&self, actor: Actor) -> Result<Vec<TestResult>> {
        if self.settings.channels.is_empty() {
            return Err(Code::BadRequest.with(
                "This service sends no alerts; start it with --alert-webhook, --alert-command or --alert-desktop.",
            ));
        }
        let alert = Alert::test(&self.settings.base_url);
        let id = format!("msg_{}", random::id());
        let send = async |channel: &Channel| {
            let subject = Subject {
                tool: Some(channel.name().into()),
                ..Subject::default()
            };
            let event = Event::new(SENT_EVENT, actor.clone(), subject);
            self.audit.record(event).await?;
            let outcome = channel.send(&id, &alert).await;
            Ok(TestResult {
                channel: channel.name().into(),
                error: outcome.err().map(|error| format!("{error:#}")),
            })
        };
        let mut tests = Vec::new();
        for channel in &self.settings.channels {
            tests.push(send(channel));
        }
        join_all(tests).await.into_iter().collect()
    }

    /// Returns once every channel has the alert or has been given up on, or the episode has ended.
    pub(super) async fn deliver(&self, episode: Episode) {
        if !episode.lasts(self.settings.after).await {
            return;
        }
        let mut deliveries = Vec::new();
        for (channel, permits) in self.settings.channels.iter().zip(&self.permits) {
            deliveries.push(self.deliver_through(channel, permits, &episode));
        }
        join_all(deliveries).await;
    }

    async fn deliver_through(&self, channel: &Channel, permits: &Semaphore, episode: &Episode) {
        let row = DeliveryRow {
            db: &self.db,
            subject: &episode.subject,
            channel: channel.name(),
        };
        while let Err(error) = row.begin(episode.kind, episode.since).await {
            tracing::warn!("cannot record an alert, and will try again: {error}");
            if !episode.lasts(DATABASE_RETRY).await {
                return;
            }
        }
        loop {
            let attempt = self.attempt_if_due(channel, permits, &row, episode).await;
            let pause = attempt.unwrap_or_else(|error| {
                tracing::warn!("cannot record an alert, and will try again: {error}");
                Some(DATABASE_RETRY)
            });
            match pause {
                Some(pause) if episode.lasts(pause).await => {}
                _ => return,
            }
        }
    }

    /// Returns how long to wait before calling this again, or `None` if there is no more to do.
    async fn attempt_if_due(
        &self,
        channel: &Channel,
        permits: &Semaphore,
        row: &DeliveryRow<'_>,
        episode: &Episode,
    ) -> Result<Option<Duration>> {
        let Some(_permit) = episode.ended.run_until_cancelled(permits.acquire()).await else {
            return Ok(None);
        };
        let Some(progress) = row.progress().await?.filter(|progress| !progress.is_sent) else {
            return Ok(None);
        };
        let now = Time::now();
        if progress.attempts > 0 && now.0 > progress.due_at.0 + GIVE_UP_AFTER_MS {
            return Ok(None);
        }
        if progress.claimed_until > now {
            return Ok(Some(Period(progress.claimed_until.0 - now.0).duration()));
        }
        let summary = episode.summary.borrow().clone();
        if !self.claim(row, &progress, &summary).await? {
            return Ok(Some(Duration::ZERO));
        }
        let mut alert = Alert::new(
            episode.kind,
            episode.since,
            &summary,
            &self.settings.base_url,
        );
        if self.settings.is_private {
            alert = alert.without_transcript_text();
        }
        let retry_at = channel.send(&progress.id, &alert).await.err().map(|error| {
            tracing::warn!("cannot send an alert by {}: {error:#}", channel.name());
            Period(MAX_RETRY_MS.min(FIRST_RETRY_MS << progress.attempts.min(20))).after_now()
        });
        row.finish_attempt(&progress.id, retry_at).await?;
        Ok(retry_at.map(|_| Duration::ZERO))
    }

    /// Takes the next attempt, unless another replica has. The first is committed with the audit
    /// event, because even an attempt that fails may have shown the alert to the receiver.
    async fn claim(
        &self,
        row: &DeliveryRow<'_>,
        progress: &Progress,
        summary: &Summary,
    ) -> Result<bool> {
        let mut transaction = self.db.begin().await?;
        let claim = row.claim(progress, CLAIM.after_now());
        if transaction.execute(vec![claim]).await? == 0 {
            return Ok(false);
        }
        if progress.attempts > 0 {
            transaction.commit().await?;
            return Ok(true);
        }
        let subject = Subject {
            workspace: summary.workspace.clone(),
            session: Some(summary.id.clone()),
            tool: Some(row.channel.into()),
            ..Subject::default()
        };
        let event = Event::new(SENT_EVENT, Actor::named(ACTOR), subject);
        self.audit.commit_with(transaction, event).await?;
        Ok(true)
    }
}

impl Episode {
    /// Waits, and returns whether the episode is still going on.
    async fn lasts(&self, duration: Duration) -> bool {
        self.ended.run_until_cancelled(sleep(duration)).await;
        !self.ended.is_cancelled()
    }
}
