//! Finds the host that accepts writes, and whether a connection pooler stands in front of it.

use std::time::Duration;

use anyhow::{anyhow, bail};
use futures_util::{StreamExt, stream::FuturesOrdered};
use sqlx::{ConnectOptions, Connection, Executor, PgConnection, Row, postgres::PgConnectOptions};

use super::url::Settings;
use crate::support::certificates;

const POOLER_TEST_ROUNDS: usize = 5;

pub(super) struct Server {
    pub options: PgConnectOptions,
    /// Whether each transaction may run on another server connection, as it does behind PgBouncer
    /// in transaction mode. Nothing may then be left on a connection between transactions.
    pub is_pooled: bool,
}

impl Server {
    /// Tries every host at once, and returns the first in the URL's order that accepts writes.
    pub async fn find_writable(settings: &Settings, timeout: Duration) -> anyhow::Result<Self> {
        let try_host = async |options: &PgConnectOptions| {
            let attempt = tokio::time::timeout(timeout, Self::probe(options, settings.is_pooled));
            let cause = match attempt.await {
                Ok(Ok(server)) => return Ok(server),
                Ok(Err(error)) => certificates::explain_refusal(error.to_string(), "sslrootcert="),
                Err(_) => "it does not answer".into(),
            };
            Err(format!("{}: {cause}", address(options)))
        };
        let mut attempts = FuturesOrdered::new();
        for options in &settings.hosts {
            attempts.push_back(try_host(options));
        }
        let mut failures = Vec::new();
        while let Some(outcome) = attempts.next().await {
            match outcome {
                Ok(server) => return Ok(server),
                Err(failure) => failures.push(failure),
            }
        }
        Err(anyhow!(failures.join("; ")))
    }

    async fn probe(options: &PgConnectOptions, is_pooled: Option<bool>) -> anyhow::Result<Self> {
        let mut connection = options.connect().await?;
        if !is_writable(&mut connection).await? {
            bail!("it is read-only, as a standby is");
        }
        let is_pooled = match is_pooled {
            Some(is_pooled) => is_pooled,
            None => shares_server_connections(options, &mut connection).await?,
        };
        connection.close().await?;
        Ok(Self {
            options: options.clone(),
            is_pooled,
        })
    }
}

pub(super) fn address(options: &PgConnectOptions) -> String {
    format!("{}:{}", options.get_host(), options.get_port())
}

// The queries here are plain text with no arguments, so sqlx prepares no statement for them.

pub(super) async fn is_writable(connection: &mut PgConnection) -> sqlx::Result<bool> {
    let row = connection.fetch_one("SHOW transaction_read_only").await?;
    Ok(row.try_get::<&str, _>(0)? == "off")
}

pub(super) async fn server_process(connection: &mut PgConnection) -> sqlx::Result<i32> {
    let row = connection.fetch_one("SELECT pg_backend_pid()").await?;
    row.try_get(0)
}

/// Without a pooler, each of two connections keeps a server process of its own. A pooler that
/// reuses the last idle process gives both the same one, and a pooler that takes turns gives one
/// connection several.
async fn shares_server_connections(
    options: &PgConnectOptions,
    first: &mut PgConnection,
) -> sqlx::Result<bool> {
    let mut second = options.connect().await?;
    let of_first = server_process(first).await?;
    let of_second = server_process(&mut second).await?;
    let mut is_shared = of_first == of_second;
    for _ in 0..POOLER_TEST_ROUNDS {
        is_shared = is_shared
            || server_process(first).await? != of_first
            || server_process(first).await? != of_first
            || server_process(&mut second).await? != of_second;
    }
    second.close().await?;
    Ok(is_shared)
}
