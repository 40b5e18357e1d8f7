//! `loggia gateway`

use clap::Args;

use super::{service_flags::ServiceFlags, store::Database};
use crate::{store::audit::Audit, support::random};

#[derive(Args)]
pub(super) struct RunGateway {
    #[command(flatten)]
    service: ServiceFlags,
    #[command(flatten)]
    database: Database,
}

impl RunGateway {
    pub async fn run(self) -> anyhow::Result<()> {
        let bound = self.service.bind()?;
        // A replica keeps nothing of its own, so it never touches the data folder.
        let data_dir = self
            .database
            .url
            .is_none()
            .then(|| self.database.data_dir.get())
            .transpose()?;
        let _lock = data_dir
            .as_ref()
            .map(|data_dir| data_dir.lock())
            .transpose()?;
        // Each replica has its own chain, so that none waits on another.
        let writer = if data_dir.is_some() {
            Audit::MAIN.into()
        } else {
            random::id()
        };
        let stores = bound.stores(self.database.open().await?, &writer).await?;
        data_dir
            .iter()
            .try_for_each(|data_dir| data_dir.announce(&bound.local_address()))?;
        bound.announce();
        bound.serve(stores, Default::default()).await;
        Ok(())
    }
}
