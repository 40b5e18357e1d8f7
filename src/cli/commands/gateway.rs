//! `loggia gateway` serves a fleet's workspaces, and reads no transcripts of its own.

use clap::Args;

use crate::{
    cli::{
        flags::{DatabaseFlags, LogFlag, ServiceFlags},
        service::{BoundService, RunningNode},
    },
    store::audit::Audit,
    support::random,
};

#[derive(Args)]
pub(crate) struct GatewayCommand {
    #[command(flatten)]
    service: ServiceFlags,
    #[command(flatten)]
    database: DatabaseFlags,
    #[command(flatten)]
    log: LogFlag,
}

impl GatewayCommand {
    pub async fn run(self) -> anyhow::Result<()> {
        self.log.start_logging();
        let service = BoundService::bind(self.service, None)?;
        // On PostgreSQL the gateway is a replica that keeps nothing locally, so it never touches
        // the data folder.
        let data_dir = match self.database.url {
            Some(_) => None,
            None => Some(self.database.data_dir.resolve()?),
        };
        let _claim = data_dir
            .as_ref()
            .map(|data_dir| data_dir.claim())
            .transpose()?;
        // Each replica appends to an audit chain of its own, so that none waits for another.
        let audit_chain = match data_dir {
            Some(_) => Audit::MAIN_WRITER.into(),
            None => random::id(),
        };
        let (db, audit_key) = self.database.open().await?;
        let stores = service.start_stores(db, audit_key, &audit_chain).await?;
        if let Some(data_dir) = &data_dir {
            data_dir.mark_as_gateway()?;
            service.announce(data_dir)?;
        }
        service.print_listening_line();
        service.serve(stores, RunningNode::default()).await;
        Ok(())
    }
}
