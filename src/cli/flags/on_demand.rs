//! The flags of a command that reads transcripts, and so starts a node if none is running.

use clap::{Args, builder::FalseyValueParser};

use super::connection::{ConnectionFlags, report_if_older};
use crate::{
    cli::{background::start_on_demand, output::print_notice},
    fleet::client::Client,
};

/// Who started the service that a command reads from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ServiceOrigin {
    User,
    /// This command or another did, perhaps only a moment ago, so it may not have indexed anything.
    Command,
}

#[derive(Args)]
pub(crate) struct OnDemandFlags {
    #[command(flatten)]
    connection: ConnectionFlags,
    /// Fail if no node is running, instead of starting one
    #[arg(long, env = "LOGGIA_NO_START", value_parser = FalseyValueParser::new())]
    no_start: bool,
}

impl OnDemandFlags {
    /// Starts a node if the command needs one. Call this only once, so that a node which the user
    /// stops stays stopped.
    pub async fn ensure_service(&self) -> anyhow::Result<ServiceOrigin> {
        if self.connection.url.is_some() {
            return Ok(ServiceOrigin::User);
        }
        let data_dir = self.connection.data_dir.resolve()?;
        if let Some(address) = data_dir.running_service() {
            report_if_older(&address);
        } else if !self.no_start {
            let config = self.connection.data_dir.config.as_deref();
            if start_on_demand(&data_dir, config).await?.is_new {
                print_notice("started a node in the background; `loggia stop` ends it");
            }
        }
        Ok(if data_dir.has_on_demand_node() {
            ServiceOrigin::Command
        } else {
            ServiceOrigin::User
        })
    }

    /// Makes a client for the service that is running now. It never starts one.
    pub fn client(&self) -> anyhow::Result<Client> {
        self.connection.client()
    }
}
