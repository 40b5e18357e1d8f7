//! `loggia audit` checks that the audit log has not been tampered with.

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

use crate::{
    cli::flags::DatabaseFlags,
    store::audit::{self, Link},
};

#[derive(Args)]
pub(crate) struct AuditCommand {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    database: DatabaseFlags,
}

#[derive(Subcommand)]
enum Action {
    /// Check that no event was changed or removed, and print each chain's head
    Verify {
        /// A file with the output of an earlier run. Events that were removed from the end of a
        /// chain can be detected only with it
        #[arg(long, env = "LOGGIA_HEADS", value_name = "FILE")]
        heads: Option<PathBuf>,
    },
}

impl AuditCommand {
    pub async fn run(self) -> anyhow::Result<()> {
        let Action::Verify { heads: heads_file } = self.action;
        let saved_heads = match heads_file {
            Some(path) => read_heads(&path)?,
            None => Vec::new(),
        };
        let (db, key) = self.database.open().await?;
        let outcome = audit::verify(&db, &key, &saved_heads).await;
        db.close().await;
        for head in outcome? {
            writeln!(std::io::stdout(), "{head}")?;
        }
        Ok(())
    }
}

/// Reads one chain head from each line of the file that is not blank.
fn read_heads(path: &Path) -> anyhow::Result<Vec<Link>> {
    const BYTE_ORDER_MARK: char = '\u{feff}';
    let text = std::fs::read_to_string(path)
        .with_context(|| format!("cannot read --heads {}", path.display()))?;
    let mut heads = Vec::new();
    for (line, number) in text.trim_start_matches(BYTE_ORDER_MARK).lines().zip(1..) {
        if line.trim().is_empty() {
            continue;
        }
        let head = line
            .parse()
            .map_err(|error| anyhow!("{}, line {number}: {error}", path.display()))?;
        heads.push(head);
    }
    Ok(heads)
}
