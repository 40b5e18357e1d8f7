//! An HTTP client that reaches only what the upstream rules admit.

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

use super::{Refused, Trust, UpstreamRules, builder};

const LOOKUP_PATIENCE: Duration = Duration::from_secs(5);

pub(crate) struct UpstreamClient {
    rules: Arc<UpstreamRules>,
    trust: Trust,
    plain: reqwest::Client,
    /// Made on first use, since loading the system's certificates would slow every start.
    secure: OnceLock<reqwest::Client>,
}

struct CheckedResolver(Arc<UpstreamRules>);

async fn lookup(name: &str) -> io::Result<Vec<IpAddr>> {
    let found = tokio::time::timeout(LOOKUP_PATIENCE, tokio::net::lookup_host((name, 0))).await??;
    Ok(found.map(|address| address.ip()).collect())
}

impl Resolve for CheckedResolver {
    fn resolve(&self, name: Name) -> Resolving {
        let rules = self.0.clone();
        Box::pin(async move {
            let addresses = rules.resolve(lookup(name.as_str())).await??;
            Ok(Box::new(
                addresses
                    .into_iter()
                    .map(|address| SocketAddr::new(address, 0)),
            ) as Addrs)
        })
    }
}

fn client(rules: &Arc<UpstreamRules>, trust: Option<&Trust>) -> anyhow::Result<reqwest::Client> {
    Ok(builder(trust)?
        .dns_resolver(CheckedResolver(rules.clone()))
        .build()?)
}

impl UpstreamClient {
    pub fn new(rules: UpstreamRules, trust: Trust) -> anyhow::Result<Self> {
        let (rules, secure) = (Arc::new(rules), OnceLock::new());
        if !matches!(trust, Trust::System) {
            let _ = secure.set(client(&rules, Some(&trust))?);
        }
        Ok(Self {
            plain: client(&rules, None)?,
            rules,
            trust,
            secure,
        })
    }

    /// The URL as it is stored. A name that does not resolve yet is taken, since each connection checks again.
    pub async fn admit(&self, url: &str) -> Result<String, Refused> {
        let url = self.rules.check_url(url)?;
        if let Some(name) = url.domain()
            && let Ok(verdict) = self.rules.resolve(lookup(name)).await
        {
            verdict?;
        }
        Ok(url.as_str().trim_end_matches('/').into())
    }

    /// An address in the URL is checked here, since it never reaches the resolver.
    pub fn get(&self, url: &str) -> Result<RequestBuilder, Refused> {
        let url = self.rules.check_url(url)?;
        let secure = || {
            client(&self.rules, Some(&self.trust)).unwrap_or_else(|error| {
                tracing::error!("no https upstream can be trusted: {error:#}");
                self.plain.clone()
            })
        };
        Ok(if url.scheme() == "https" {
            self.secure.get_or_init(secure)
        } else {
            &self.plain
        }
        .get(url))
    }
}
