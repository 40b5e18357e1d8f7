//! The flags that say which database a verb works on.

use std::io::Write;

use anyhow::{Context, anyhow};
use clap::Args;

use super::{
    connection::DataDirFlag,
    terminal::{Format, print_json},
};
use crate::{
    store::{
        access::{Admin, Issued, Name},
        audit::{Actor, Audit, AuditKey},
        data_dir::DataDir,
        db::Db,
    },
    support::tasks::Tasks,
};

#[derive(Args)]
pub(super) struct Database {
    #[command(flatten)]
    pub data_dir: DataDirFlag,
    /// Use PostgreSQL, with the key in LOGGIA_AUDIT_KEY [default: SQLite in --data-dir]
    #[arg(
        long = "database",
        env = "LOGGIA_DATABASE",
        value_name = "URL",
        global = true,
        hide_env_values = true
    )]
    pub url: Option<String>,
}

impl Database {
    pub async fn open(&self) -> anyhow::Result<(Db, AuditKey)> {
        let Some(url) = &self.url else {
            return open_sqlite(&self.data_dir.get()?).await;
        };
        let key = key_from_environment()?.context("--database needs LOGGIA_AUDIT_KEY, the same 64 hex digits for every replica; `openssl rand -hex 32` makes one")?;
        Ok((Db::postgres(url).await?, key))
    }
}

pub(super) async fn open_sqlite(data_dir: &DataDir) -> anyhow::Result<(Db, AuditKey)> {
    let db = Db::sqlite(&data_dir.database()?).await?;
    Ok((
        db,
        key_from_environment()?.map_or_else(|| data_dir.audit_key(), Ok)?,
    ))
}

fn key_from_environment() -> anyhow::Result<Option<AuditKey>> {
    let text = std::env::var("LOGGIA_AUDIT_KEY")
        .ok()
        .filter(|text| !text.is_empty());
    text.map(|text| {
        text.parse()
            .map_err(|why| anyhow!("LOGGIA_AUDIT_KEY: {why}"))
    })
    .transpose()
}

/// What the verbs that administer an org share.
#[derive(Args)]
pub(super) struct Store {
    #[command(flatten)]
    pub database: Database,
    /// The org, which is made on first use
    #[arg(long, env = "LOGGIA_ORG", default_value = Actor::DEFAULT_ORG, global = true)]
    org: Name,
    #[command(flatten)]
    pub format: Format,
}

impl Store {
    pub async fn administer(
        &self,
        work: impl AsyncFnOnce(&Admin) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let (db, key) = self.database.open().await?;
        let actor = Actor {
            org: self.org.to_string(),
            ..Actor::named(Actor::COMMAND_LINE)
        };
        let outcome = work(&Admin {
            db: db.clone(),
            audit: Audit::start(db.clone(), key, Audit::MAIN, &Tasks::default()),
            actor,
        })
        .await;
        db.close().await;
        outcome
    }

    /// The token alone, so that a shell can capture it.
    pub fn print(&self, issued: &Issued) -> anyhow::Result<()> {
        if self.format.json {
            print_json(issued)
        } else {
            Ok(writeln!(std::io::stdout(), "{}", issued.token.reveal())?)
        }
    }
}
