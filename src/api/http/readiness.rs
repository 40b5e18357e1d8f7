//! Decides whether the service is ready: its database can be written and its tasks are running.

use std::{sync::Arc, time::Duration};

use anyhow::Context;
use tokio::{
    sync::Mutex,
    time::{Instant, timeout},
};

use crate::{
    store::db::Db,
    support::{
        error::{Code, Failure, Result},
        tasks::Tasks,
    },
};

/// How long the outcome of a database probe is reused. Anyone may ask for readiness, so the number
/// of writes must not depend on the number of requests.
const PROBE_REUSED_FOR: Duration = Duration::from_secs(1);
/// A database that takes longer than this to accept a write counts as not writable.
const PROBE_TIMEOUT: Duration = Duration::from_secs(2);

/// Why the service is not ready. Anyone can read these messages, so they leave out the cause, which
/// may name a path or an address.
#[derive(Debug, thiserror::Error)]
enum NotReady {
    #[error("The database cannot be written; check that it is running and has free space.")]
    Database,
    #[error("These background tasks are down: {}. The service's log has the cause.", .0.join(", "))]
    Tasks(Vec<&'static str>),
    #[error(
        "The database cannot be written, and these background tasks are down: {}. The service's log has the cause.",
        .0.join(", ")
    )]
    DatabaseAndTasks(Vec<&'static str>),
}

impl Failure for NotReady {
    fn code(&self) -> Code {
        Code::Unavailable
    }
}

pub(super) struct Readiness {
    db: Db,
    tasks: Tasks,
    /// This stays locked while a probe runs, so that concurrent callers share its outcome.
    last_probe: Arc<Mutex<Option<Probe>>>,
}

/// The outcome of one attempt to write to the database.
#[derive(Clone, Copy)]
struct Probe {
    is_writable: bool,
    finished: Instant,
}

impl Readiness {
    pub fn new(db: Db, tasks: Tasks) -> Self {
        Self {
            db,
            tasks,
            last_probe: Arc::default(),
        }
    }

    /// Fails with a 503 error that says what is wrong, unless the service is ready.
    pub async fn check(&self) -> Result<()> {
        let is_writable = self.database_is_writable().await?;
        let tasks_down = self.tasks_down();
        match (is_writable, tasks_down.is_empty()) {
            (true, true) => Ok(()),
            (true, false) => Err(NotReady::Tasks(tasks_down).into()),
            (false, true) => Err(NotReady::Database.into()),
            (false, false) => Err(NotReady::DatabaseAndTasks(tasks_down).into()),
        }
    }

    fn tasks_down(&self) -> Vec<&'static str> {
        let statuses = self.tasks.statuses().into_iter();
        statuses
            .filter(|(_, status)| !status.is_up())
            .map(|(name, _)| name)
            .collect()
    }

    async fn database_is_writable(&self) -> Result<bool> {
        let mut last_probe = self.last_probe.clone().lock_owned().await;
        if let Some(probe) = *last_probe
            && probe.finished.elapsed() < PROBE_REUSED_FOR
        {
            return Ok(probe.is_writable);
        }
        // The probe has a task of its own. Otherwise a caller who hangs up would cancel it before
        // its outcome is stored, and could start probes without limit.
        let db = self.db.clone();
        let task = tokio::spawn(async move {
            let was_writable = last_probe.is_none_or(|probe| probe.is_writable);
            let outcome = try_to_write(&db).await;
            match &outcome {
                Err(cause) if was_writable => {
                    tracing::warn!("the database cannot be written: {cause}")
                }
                Ok(()) if !was_writable => tracing::info!("the database can be written again"),
                _ => {}
            }
            *last_probe = Some(Probe {
                is_writable: outcome.is_ok(),
                finished: Instant::now(),
            });
            outcome.is_ok()
        });
        Ok(task.await?)
    }
}

async fn try_to_write(db: &Db) -> anyhow::Result<()> {
    let outcome = timeout(PROBE_TIMEOUT, db.check_writable()).await;
    Ok(outcome.context("it did not accept a write in time")??)
}
