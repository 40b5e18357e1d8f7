//! The flags that say which service a client verb talks to.

use std::path::PathBuf;

use clap::Args;

use crate::{client::Client, node::DataDir};

#[derive(Args, Clone)]
pub(super) struct DataDirFlag {
    /// loggia's own folder [default: the platform's data folder]
    #[arg(long, env = "LOGGIA_DATA_DIR", value_name = "DIR")]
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
    /// The service to talk to [default: the one that runs on --data-dir]
    #[arg(long, env = "LOGGIA_URL")]
    url: Option<String>,
}

impl Connection {
    pub fn client(&self) -> anyhow::Result<Client> {
        match &self.url {
            Some(url) => Client::new(url),
            None => Client::new(&self.data_dir.get()?.running_service()?.url),
        }
    }
}
