//! The flags with which a node joins a gateway.

use std::{net::SocketAddr, path::PathBuf};

use anyhow::{Context, ensure};
use clap::{Args, builder::FalseyValueParser};

use super::{connection::token_from_environment, real_path};
use crate::{
    access::Name,
    client::Trust,
    uplink::{TokenSource, Uplink},
};

#[derive(Args)]
#[group(skip)]
#[command(next_help_heading = "Joining a gateway")]
pub(super) struct Join {
    /// Also serve transcripts as a workspace of this gateway, with its token in LOGGIA_TOKEN
    #[arg(long, env = "LOGGIA_JOIN", value_name = "URL")]
    join: Option<String>,
    /// The workspace's id
    #[arg(long, env = "LOGGIA_WORKSPACE", value_name = "ID")]
    workspace: Option<Name>,
    /// It holds the transcripts that start in DIR or below
    #[arg(long, env = "LOGGIA_CWD", value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// It holds all of this node's transcripts
    #[arg(long, env = "LOGGIA_ALL", value_parser = FalseyValueParser::new())]
    all: bool,
    /// Where the gateway reaches this node [default: where it listens]
    #[arg(long, env = "LOGGIA_ADVERTISE", value_name = "URL")]
    advertise: Option<String>,
    /// Read the workspace's token from this file, again at each registration
    #[arg(long, env = "LOGGIA_TOKEN_FILE", value_name = "FILE")]
    token_file: Option<PathBuf>,
}

impl Join {
    pub fn uplink(
        self,
        scheme: &str,
        address: SocketAddr,
        trust: Trust,
    ) -> anyhow::Result<Option<Uplink>> {
        let Some(gateway) = self.join else { return Ok(None) };
        let workspace = self.workspace.context("--join needs --workspace ID")?;
        ensure!(
            self.all != self.cwd.is_some(),
            "--join needs one of --cwd DIR and --all, to say which transcripts the workspace holds"
        );
        ensure!(
            self.advertise.is_some() || !address.ip().is_unspecified(),
            "a gateway cannot dial {}; give --advertise URL",
            address.ip()
        );
        let token = self
            .token_file
            .map(TokenSource::File)
            .or(token_from_environment().map(TokenSource::Given));
        Ok(Some(Uplink {
            gateway,
            trust,
            token: token
                .context("--join needs the workspace's token, in LOGGIA_TOKEN or --token-file")?,
            workspace,
            cwd: self.cwd.as_deref().map(real_path).transpose()?,
            url: self.advertise.unwrap_or_else(|| format!("{scheme}://{address}")),
        }))
    }
}
