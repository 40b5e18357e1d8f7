//! The flags with which a node joins a gateway.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::{Args, builder::FalseyValueParser};

use super::{connection::token_from_environment, real_path};
use crate::{
    fleet::{
        client::Trust,
        uplink::{TokenSource, Uplink},
    },
    store::access::Name,
};

#[derive(Args)]
#[group(skip)]
#[command(next_help_heading = "Joining a gateway")]
pub(super) struct Join {
    /// The gateway, with the workspace's token in LOGGIA_TOKEN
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
    /// Read the workspace's token from this file, and again after it is rotated
    #[arg(long, env = "LOGGIA_TOKEN_FILE", value_name = "FILE")]
    token_file: Option<PathBuf>,
}

impl Join {
    pub fn uplink(self, trust: Trust) -> anyhow::Result<Option<Uplink>> {
        let Some(gateway) = self.join else {
            return Ok(None);
        };
        let workspace = self.workspace.context("--join needs --workspace ID")?;
        ensure!(
            self.all != self.cwd.is_some(),
            "--join needs one of --cwd DIR and --all, to say which transcripts the workspace holds"
        );

        let token = self
            .token_file
            .map(TokenSource::File)
            .or(token_from_environment().map(TokenSource::Given));
        let uplink = Uplink {
            gateway,
            trust,
            token: token
                .context("--join needs the workspace's token, in LOGGIA_TOKEN or --token-file")?,
            workspace,
            cwd: self.cwd.as_deref().map(real_path).transpose()?,
        };
        uplink.client().map(|_| Some(uplink))
    }
}
