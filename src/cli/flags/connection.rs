//! The flags that say which running service a command calls.

use std::path::PathBuf;

use clap::Args;

use super::data_dir::DataDirFlag;
use crate::{
    fleet::client::{Client, Trust},
    store::access::Secret,
    support::error::{Code, Error},
};

#[derive(Args, Clone)]
pub(crate) struct ConnectionFlags {
    #[command(flatten)]
    data_dir: DataDirFlag,
    /// The service to call, with the token in LOGGIA_TOKEN [default: the one that runs on
    /// --data-dir]
    #[arg(long, env = "LOGGIA_URL")]
    url: Option<String>,
    /// Also trust the certificate authorities in this PEM file
    #[arg(long, env = "LOGGIA_CA_CERT", value_name = "FILE")]
    ca_cert: Option<PathBuf>,
}

impl ConnectionFlags {
    /// Returns whether `--url` names a service, or one is running on the data folder.
    pub fn has_service(&self) -> bool {
        self.url.is_some()
            || self
                .data_dir
                .resolve()
                .is_ok_and(|data_dir| data_dir.running_service().is_ok())
    }

    /// Makes a client for the service. The owner's token is sent only to the service that runs on
    /// the data folder, and never to a `--url`.
    pub fn client(&self) -> anyhow::Result<Client> {
        if let Some(url) = &self.url {
            let trust = self.ca_cert.clone().map_or(Trust::System, Trust::Authority);
            return Client::new(url, token_from_environment(), &trust);
        }
        let data_dir = self.data_dir.resolve()?;
        let address = data_dir.running_service()?;
        let token = data_dir.owner_token().or_else(token_from_environment);
        let trust = address.certificate.map_or(Trust::System, Trust::Pinned);
        Client::without_proxy(&address.url, token, &trust)
    }
}

/// Reads `LOGGIA_TOKEN`. There is no flag for a token, because other users can read a command line.
pub(super) fn token_from_environment() -> Option<Secret> {
    std::env::var("LOGGIA_TOKEN")
        .ok()
        .map(|text| Secret::new(&text))
        .filter(|token| !token.reveal().is_empty())
}

/// Returns the code with which the service refused a client's request, or `None` if the request
/// failed in another way, such as a lost connection.
pub(crate) fn error_code(error: &anyhow::Error) -> Option<Code> {
    error.downcast_ref::<Error>().map(|error| error.code)
}
