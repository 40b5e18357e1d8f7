//! The flags of the commands that administer an org: `workspace` and `token`.

use std::io::Write;

use clap::Args;

use super::{database::DatabaseFlags, json::JsonFlag};
use crate::{
    cli::output::print_json,
    store::{
        access::{Admin, Issued, Name},
        audit::{Actor, Audit},
    },
    support::tasks::Tasks,
};

#[derive(Args)]
pub(crate) struct AdminFlags {
    #[command(flatten)]
    pub database: DatabaseFlags,
    /// The org to administer, which is created on first use
    #[arg(long, env = "LOGGIA_ORG", default_value = Actor::DEFAULT_ORG, global = true)]
    org: Name,
    #[command(flatten)]
    pub output: JsonFlag,
}

impl AdminFlags {
    /// Opens the database, runs `action` as the org's admin, and closes the database again.
    pub async fn with_admin(
        &self,
        action: impl AsyncFnOnce(&Admin) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let (db, key) = self.database.open().await?;
        let actor = Actor {
            org: self.org.to_string(),
            ..Actor::named(Actor::COMMAND_LINE)
        };
        let audit = Audit::start(db.clone(), key, Audit::MAIN_WRITER, &Tasks::default());
        let outcome = action(&Admin::new(&db, audit, actor, None)).await;
        db.close().await;
        outcome
    }

    /// Prints a new token. Without `--json` nothing else is printed, so a shell can capture it.
    pub fn print_token(&self, issued: &Issued) -> anyhow::Result<()> {
        if self.output.json {
            return print_json(issued);
        }
        Ok(writeln!(std::io::stdout(), "{}", issued.token.reveal())?)
    }
}
