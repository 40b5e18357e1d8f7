//! Follows the summaries, and starts and stops a delivery for each episode.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use anyhow::Context;
use futures_util::StreamExt;
use tokio::{
    sync::watch,
    time::{Instant, interval, sleep_until},
};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{
    alert::AlertKind,
    delivery::{Alerts, Episode},
    episodes::{SAME_EPISODE_MS, Seen, Update},
    store,
};
use crate::{
    model::{Change, ListQuery, Reader, State, States, Summary},
    support::{error::Result, tasks::Tasks, time::Time},
};

/// A session that has ended is remembered for at least this long, so its alert can be tried again.
const CLEANUP_INTERVAL: Duration = Duration::from_secs(60 * 60);
/// Many workspaces may ask for a new list at once, and one list then serves them all.
const LIST_DELAY: Duration = Duration::from_secs(1);
/// How soon the list is read again if a workspace did not answer.
const INCOMPLETE_LIST_DELAY: Duration = Duration::from_secs(30);

/// Starts to send alerts for the sessions of `reader`, if there is a channel to send them through.
pub(crate) fn start_watching(
    alerts: Arc<Alerts>,
    reader: Arc<dyn Reader>,
    service_started: Time,
    tasks: &Tasks,
) {
    if alerts.settings.channels.is_empty() {
        return;
    }
    tasks.spawn("alerts", move || {
        let watcher = Watcher {
            alerts: alerts.clone(),
            reader: reader.clone(),
            service_started,
            sessions: HashMap::new(),
        };
        watcher.run()
    });
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct SessionKey {
    workspace: Option<String>,
    id: String,
}

struct Session {
    seen: Seen,
    seen_at: Instant,
    episodes: HashMap<AlertKind, OpenEpisode>,
}

struct OpenEpisode {
    since: Time,
    summary: watch::Sender<Summary>,
    /// Dropping this ends the delivery.
    _delivery: DropGuard,
}

struct Watcher {
    alerts: Arc<Alerts>,
    reader: Arc<dyn Reader>,
    service_started: Time,
    sessions: HashMap<SessionKey, Session>,
}

impl Watcher {
    async fn run(mut self) -> anyhow::Result<()> {
        // The stream is opened before the first list, so that no change is missed in between.
        let mut changes = self.reader.changes().await?;
        let mut next_list = Some(Instant::now());
        let mut cleanup = interval(CLEANUP_INTERVAL);
        loop {
            tokio::select! {
                change = changes.next() => match change.context("the stream of changes ended")? {
                    Change::Summary(summary) => self.observe(&summary),
                    Change::Gone(gone) => self.forget(&SessionKey { workspace: gone.workspace, id: gone.id }),
                    Change::Refresh(_) => {
                        let soon = Instant::now() + LIST_DELAY;
                        next_list = Some(next_list.map_or(soon, |planned| planned.min(soon)));
                    }
                    // What was last known of the workspace stands until it comes back.
                    Change::Unreachable(_) => {}
                },
                () = sleep_until(next_list.unwrap_or_else(Instant::now)), if next_list.is_some() => {
                    let is_complete = self.observe_all().await?;
                    next_list = (!is_complete).then(|| Instant::now() + INCOMPLETE_LIST_DELAY);
                }
                _ = cleanup.tick() => {
                    self.sessions.retain(|_, session| {
                        !session.seen.has_ended() || session.seen_at.elapsed() < CLEANUP_INTERVAL
                    });
                    store::prune(&self.alerts.db).await?;
                }
            }
        }
    }

    /// Lists the sessions that have not ended. Returns false if a workspace did not answer.
    async fn observe_all(&mut self) -> Result<bool> {
        let live = [State::Waiting, State::Stuck, State::Working, State::Idle];
        let mut query = ListQuery {
            states: Some(States(live.into())),
            limit: ListQuery::MAX_LIMIT,
            ..ListQuery::default()
        };
        let mut unlisted: HashSet<_> = self.sessions.keys().cloned().collect();
        let mut unreachable = HashSet::new();
        loop {
            let listing = self.reader.list(&query).await?;
            for summary in &listing.transcripts {
                unlisted.remove(&SessionKey::of(summary));
                self.observe(summary);
            }
            unreachable.extend(listing.unreachable.into_iter().flatten().map(Some));
            let Some(next) = listing.next else { break };
            query.after = Some(next.parse()?);
        }
        for key in unlisted {
            if !unreachable.contains(&key.workspace) && !self.sessions[&key].seen.has_ended() {
                self.forget(&key);
            }
        }
        Ok(unreachable.is_empty())
    }

    fn observe(&mut self, summary: &Summary) {
        // A subagent's state shows in its parent's.
        if !summary.is_top_level() {
            return;
        }
        let key = SessionKey::of(summary);
        let earlier = self.sessions.remove(&key);
        let update = Update {
            summary,
            earlier: earlier.as_ref().map(|session| session.seen),
            service_started: self.service_started,
        };
        let seen = Seen::of(summary);
        let mut episodes = earlier.map(|session| session.episodes).unwrap_or_default();
        for &kind in &self.alerts.settings.kinds {
            let open = episodes.get(&kind).map(|episode| episode.since);
            match update.episode(kind, open) {
                Some(since) if open == Some(since) => {
                    episodes[&kind].summary.send_replace(summary.clone());
                }
                Some(since) => drop(episodes.insert(kind, self.begin(&key, kind, since, summary))),
                None => {
                    episodes.remove(&kind);
                    // A conflict may have ended while no service was running.
                    let is_first_sight = update.earlier.is_none() && !seen.has_ended();
                    if open.is_some() || (kind == AlertKind::Conflict && is_first_sight) {
                        self.record_end(&key, kind, open);
                    }
                }
            }
        }
        // Most transcripts ended long ago, and need not be remembered.
        if !seen.has_ended() || !episodes.is_empty() || update.earlier.is_some() {
            let session = Session {
                seen,
                seen_at: Instant::now(),
                episodes,
            };
            self.sessions.insert(key, session);
        }
    }

    fn begin(
        &self,
        key: &SessionKey,
        kind: AlertKind,
        since: Time,
        summary: &Summary,
    ) -> OpenEpisode {
        let (summary, latest) = watch::channel(summary.clone());
        let ended = CancellationToken::new();
        let episode = Episode {
            subject: key.subject(kind),
            kind,
            since,
            summary: latest,
            ended: ended.clone(),
        };
        let alerts = self.alerts.clone();
        tokio::spawn(async move { alerts.deliver(episode).await });
        OpenEpisode {
            since,
            summary,
            _delivery: ended.drop_guard(),
        }
    }

    fn forget(&mut self, key: &SessionKey) {
        let session = self.sessions.remove(key);
        for (kind, episode) in session.into_iter().flat_map(|session| session.episodes) {
            self.record_end(key, kind, Some(episode.since));
        }
    }

    fn record_end(&self, key: &SessionKey, kind: AlertKind, since: Option<Time>) {
        let (db, subject) = (self.alerts.db.clone(), key.subject(kind));
        // The limit keeps a replica that lags from ending a later episode.
        let began_by = match since {
            Some(since) if kind != AlertKind::Conflict => Time(since.0 + SAME_EPISODE_MS),
            _ => Time::now(),
        };
        tokio::spawn(async move {
            if let Err(error) = store::end_episode(&db, &subject, began_by).await {
                tracing::warn!("cannot record the end of an alert's episode: {error}");
            }
        });
    }
}

impl SessionKey {
    fn of(summary: &Summary) -> Self {
        Self {
            workspace: summary.workspace.clone(),
            id: summary.id.clone(),
        }
    }

    fn subject(&self, kind: AlertKind) -> String {
        let workspace = self.workspace.as_deref().unwrap_or_default();
        format!("{workspace}/{}/{kind}", self.id)
    }
}
