//! A client of loggia's own API, used by the command line and by a node that talks to its gateway.

use std::time::Duration;

use anyhow::{Context, ensure};
use bytes::Bytes;
use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};
use reqwest::{ClientBuilder, Method, RequestBuilder, Response, header};
use serde::{Serialize, de::DeserializeOwned};
use url::Url;

use super::{
    builder::client_builder_for,
    error::{ClientError, root_cause},
    trust::Trust,
};
use crate::{store::access::Secret, support::error::ErrorBody};

/// This is longer than the longest wait for which the service holds a request.
const READ_TIMEOUT: Duration = Duration::from_secs(75);

pub(crate) type Chunks = BoxStream<'static, anyhow::Result<Bytes>>;

/// When the service refuses a request, the error that is returned is the service's own
/// `support::error::Error`, which `downcast_ref` finds.
#[derive(Clone)]
pub(crate) struct Client {
    http: reqwest::Client,
    /// The service's URL, with no trailing slash.
    base_url: String,
    token: Option<Secret>,
}

impl Client {
    /// Makes a client that follows `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`.
    pub fn new(url: &str, token: Option<Secret>, trust: &Trust) -> anyhow::Result<Self> {
        Self::with_settings(url, token, trust, |builder| builder)
    }

    /// Makes a client of a service on this machine, whose token must never go to a proxy.
    pub fn without_proxy(url: &str, token: Option<Secret>, trust: &Trust) -> anyhow::Result<Self> {
        Self::with_settings(url, token, trust, ClientBuilder::no_proxy)
    }

    fn with_settings(
        url: &str,
        token: Option<Secret>,
        trust: &Trust,
        adjust: fn(ClientBuilder) -> ClientBuilder,
    ) -> anyhow::Result<Self> {
        let parsed = Url::parse(url)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .with_context(|| format!("{url} is not an http or https URL"))?;
        ensure!(
            parsed.username().is_empty() && parsed.password().is_none(),
            "the service's URL may not hold a user or a password"
        );
        Ok(Self {
            http: adjust(client_builder_for(&parsed, trust)?)
                .read_timeout(READ_TIMEOUT)
                .build()?,
            base_url: url.trim_end_matches('/').into(),
            token,
        })
    }

    /// Returns the service's URL, with no trailing slash.
    pub fn base(&self) -> &str {
        &self.base_url
    }

    pub async fn get<T: DeserializeOwned>(
        &self,
        path: &str,
        query: &[(&str, String)],
    ) -> anyhow::Result<T> {
        let request = self.request(Method::GET, path).query(query);
        self.fetch_json(request).await
    }

    /// Requests a body of any length, and returns its chunks as they arrive.
    pub async fn download(&self, path: &str, query: &[(&str, String)]) -> anyhow::Result<Chunks> {
        self.fetch_chunks(self.request(Method::GET, path).query(query))
            .await
    }

    /// Like [`download`](Self::download), for a POST.
    pub async fn post_and_download(
        &self,
        path: &str,
        body: &impl Serialize,
    ) -> anyhow::Result<Chunks> {
        self.fetch_chunks(self.request(Method::POST, path).json(body))
            .await
    }

    async fn fetch_chunks(&self, request: RequestBuilder) -> anyhow::Result<Chunks> {
        let response = self.send(request).await.map_err(ClientError::into_anyhow)?;
        let start = (response, self.base_url.clone());
        let chunks = stream::try_unfold(start, |(mut response, url)| async {
            let chunk = response
                .chunk()
                .await
                .map_err(|error| ClientError::Interrupted {
                    url: url.clone(),
                    cause: root_cause(error),
                })?;
            Ok(chunk.map(|chunk| (chunk, (response, url))))
        });
        Ok(chunks.boxed())
    }

    pub async fn post<T: DeserializeOwned>(
        &self,
        path: &str,
        body: &impl Serialize,
    ) -> anyhow::Result<T> {
        // The MCP route requires a client to accept both types.
        let request = self
            .request(Method::POST, path)
            .header(header::ACCEPT, "application/json, text/event-stream")
            .json(body);
        self.fetch_json(request).await
    }

    /// Posts JSON that is already compressed with Zstandard.
    pub async fn post_compressed<T: DeserializeOwned>(
        &self,
        path: &str,
        body: Vec<u8>,
    ) -> anyhow::Result<T> {
        let request = self
            .request(Method::POST, path)
            .header(header::CONTENT_TYPE, "application/json")
            .header(header::CONTENT_ENCODING, "zstd")
            .body(body);
        self.fetch_json(request).await
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self
            .http
            .request(method, format!("{}{path}", self.base_url));
        match &self.token {
            Some(token) => request.bearer_auth(token.reveal()),
            None => request,
        }
    }

    async fn fetch_json<T: DeserializeOwned>(&self, request: RequestBuilder) -> anyhow::Result<T> {
        let response = self.send(request).await.map_err(ClientError::into_anyhow)?;
        let not_loggia = |error| ClientError::NotLoggia {
            url: self.base_url.clone(),
            cause: root_cause(error),
        };
        Ok(response.json().await.map_err(not_loggia)?)
    }

    /// Sends the request, and returns the response if its status is a success.
    async fn send(&self, request: RequestBuilder) -> Result<Response, ClientError> {
        let unreachable = |error| ClientError::Unreachable {
            url: self.base_url.clone(),
            cause: root_cause(error),
        };
        let response = request.send().await.map_err(unreachable)?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        match response.json::<ErrorBody>().await {
            Ok(body) => Err(ClientError::Refused(body.into())),
            Err(_) => Err(ClientError::UnexpectedStatus {
                url: self.base_url.clone(),
                status,
            }),
        }
    }
}
