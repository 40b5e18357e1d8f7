//! The HTTP client with which a gateway reads nodes. It connects only where the rules allow.

use std::{
    io,
    net::{IpAddr, SocketAddr},
    sync::{Arc, OnceLock},
    time::Duration,
};

use reqwest::{
    RequestBuilder,
    dns::{Addrs, Name, Resolve, Resolving},
};

use super::{
    builder::client_builder,
    rules::{UpstreamRules, UrlRefusal},
    trust::Trust,
};

const DNS_TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) struct UpstreamClient {
    rules: Arc<UpstreamRules>,
    trust: Trust,
    http: reqwest::Client,
    /// This is made on first use, since loading the system's certificates would slow every start.
    https: OnceLock<reqwest::Client>,
}

impl UpstreamClient {
    pub fn new(rules: UpstreamRules, trust: Trust) -> anyhow::Result<Self> {
        let rules = Arc::new(rules);
        let https = match trust {
            Trust::System => OnceLock::new(),
            // Load the operator's certificates now, so that a bad file stops the start.
            _ => build_client(&rules, Some(&trust))?.into(),
        };
        Ok(Self {
            http: build_client(&rules, None)?,
            rules,
            trust,
            https,
        })
    }

    /// Checks a URL that a node registers, and returns it in the form in which it is stored.
    ///
    /// A name that does not resolve yet is accepted, since each connection checks it again.
    pub async fn check_registered_url(&self, url: &str) -> Result<String, UrlRefusal> {
        let url = self.rules.check_url(url)?;
        if let Some(name) = url.domain()
            && let Ok(Err(refusal)) = self.rules.resolve(look_up(name)).await
        {
            return Err(refusal);
        }
        Ok(url.as_str().trim_end_matches('/').into())
    }

    /// Starts a request. An IP address in the URL is checked here, as the resolver never sees it.
    pub fn get(&self, url: &str) -> Result<RequestBuilder, UrlRefusal> {
        let url = self.rules.check_url(url)?;
        let client = if url.scheme() == "https" {
            self.https_client()
        } else {
            &self.http
        };
        Ok(client.get(url))
    }

    fn https_client(&self) -> &reqwest::Client {
        self.https.get_or_init(|| {
            build_client(&self.rules, Some(&self.trust)).unwrap_or_else(|error| {
                tracing::error!("no https upstream can be trusted: {error:#}");
                // The plain client trusts no certificate, so every https request will fail.
                self.http.clone()
            })
        })
    }
}

fn build_client(
    rules: &Arc<UpstreamRules>,
    trust: Option<&Trust>,
) -> anyhow::Result<reqwest::Client> {
    let resolver = CheckedResolver(rules.clone());
    // A proxy would resolve the name itself, where the rules cannot check it.
    Ok(client_builder(trust)?
        .no_proxy()
        .dns_resolver(resolver)
        .build()?)
}

/// Applies the rules to the very addresses that will be connected to, so that a name cannot pass
/// the check and then resolve to something else.
struct CheckedResolver(Arc<UpstreamRules>);

impl Resolve for CheckedResolver {
    fn resolve(&self, name: Name) -> Resolving {
        let rules = self.0.clone();
        Box::pin(async move {
            let addresses = rules.resolve(look_up(name.as_str())).await??;
            // reqwest replaces port 0 with the URL's port.
            let sockets = addresses.into_iter().map(|ip| SocketAddr::new(ip, 0));
            Ok(Box::new(sockets) as Addrs)
        })
    }
}

async fn look_up(name: &str) -> io::Result<Vec<IpAddr>> {
    let found = tokio::time::timeout(DNS_TIMEOUT, tokio::net::lookup_host((name, 0))).await??;
    Ok(found.map(|address| address.ip()).collect())
}
