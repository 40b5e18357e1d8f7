//! `loggia audit`
#![expect(
    clippy::disallowed_methods,
    reason = "the operator names the file of heads"
)]

use std::{
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, anyhow};
use clap::{Args, Subcommand};

use super::store::Database;
use crate::store::audit::{
    Link, {self},
};

#[derive(Args)]
pub(super) struct AuditLog {
    #[command(subcommand)]
    verb: Verb,
    #[command(flatten)]
    database: Database,
}

#[derive(Subcommand)]
enum Verb {
    /// Check that no event was changed or removed, and print each chain's head
    Verify {
        /// Heads that were printed earlier. Removal from a chain's end shows only against them
        #[arg(long, env = "LOGGIA_HEADS", value_name = "FILE")]
        heads: Option<PathBuf>,
    },
}

impl AuditLog {
    pub async fn run(self) -> anyhow::Result<()> {
        let Verb::Verify { heads } = self.verb;
        let saved = heads
            .as_deref()
            .map(read_heads)
            .transpose()?
            .unwrap_or_default();
        let (db, key) = self.database.open().await?;
        let heads = audit::verify(&db, &key, &saved).await;
        db.close().await;
        Ok(heads?
            .iter()
            .try_for_each(|head| writeln!(std::io::stdout(), "{head}"))?)
    }
}

fn read_heads(path: &Path) -> anyhow::Result<Vec<Link>> {
    let text = std::fs::read_to_string(path)
        .with_context(|| format!("cannot read --heads {}", path.display()))?;
    let lines = text
        .trim_start_matches('\u{feff}')
        .lines()
        .zip(1..)
        .filter(|(line, _)| !line.trim().is_empty());
    lines
        .map(|(line, number)| {
            line.parse()
                .map_err(|why| anyhow!("{}, line {number}: {why}", path.display()))
        })
        .collect()
}
