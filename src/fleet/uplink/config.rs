//! Which gateway a node joins, as which workspace, and with which token.

use std::path::PathBuf;

use anyhow::{Context, ensure};

use crate::{
    fleet::client::{Client, Trust},
    node::Selection,
    store::access::{Name, Secret},
};

/// Where the workspace's token comes from.
#[derive(Clone)]
pub(crate) enum TokenSource {
    Given(Secret),
    /// The file is read again each time, so that rotating the token needs no restart.
    File(PathBuf),
}

impl TokenSource {
    #[expect(clippy::disallowed_methods, reason = "the operator names this file")]
    pub fn read(&self) -> anyhow::Result<Secret> {
        let token = match self {
            Self::Given(token) => token.clone(),
            Self::File(path) => {
                let text = std::fs::read_to_string(path)
                    .with_context(|| format!("cannot read --token-file {}", path.display()))?;
                Secret::new(&text)
            }
        };
        ensure!(
            token.is_well_formed(),
            "the workspace's token is not one that `loggia workspace add` printed"
        );
        Ok(token)
    }
}

/// The settings with which a node joins a gateway.
#[derive(Clone)]
pub(crate) struct Uplink {
    /// The gateway's URL.
    pub gateway: String,
    pub trust: Trust,
    pub token: TokenSource,
    pub workspace: Name,
    /// The workspace holds the transcripts that start in or below this directory, or all if `None`.
    pub cwd: Option<String>,
    /// The runtimes whose transcripts the workspace holds.
    pub runtimes: Vec<&'static str>,
}

impl Uplink {
    /// Reads the current token, and makes a client of the gateway with it.
    pub fn client(&self) -> anyhow::Result<Client> {
        Client::new(&self.gateway, Some(self.token.read()?), &self.trust).context("--join")
    }

    /// Says which harnesses are shared, since an upgrade can add to those that loggia reads.
    pub fn describe_runtimes(&self) -> String {
        format!(
            "sharing the sessions of {} (see --runtimes)",
            self.runtimes.join(", ")
        )
    }

    /// Returns which of the node's transcripts belong to the workspace.
    pub fn selection(&self) -> Selection {
        let workspace = self.workspace.to_string();
        Selection {
            uid: format!("joined:{workspace}"),
            workspace,
            cwd: self.cwd.clone(),
            runtime: None,
            shared_runtimes: self.runtimes.clone(),
        }
    }
}
