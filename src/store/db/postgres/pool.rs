//! The pool of connections, which is replaced when its server is lost or stops accepting writes.

use std::{
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use parking_lot::RwLock;
use sqlx::{Connection, PgPool, postgres::PgPoolOptions};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::{
    server::{self, Server},
    setup,
    url::{self, Settings},
};

/// Reads on behalf of callers take at most 8 of these, and pushes 4. The rest are always there for
/// the audit log, the checks of tokens and the search index.
const MAX_CONNECTIONS: u32 = 18;
const STATEMENT_CACHE_CAPACITY: usize = 256;
const FIRST_CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// While a primary is being looked for, each host gets this long to answer.
const PROBE_TIMEOUT: Duration = Duration::from_secs(3);
const PROBE_INTERVAL: Duration = Duration::from_millis(250);
/// Work on connections that have been replaced gets this long to finish.
const REPLACEMENT_GRACE: Duration = Duration::from_secs(1);
/// This is short so that a request gets a quick 503 while the server is down.
const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(1);
/// A connection that has been idle this long is tested before use, in case the server restarted.
const PING_AFTER_IDLE: Duration = Duration::from_millis(100);
/// The SQLSTATE of a write that was sent to a read-only server, such as a standby.
const READ_ONLY: &str = "25006";
/// The SQLSTATE classes of a connection that failed, and of a server that is stopping or starting.
const SERVER_LOST_CLASSES: [&str; 2] = ["08", "57P"];

#[derive(Clone)]
pub(crate) struct Postgres {
    current: Arc<RwLock<Connections>>,
}

/// The connections to one server.
#[derive(Clone)]
pub(crate) struct Connections {
    pub pool: PgPool,
    /// See [`Server::is_pooled`].
    pub is_pooled: bool,
    /// This is notified when the server may no longer be the one to use. Each pool has its own, so
    /// that a late failure on an old pool does not replace a good one.
    failed: Arc<Notify>,
    /// This is cancelled shortly after other connections have taken the place of these.
    pub replaced: CancellationToken,
}

impl Postgres {
    /// Connects to the host that accepts writes, and migrates its database.
    pub(in crate::store::db) async fn open(url: &str) -> anyhow::Result<Self> {
        let started = Instant::now();
        let settings = url::parse(url, |name| std::env::var(name).ok())?;
        for warning in &settings.warnings {
            tracing::warn!("--database: {warning}");
        }
        let server = Server::find_writable(&settings, FIRST_CONNECT_TIMEOUT).await?;
        setup::check_and_migrate(&server.options).await?;
        tracing::debug!(
            is_pooled = server.is_pooled,
            elapsed = ?started.elapsed(),
            "opened the PostgreSQL database"
        );
        let connections = Connections::to(server);
        let failed = connections.failed.clone();
        let current = Arc::new(RwLock::new(connections));
        tokio::spawn(follow_primary(settings, Arc::downgrade(&current), failed));
        Ok(Self { current })
    }

    pub fn connections(&self) -> Connections {
        self.current.read().clone()
    }
}

/// Replaces the connections after each failure, as soon as some host accepts writes. The host may
/// be the same as before, since its name or its address may now lead to another machine.
async fn follow_primary(
    settings: Settings,
    current: Weak<RwLock<Connections>>,
    mut failed: Arc<Notify>,
) {
    loop {
        failed.notified().await;
        let mut last_failure = String::new();
        let server = loop {
            match Server::find_writable(&settings, PROBE_TIMEOUT).await {
                Ok(server) => break server,
                Err(error) if error.to_string() == last_failure => {}
                Err(error) => {
                    last_failure = error.to_string();
                    tracing::warn!("no PostgreSQL host accepts writes: {last_failure}");
                }
            }
            tokio::time::sleep(PROBE_INTERVAL).await;
        };
        let Some(current) = current.upgrade() else {
            return;
        };
        tracing::info!(
            "connected to PostgreSQL again, at {}",
            server::address(&server.options)
        );
        let connections = Connections::to(server);
        failed = connections.failed.clone();
        let earlier = std::mem::replace(&mut *current.write(), connections);
        tokio::time::sleep(REPLACEMENT_GRACE).await;
        earlier.replaced.cancel();
    }
}

impl Connections {
    fn to(server: Server) -> Self {
        let failed = Arc::new(Notify::new());
        let on_read_only = failed.clone();
        // With no cache, sqlx uses only the unnamed statement, which lasts for one transaction.
        let cache_capacity = if server.is_pooled {
            0
        } else {
            STATEMENT_CACHE_CAPACITY
        };
        let pool = PgPoolOptions::new()
            .max_connections(MAX_CONNECTIONS)
            .acquire_timeout(ACQUIRE_TIMEOUT)
            .test_before_acquire(false)
            // The pool closes a connection for which this returns false, and tries another.
            .before_acquire(|connection, metadata| {
                Box::pin(async move {
                    Ok(metadata.idle_for < PING_AFTER_IDLE || connection.ping().await.is_ok())
                })
            })
            // This notices a switchover before any request has to fail on it.
            .after_connect(move |connection, _| {
                let on_read_only = on_read_only.clone();
                Box::pin(async move {
                    if !server::is_writable(connection).await? {
                        on_read_only.notify_one();
                    }
                    Ok(())
                })
            })
            .connect_lazy_with(server.options.statement_cache_capacity(cache_capacity));
        Self {
            pool,
            is_pooled: server.is_pooled,
            failed,
            replaced: CancellationToken::new(),
        }
    }

    /// Passes on a statement's outcome. If it shows that the server is lost or read-only, the
    /// search for a primary begins.
    pub fn detect_failure<T>(&self, outcome: sqlx::Result<T>) -> sqlx::Result<T> {
        let is_lost = match &outcome {
            Err(sqlx::Error::Io(_) | sqlx::Error::PoolTimedOut | sqlx::Error::Tls(_)) => true,
            Err(sqlx::Error::Database(error)) => error.code().is_some_and(|code| {
                code == READ_ONLY
                    || SERVER_LOST_CLASSES
                        .iter()
                        .any(|class| code.starts_with(class))
            }),
            _ => false,
        };
        if is_lost {
            self.failed.notify_one();
        }
        outcome
    }
}
