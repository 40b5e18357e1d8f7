//! Single sign-on through OpenID Connect, with the authorization code flow and PKCE.
//!
//! An `attempt` lives only in the browser's cookie, so any replica can finish what another began.
//! The `provider` says who the `person` is, and the operator's `rules` say what that person may do.

mod attempt;
mod person;
mod provider;
mod rules;

pub(crate) use attempt::Attempt;
use attempt::AttemptCookie;
use person::Person;
use provider::Provider;
pub(crate) use provider::ProviderSettings;
pub(crate) use rules::Rule;

use crate::{
    store::access::{Name, Role},
    support::error::{Code, Result},
};

pub(crate) const START_PATH: &str = "/api/v1/sign-in/oidc";
pub(crate) const CALLBACK_PATH: &str = "/api/v1/sign-in/oidc/callback";

pub(crate) struct SignOn {
    /// The origin at which browsers reach the service.
    pub public_url: String,
    pub provider: Provider,
    pub cookie: AttemptCookie,
    rules: Vec<Rule>,
}

impl SignOn {
    /// Checks the settings. The provider is not contacted until somebody signs in, so the service
    /// starts even while that is down.
    pub fn new(
        public_url: String,
        settings: ProviderSettings,
        rules: Vec<Rule>,
    ) -> anyhow::Result<Self> {
        let needs_groups = rules.iter().any(Rule::names_a_group);
        Ok(Self {
            provider: Provider::new(
                settings,
                format!("{public_url}{CALLBACK_PATH}"),
                needs_groups,
            )?,
            cookie: AttemptCookie::for_origin(&public_url),
            public_url,
            rules,
        })
    }

    /// Returns the org and the role that the person gets, or refuses the person.
    pub fn admit(&self, person: &Person) -> Result<(&Name, Role)> {
        rules::grant(&self.rules, person).ok_or_else(|| {
            Code::Forbidden.with(format!(
                "{} may not use this service; an operator can allow a verified address, a domain or a group with --oidc-allow.",
                person.name()
            ))
        })
    }
}
