//! The flags that say which service a client verb talks to.

use std::path::PathBuf;

use clap::Args;

use crate::{
    fleet::client::{Client, Trust},
    store::{access::Secret, data_dir::DataDir},
};

#[derive(Args, Clone)]
pub(super) struct DataDirFlag {
    /// loggia's own folder [default: the platform's data folder]
    #[arg(long, env = "LOGGIA_DATA_DIR", value_name = "DIR", global = true)]
    data_dir: Option<PathBuf>,
}

impl DataDirFlag {
    pub fn get(&self) -> anyhow::Result<DataDir> {
        DataDir::new(self.data_dir.clone())
    }
}

#[derive(Args, Clone)]
pub(super) struct Connection {
    #[command(flatten)]
    data_dir: DataDirFlag,
    /// The service to talk to, with the token in LOGGIA_TOKEN [default: the one that runs on --data-dir]
    #[arg(long, env = "LOGGIA_URL")]
    url: Option<String>,
    /// Also trust the authorities in this PEM file
    #[arg(long, env = "LOGGIA_CA_CERT", value_name = "FILE")]
    ca_cert: Option<PathBuf>,
}

impl Connection {
    /// Whether one is named, or runs on the data folder.
    pub fn has_service(&self) -> bool {
        self.url.is_some()
            || self
                .data_dir
                .get()
                .is_ok_and(|data_dir| data_dir.running_service().is_ok())
    }

    /// The owner's token goes only to the service that runs on its data folder.
    pub fn client(&self) -> anyhow::Result<Client> {
        if let Some(url) = &self.url {
            return Client::new(
                url,
                token_from_environment(),
                &self.ca_cert.clone().map_or(Trust::System, Trust::Authority),
            );
        }
        let data_dir = self.data_dir.get()?;
        let address = data_dir.running_service()?;
        Client::new(
            &address.url,
            data_dir.owner_token().or_else(token_from_environment),
            &address.certificate.map_or(Trust::System, Trust::Pinned),
        )
    }
}

/// There is no flag for it, since other users can read a command line.
pub(super) fn token_from_environment() -> Option<Secret> {
    std::env::var("LOGGIA_TOKEN")
        .ok()
        .map(|text| Secret::new(&text))
        .filter(|token| !token.reveal().is_empty())
}
