//! The flags with which a node joins a gateway.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::{Args, builder::FalseyValueParser};

use super::{
    connection::token_from_environment, cwd::resolve_cwd, path::absolute_path, roots::parse_harness,
};
use crate::{
    fleet::{
        client::Trust,
        uplink::{TokenSource, Uplink},
    },
    ingest::harness,
    store::access::Name,
};

#[derive(Args)]
#[group(skip)]
#[command(next_help_heading = "Joining a gateway")]
pub(crate) struct JoinFlags {
    /// The gateway to join, with the workspace's token in LOGGIA_TOKEN
    #[arg(long, env = "LOGGIA_JOIN", value_name = "URL")]
    join: Option<String>,
    /// The workspace's id
    #[arg(long, env = "LOGGIA_WORKSPACE", value_name = "ID")]
    workspace: Option<Name>,
    /// The workspace holds the transcripts that start in DIR or below
    #[arg(long, env = "LOGGIA_CWD", value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// The workspace holds this node's transcripts from every directory
    #[arg(long, env = "LOGGIA_ALL", value_parser = FalseyValueParser::new())]
    all: bool,
    /// Share only these harnesses' transcripts [default: all but hermes and openclaw]
    #[arg(long, env = "LOGGIA_RUNTIMES", value_name = "A,B", value_delimiter = ',', value_parser = parse_runtime)]
    runtimes: Vec<&'static str>,
    /// Read the workspace's token from this file, and again after it is rotated
    #[arg(long, env = "LOGGIA_TOKEN_FILE", value_name = "FILE", value_parser = absolute_path())]
    token_file: Option<PathBuf>,
}

impl JoinFlags {
    /// Checks the flags, and returns the link to the gateway, or `None` without `--join`.
    pub fn uplink(self, trust: Trust) -> anyhow::Result<Option<Uplink>> {
        let Some(gateway) = self.join else {
            return Ok(None);
        };
        let workspace = self.workspace.context("--join needs --workspace ID")?;
        ensure!(
            self.all != self.cwd.is_some(),
            "--join needs one of --cwd DIR and --all, to say which transcripts the workspace holds"
        );

        let token =
            match self.token_file {
                Some(path) => TokenSource::File(path),
                None => TokenSource::Given(token_from_environment().context(
                    "--join needs the workspace's token, in LOGGIA_TOKEN or --token-file",
                )?),
            };
        let uplink = Uplink {
            gateway,
            trust,
            token,
            workspace,
            cwd: self.cwd.as_deref().map(resolve_cwd).transpose()?,
            runtimes: if self.runtimes.is_empty() {
                harness::runtimes_shared_by_default()
            } else {
                self.runtimes
            },
        };
        // Making a client now reports bad settings at the start instead of at the first request.
        uplink.client()?;
        Ok(Some(uplink))
    }
}

fn parse_runtime(name: &str) -> Result<&'static str, String> {
    parse_harness(name.trim()).map(|harness| harness.layout().runtime)
}
