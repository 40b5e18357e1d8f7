//! The flags that say which database an administering verb works on.

use clap::Args;

use super::{connection::DataDirFlag, terminal::Format};
use crate::{
    access::{Admin, Issued, Name},
    audit::{Actor, Audit},
    db::Db,
};

#[derive(Args)]
pub(super) struct Store {
    #[command(flatten)]
    data_dir: DataDirFlag,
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
        let db = Db::open(&self.data_dir.get()?.database()?).await?;
        let actor = Actor { org: self.org.to_string(), ..Actor::named(Actor::COMMAND_LINE) };
        let outcome = work(&Admin { db: db.clone(), audit: Audit::start(db.clone()), actor }).await;
        db.close().await;
        outcome
    }

    /// The token alone, so that a shell can capture it.
    pub fn print(&self, issued: &Issued) -> anyhow::Result<()> {
        use std::io::Write;
        if self.format.json {
            super::terminal::print_json(issued)
        } else {
            Ok(writeln!(std::io::stdout(), "{}", issued.token.reveal())?)
        }
    }
}
