//! A node's side of a gateway: it pushes, or it registers its URL and accepts the workspace's
//! credentials for as long as the gateway does.

mod push;

use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, anyhow, ensure};
pub(crate) use push::{Destination, Pusher, is_refusal};
use serde::de::IgnoredAny;
use serde_json::json;

use crate::{
    fleet::client::{Client, PROTOCOL, Trust},
    node::{LocalReader, Node, Selection},
    store::access::{Joined, Name, Secret},
    support::{
        error::{Code, Error},
        tasks::Tasks,
    },
};

const REGISTER_EVERY: Duration = Duration::from_secs(30);
const FIRST_RETRY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(5);
const PATIENCE: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub(crate) enum TokenSource {
    Given(Secret),
    /// Read at each registration, so that a rotation needs no restart.
    File(PathBuf),
}

impl TokenSource {
    #[expect(clippy::disallowed_methods, reason = "the operator names this file")]
    pub fn read(&self) -> anyhow::Result<Secret> {
        let token = match self {
            Self::Given(token) => token.clone(),
            Self::File(path) => Secret::new(
                &std::fs::read_to_string(path)
                    .with_context(|| format!("cannot read --token-file {}", path.display()))?,
            ),
        };
        ensure!(
            token.is_well_formed(),
            "the workspace's token is not one that `loggia workspace add` printed"
        );
        Ok(token)
    }
}

#[derive(Clone)]
pub(crate) struct Uplink {
    pub gateway: String,
    pub trust: Trust,
    pub token: TokenSource,
    pub workspace: Name,
    /// `None` is everywhere.
    pub cwd: Option<String>,
}

/// What a joined node serves, and to whom.
pub(crate) struct Membership {
    pub credentials: Joined,
    pub reader: Arc<LocalReader>,
}

impl Uplink {
    pub fn client(&self) -> anyhow::Result<Client> {
        Client::new(&self.gateway, Some(self.token.read()?), &self.trust).context("--join")
    }

    pub fn selection(&self) -> Selection {
        let workspace = self.workspace.to_string();
        Selection {
            uid: format!("joined:{workspace}"),
            workspace,
            cwd: self.cwd.clone(),
            runtime: None,
        }
    }

    /// `url` is where the gateway reaches this node.
    pub fn register_at(
        self,
        url: String,
        node: &Arc<Node>,
        tasks: &Tasks,
    ) -> anyhow::Result<Arc<Membership>> {
        let (token, read_key, selection) =
            (self.token.read()?, Secret::generate(), self.selection());
        let membership = Arc::new(Membership {
            credentials: Joined::new(self.workspace.clone()),
            reader: node.read_workspace(selection).into(),
        });
        // A gateway that is down has refused nothing.
        membership.credentials.accept(&token, &read_key);
        let registered = membership.clone();
        tasks.spawn("gateway-registration", move || {
            self.clone().keep_registered(
                url.clone(),
                registered.clone(),
                token.clone(),
                read_key.clone(),
            )
        });
        Ok(membership)
    }

    async fn keep_registered(
        self,
        url: String,
        membership: Arc<Membership>,
        mut token: Secret,
        mut read_key: Secret,
    ) -> anyhow::Result<()> {
        let (mut said, mut retry, mut refused) = (String::new(), FIRST_RETRY, false);
        loop {
            // A file that is being replaced may be unreadable for a moment.
            if let Ok(fresh) = self.token.read()
                && fresh.hash() != token.hash()
            {
                (token, read_key, refused) = (fresh, Secret::generate(), false);
                membership.credentials.accept(&token, &read_key);
            }
            let outcome = self.register(&url, &token, &read_key).await;
            let code = outcome
                .as_ref()
                .err()
                .and_then(|error| error.downcast_ref::<Error>())
                .map(|refusal| refusal.code);
            refused = outcome.is_err()
                && (refused
                    || matches!(
                        code,
                        Some(Code::Unauthorized | Code::Forbidden | Code::NotFound)
                    ));
            if refused {
                membership.credentials.accept_none()
            } else {
                membership.credentials.accept(&token, &read_key)
            }
            let message = match &outcome {
                Ok(()) => format!("joined {} as {}, at {url}", self.gateway, self.workspace),
                Err(error) if refused => format!(
                    "the gateway refuses this node, which now serves {} to no one: {error:#}",
                    self.workspace
                ),
                Err(error) => {
                    format!("cannot register with the gateway, and will keep trying: {error:#}")
                }
            };
            if message != said {
                if outcome.is_ok() {
                    tracing::info!("{message}")
                } else {
                    tracing::warn!("{message}")
                }
                said = message;
            }
            tokio::time::sleep(if outcome.is_ok() {
                REGISTER_EVERY
            } else {
                retry
            })
            .await;
            retry = if outcome.is_ok() {
                FIRST_RETRY
            } else {
                LONGEST_RETRY.min(retry * 2)
            };
        }
    }

    async fn register(&self, url: &str, token: &Secret, read_key: &Secret) -> anyhow::Result<()> {
        let client = Client::new(&self.gateway, Some(token.clone()), &self.trust)?;
        let body = json!({"id": self.workspace, "url": url, "readKey": read_key.reveal(), "protocol": PROTOCOL});
        let answer = tokio::time::timeout(
            PATIENCE,
            client.post::<IgnoredAny>("/registry/register", &body),
        )
        .await;
        answer
            .map_err(|_| anyhow!("{} does not answer", self.gateway))?
            .map(drop)
    }
}
