//! The flags that set up single sign-on.

use anyhow::{Context, ensure};
use clap::Args;

use crate::{
    api::{
        http::Origin,
        sign_on::{ProviderSettings, Rule, SignOn},
    },
    fleet::client::Trust,
    store::access::Secret,
};

const HEADING: &str = "Single sign-on";

#[derive(Args)]
#[group(skip)]
pub(crate) struct SignOnFlags {
    /// The URL at which browsers reach the service, such as https://loggia.example. Links in alerts
    /// lead there
    #[arg(long, env = "LOGGIA_PUBLIC_URL", value_name = "URL")]
    pub public_url: Option<Origin>,
    /// Let people sign in through this OpenID provider, with the client's secret in
    /// LOGGIA_OIDC_CLIENT_SECRET
    #[arg(long, help_heading = HEADING, env = "LOGGIA_OIDC_ISSUER", value_name = "URL")]
    oidc_issuer: Option<String>,
    /// The id under which the provider knows this service
    #[arg(long, help_heading = HEADING, env = "LOGGIA_OIDC_CLIENT_ID", value_name = "ID", requires = "oidc_issuer")]
    oidc_client_id: Option<String>,
    /// Give read, answer or admin to a verified address, an @domain or a group:NAME. Write ORG/ROLE for an
    /// org other than the default
    #[arg(long, help_heading = HEADING, env = "LOGGIA_OIDC_ALLOW", value_name = "ROLE=WHO", value_delimiter = ',', requires = "oidc_issuer")]
    oidc_allow: Vec<Rule>,
}

impl SignOnFlags {
    /// Checks the flags, and returns `None` without `--oidc-issuer`.
    pub fn sign_on(&self, trust: Trust) -> anyhow::Result<Option<SignOn>> {
        let Some(issuer) = self.oidc_issuer.clone() else {
            return Ok(None);
        };
        let public_url = self
            .public_url
            .as_ref()
            .context("--oidc-issuer needs --public-url URL")?;
        let client_id = self
            .oidc_client_id
            .clone()
            .context("--oidc-issuer needs --oidc-client-id ID")?;
        let client_secret =
            Secret::new(&std::env::var("LOGGIA_OIDC_CLIENT_SECRET").unwrap_or_default());
        ensure!(
            !client_secret.reveal().is_empty(),
            "--oidc-issuer needs the client's secret in LOGGIA_OIDC_CLIENT_SECRET"
        );
        ensure!(
            !self.oidc_allow.is_empty(),
            "--oidc-issuer needs --oidc-allow ROLE=WHO, or nobody could sign in"
        );
        let settings = ProviderSettings {
            issuer,
            client_id,
            client_secret,
            trust,
        };
        SignOn::new(public_url.to_string(), settings, self.oidc_allow.clone()).map(Some)
    }
}
