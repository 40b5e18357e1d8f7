//! A client of loggia's own API.

mod rules;
mod trust;
mod upstream_client;

use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use reqwest::{Method, RequestBuilder, Response, header, redirect};
pub(crate) use rules::{Refused, UpstreamRules};
use serde::{Serialize, de::DeserializeOwned};
pub(crate) use trust::{Trust, fingerprint};
pub(crate) use upstream_client::UpstreamClient;
use url::Url;

use crate::{
    store::access::Secret,
    support::error::{Error, ErrorBody},
};

const CONNECT_PATIENCE: Duration = Duration::from_secs(10);
/// Longer than the longest wait that the service holds a request for.
const READ_PATIENCE: Duration = Duration::from_secs(75);

/// A service closes a connection that is idle for 10 s, and must not do so under a request.
const IDLE_FOR: Duration = Duration::from_secs(8);

/// The version of `/internal` that nodes and gateways speak.
pub(crate) const PROTOCOL: i64 = 1;

/// `trust` is `None` for plain HTTP: loading the system's certificates takes time, and fails where there are none.
fn builder(trust: Option<&Trust>) -> anyhow::Result<reqwest::ClientBuilder> {
    let builder = reqwest::Client::builder()
        .no_proxy()
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_PATIENCE)
        .pool_idle_timeout(IDLE_FOR);
    match trust {
        Some(trust) => trust.apply(builder),
        None => Ok(builder.tls_certs_only([])),
    }
}

#[derive(Clone)]
pub(crate) struct Client {
    http: reqwest::Client,
    /// With no trailing slash.
    base: String,
    token: Option<Secret>,
}

impl Client {
    pub fn new(url: &str, token: Option<Secret>, trust: &Trust) -> anyhow::Result<Self> {
        let parsed = Url::parse(url)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        let parsed = parsed.with_context(|| format!("{url} is not an http or https URL"))?;
        ensure!(
            parsed.username().is_empty() && parsed.password().is_none(),
            "the service's URL may not hold a user or a password"
        );
        let builder =
            builder((parsed.scheme() == "https").then_some(trust))?.read_timeout(READ_PATIENCE);
        Ok(Self {
            http: builder.build()?,
            base: url.trim_end_matches('/').into(),
            token,
        })
    }

    pub fn base(&self) -> &str {
        &self.base
    }

    pub async fn get<T: DeserializeOwned>(
        &self,
        path: &str,
        query: &[(&str, String)],
    ) -> anyhow::Result<T> {
        self.json(self.request(Method::GET, path).query(query))
            .await
    }

    /// Writes a body of any length as it comes.
    pub async fn download(
        &self,
        path: &str,
        query: &[(&str, String)],
        out: &mut impl std::io::Write,
    ) -> anyhow::Result<()> {
        let mut response = self
            .send(self.request(Method::GET, path).query(query))
            .await?;
        let broken = |error| anyhow!("{} broke off its answer: {}", self.base, root_cause(error));
        while let Some(chunk) = response.chunk().await.map_err(broken)? {
            out.write_all(&chunk)?;
        }
        Ok(out.flush()?)
    }

    pub async fn post<T: DeserializeOwned>(
        &self,
        path: &str,
        body: &impl Serialize,
    ) -> anyhow::Result<T> {
        let request = self
            .request(Method::POST, path)
            .header(header::ACCEPT, "application/json, text/event-stream");
        self.json(request.json(body)).await
    }

    /// `body` is JSON, compressed with Zstandard.
    pub async fn post_packed<T: DeserializeOwned>(
        &self,
        path: &str,
        body: Vec<u8>,
    ) -> anyhow::Result<T> {
        let request = self
            .request(Method::POST, path)
            .header(header::CONTENT_TYPE, "application/json");
        self.json(request.header(header::CONTENT_ENCODING, "zstd").body(body))
            .await
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.http.request(method, format!("{}{path}", self.base));
        self.token.iter().fold(request, |request, token| {
            request.bearer_auth(token.reveal())
        })
    }

    async fn json<T: DeserializeOwned>(&self, request: RequestBuilder) -> anyhow::Result<T> {
        let answer = self.send(request).await?.json().await;
        answer.map_err(|error| {
            anyhow!(
                "{} did not answer as loggia does: {}",
                self.base,
                root_cause(error)
            )
        })
    }

    /// A refusal comes back as the service's own `Error`.
    async fn send(&self, request: RequestBuilder) -> anyhow::Result<Response> {
        let response = request
            .send()
            .await
            .map_err(|error| anyhow!("cannot reach {}: {}", self.base, root_cause(error)))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        Err(response.json::<ErrorBody>().await.map_or_else(
            |_| anyhow!("{} answered {status}", self.base),
            |body| Error::from(body).into(),
        ))
    }
}

fn root_cause(error: reqwest::Error) -> String {
    anyhow::Error::from(error).root_cause().to_string()
}
