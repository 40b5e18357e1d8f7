//! Keeps a node's URL registered with its gateway.
//!
//! Between registrations, the node keeps asking whether the workspace's token is still valid. It
//! accepts that token and its own read key from callers only for as long as the gateway accepts the
//! token, so revoking it on the gateway also cuts off direct access to the node.

use std::{future::pending, sync::Arc, time::Duration};

use anyhow::bail;
use serde::de::IgnoredAny;
use tokio::time::{Instant, sleep, timeout};

use super::{config::Uplink, retry::RetryDelays};
use crate::{
    fleet::{
        client::{Client, refusal_code},
        protocol::{Registration, RegistrationAnswer, routes},
    },
    node::{LocalReader, Node},
    store::access::{JoinedCredentials, Secret},
    support::{error::Code, tasks::Tasks},
};

const REGISTER_INTERVAL: Duration = Duration::from_secs(30);
const REGISTER_TIMEOUT: Duration = Duration::from_secs(15);
/// A revoked token must stop working here within 5 s.
const TOKEN_CHECK_INTERVAL: Duration = Duration::from_secs(2);
const FIRST_RETRY_DELAY: Duration = Duration::from_millis(250);
const MAX_RETRY_DELAY: Duration = Duration::from_secs(5);

/// The workspace that a joined node serves, and the credentials that may read it.
pub(crate) struct Membership {
    pub credentials: JoinedCredentials,
    pub reader: Arc<LocalReader>,
}

impl Uplink {
    /// Starts the task that keeps this node registered. The gateway will reach the node at `url`.
    pub fn start_registration(
        self,
        url: String,
        node: &Arc<Node>,
        tasks: &Tasks,
    ) -> anyhow::Result<Arc<Membership>> {
        let token = self.token.read()?;
        let membership = Arc::new(Membership {
            credentials: JoinedCredentials::new(self.workspace.clone()),
            reader: node.read_workspace(self.selection()).for_gateway().into(),
        });
        let registrar = Registrar {
            uplink: self,
            url,
            membership: membership.clone(),
            token,
            read_key: Secret::generate(),
            is_refused: false,
            last_logged: String::new(),
        };
        // Serve from the start, since a gateway that is down has not refused the token.
        registrar.apply_credentials();
        tasks.spawn("gateway-registration", move || registrar.clone().run());
        Ok(membership)
    }
}

/// The state of the registration task.
#[derive(Clone)]
struct Registrar {
    uplink: Uplink,
    /// The node's own URL.
    url: String,
    membership: Arc<Membership>,
    token: Secret,
    read_key: Secret,
    /// The gateway has refused the token. This stays set while the gateway cannot be reached, and
    /// is cleared only by a successful registration or a new token.
    is_refused: bool,
    last_logged: String,
}

impl Registrar {
    async fn run(mut self) -> anyhow::Result<()> {
        let mut retry = RetryDelays::new(FIRST_RETRY_DELAY, MAX_RETRY_DELAY);
        loop {
            self.reload_token();
            let outcome = self.register().await;
            match &outcome {
                Ok(_) => self.is_refused = false,
                Err(error) => self.is_refused |= refuses_the_token(error),
            }
            self.apply_credentials();
            self.log_if_changed(&outcome);
            if outcome.is_ok() {
                retry.reset();
                // A timeout is not an error here, since it means that it is time to register again.
                let _ = timeout(REGISTER_INTERVAL, self.wait_until_token_is_refused()).await;
            } else {
                sleep(retry.next_delay()).await;
            }
        }
    }

    /// Switches to a rotated token, and replaces the read key along with it.
    fn reload_token(&mut self) {
        // Keep the old token on an error, since a file that is being replaced may be unreadable.
        if let Ok(token) = self.uplink.token.read()
            && token.hash() != self.token.hash()
        {
            self.token = token;
            self.read_key = Secret::generate();
            self.is_refused = false;
            self.apply_credentials();
        }
    }

    fn client(&self) -> anyhow::Result<Client> {
        Client::new(
            &self.uplink.gateway,
            Some(self.token.clone()),
            &self.uplink.trust,
        )
    }

    async fn wait_until_token_is_refused(&self) {
        let Ok(client) = self.client() else {
            return pending().await;
        };
        loop {
            sleep(TOKEN_CHECK_INTERVAL).await;
            let check = client.get::<IgnoredAny>(routes::TOKEN_CHECK, &[]);
            let outcome = timeout(TOKEN_CHECK_INTERVAL, check).await;
            match outcome
                .ok()
                .and_then(Result::err)
                .as_ref()
                .and_then(refusal_code)
            {
                Some(Code::Unauthorized) => return,
                // The gateway is of a version without this route, and would audit every request.
                Some(Code::NotFound) => return pending().await,
                _ => {}
            }
        }
    }

    async fn register(&self) -> anyhow::Result<RegistrationAnswer> {
        let uplink = &self.uplink;
        let client = self.client()?;
        let body = Registration::new(&uplink.workspace, &self.url, &self.read_key);
        let started = Instant::now();
        let request = client.post(routes::REGISTER, &body);
        let Ok(answer) = timeout(REGISTER_TIMEOUT, request).await else {
            bail!("{} does not answer", uplink.gateway);
        };
        let answer = answer?;
        tracing::debug!(
            workspace = %uplink.workspace,
            elapsed = ?started.elapsed(),
            "registered with the gateway"
        );
        Ok(answer)
    }

    /// Sets which credentials the node accepts from its own callers.
    fn apply_credentials(&self) {
        let credentials = &self.membership.credentials;
        if self.is_refused {
            credentials.clear();
        } else {
            credentials.accept(&self.token, &self.read_key);
        }
    }

    /// Logs an outcome only if it differs from the last, so that retries do not fill the log.
    fn log_if_changed(&mut self, outcome: &anyhow::Result<RegistrationAnswer>) {
        let Uplink {
            gateway, workspace, ..
        } = &self.uplink;
        let message = match outcome {
            Ok(RegistrationAnswer {
                conflict: Some(other),
            }) => format!(
                "the node at {other:?} is also joined as {workspace}, and the gateway reads only \
                 one at a time; stop one, or give it a workspace of its own"
            ),
            Ok(_) => format!("joined {gateway} as {workspace}, at {}", self.url),
            Err(error) if self.is_refused => format!(
                "the gateway refuses this node, which now serves {workspace} to no one: {error:#}"
            ),
            Err(error) => {
                format!("cannot register with the gateway, and will keep trying: {error:#}")
            }
        };
        if message == self.last_logged {
            return;
        }
        if matches!(outcome, Ok(RegistrationAnswer { conflict: None })) {
            tracing::info!("{message}");
        } else {
            tracing::warn!("{message}");
        }
        self.last_logged = message;
    }
}

/// Returns true if the gateway answered that the token or its workspace is not valid.
fn refuses_the_token(error: &anyhow::Error) -> bool {
    matches!(
        refusal_code(error),
        Some(Code::Unauthorized | Code::Forbidden | Code::NotFound)
    )
}
