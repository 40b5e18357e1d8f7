//! The flags that say which running service a command calls.

use std::path::PathBuf;

use clap::Args;
use semver::Version;

use super::data_dir::DataDirFlag;
use crate::{
    cli::output::print_notice,
    fleet::client::{Client, Trust},
    store::{
        access::Secret,
        data_dir::{Address, DataDir},
    },
    support::error::{Code, Error},
};

#[derive(Args, Clone)]
pub(crate) struct ConnectionFlags {
    #[command(flatten)]
    pub data_dir: DataDirFlag,
    /// The service to call, with the token in LOGGIA_TOKEN [default: the one that runs on
    /// --data-dir]
    #[arg(long, env = "LOGGIA_URL")]
    pub(super) url: Option<String>,
    /// Also trust the certificate authorities in this PEM file
    #[arg(long, env = "LOGGIA_CA_CERT", value_name = "FILE")]
    ca_cert: Option<PathBuf>,
}

impl ConnectionFlags {
    /// Returns whether `--url` names a service, which may be on another machine.
    pub fn is_remote(&self) -> bool {
        self.url.is_some()
    }

    /// Returns whether `--url` names a service, or one is running on the data folder.
    pub fn has_service(&self) -> bool {
        self.url.is_some()
            || self
                .data_dir
                .resolve()
                .is_ok_and(|data_dir| data_dir.running_service().is_some())
    }

    /// Makes a client for the service. The owner's token is sent only to the service that runs on
    /// the data folder, and never to a `--url`.
    pub fn client(&self) -> anyhow::Result<Client> {
        if let Some(url) = &self.url {
            let trust = self.ca_cert.clone().map_or(Trust::System, Trust::Authority);
            return Client::new(url, token_from_environment(), &trust);
        }
        let data_dir = self.data_dir.resolve()?;
        local_client(&data_dir, &data_dir.require_service()?)
    }
}

/// Makes a client for the service that runs on the data folder, at `address`.
pub(crate) fn local_client(data_dir: &DataDir, address: &Address) -> anyhow::Result<Client> {
    let token = data_dir.owner_token().or_else(token_from_environment);
    let trust = address
        .certificate
        .clone()
        .map_or(Trust::System, Trust::Pinned);
    Client::without_proxy(&address.url, token, &trust)
}

/// Prints a notice if the service is of an earlier release than this command, as after an upgrade.
pub(crate) fn report_if_older(address: &Address) {
    const OWN_VERSION: &str = env!("CARGO_PKG_VERSION");
    let Some(version) = &address.version else {
        return print_notice(
            "the running service is older than this command; end it with Ctrl-C or SIGTERM, and \
             start it again",
        );
    };
    if Version::parse(version).ok() < Version::parse(OWN_VERSION).ok() {
        print_notice(&format!(
            "the running service is version {version}, which is older than this command's \
             {OWN_VERSION}; run `loggia stop`, and start it again"
        ));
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
