//! The flags that say which database a command opens.

use anyhow::{Context, anyhow};
use clap::Args;

use super::data_dir::DataDirFlag;
use crate::{
    store::{audit::AuditKey, data_dir::DataDir, db::Db},
    support::platform,
};

#[derive(Args)]
pub(crate) struct DatabaseFlags {
    #[command(flatten)]
    pub data_dir: DataDirFlag,
    /// Use PostgreSQL, with the audit log's key in LOGGIA_AUDIT_KEY [default: SQLite in --data-dir]
    #[arg(
        long = "database",
        env = "LOGGIA_DATABASE",
        value_name = "URL",
        global = true,
        hide_env_values = true
    )]
    pub url: Option<String>,
}

impl DatabaseFlags {
    /// Opens the database, and returns it with the key that signs its audit log.
    pub async fn open(&self) -> anyhow::Result<(Db, AuditKey)> {
        let Some(url) = &self.url else {
            return open_sqlite(&self.data_dir.resolve()?).await;
        };
        let key = audit_key_from_environment()?.context(
            "--database needs LOGGIA_AUDIT_KEY, the same 64 hex digits for every replica; \
             `openssl rand -hex 32` makes one",
        )?;
        Ok((Db::postgres(url).await?, key))
    }
}

/// Opens the data folder's database, and returns it with the key that signs its audit log.
pub(crate) async fn open_sqlite(data_dir: &DataDir) -> anyhow::Result<(Db, AuditKey)> {
    let db = Db::sqlite(&data_dir.database()?).await?;
    if let Some(kind) = platform::network_filesystem(data_dir.path()) {
        tracing::warn!(
            "the data folder {} is on {kind}, where SQLite's locks may fail and corrupt the database; \
             choose a local disk with --data-dir",
            data_dir.path().display()
        );
    }
    let key = match audit_key_from_environment()? {
        Some(key) => key,
        None => data_dir.audit_key()?,
    };
    Ok((db, key))
}

fn audit_key_from_environment() -> anyhow::Result<Option<AuditKey>> {
    let text = std::env::var("LOGGIA_AUDIT_KEY").unwrap_or_default();
    if text.is_empty() {
        return Ok(None);
    }
    let key = text
        .parse()
        .map_err(|error| anyhow!("LOGGIA_AUDIT_KEY: {error}"))?;
    Ok(Some(key))
}
