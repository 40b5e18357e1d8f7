//! Sends requests to one remote workspace's node, each with a limit on its time and its size.

use std::{io, sync::Arc, time::Duration};

use bytes::Bytes;
use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};
use reqwest::{Response, StatusCode, header};
use tokio::time::{Instant, timeout};

use super::error::UpstreamError;
use crate::{
    fleet::{
        client::{UpstreamClient, root_cause},
        protocol::{VIA, routes::NodeRoute},
    },
    store::access::{Access, Endpoint, Leased, Secret, Workspace},
    support::{
        error::Result,
        memory_budget::{Reservation, reserve_for_record_of_org},
    },
};

pub(super) const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// No more than this is allocated on the strength of a node's `Content-Length` alone.
const MAX_PREALLOCATED_BYTES: usize = 1 << 20;

#[derive(Clone)]
pub(super) struct Upstream {
    pub access: Arc<Access>,
    pub client: Arc<UpstreamClient>,
    pub workspace: Arc<Workspace>,
    /// The caller's token, if it is the workspace's own. No other token is ever sent to a node.
    pub caller_token: Option<Secret>,
}

pub(super) struct NodeRequest<'a> {
    route: NodeRoute<'a>,
    query: Vec<(&'static str, String)>,
    /// What a 404 means. If this is `None`, a 404 is a fault of the node.
    not_found: Option<UpstreamError>,
    /// How long the node may hold the request on purpose. It is added to the timeout.
    wait: Duration,
}

impl<'a> NodeRequest<'a> {
    pub fn new(route: NodeRoute<'a>) -> Self {
        Self {
            route,
            query: Vec::new(),
            not_found: None,
            wait: Duration::ZERO,
        }
    }

    pub fn query(self, query: Vec<(&'static str, String)>) -> Self {
        Self { query, ..self }
    }

    pub fn if_not_found(mut self, error: UpstreamError) -> Self {
        self.not_found = Some(error);
        self
    }

    pub fn allow_wait(self, wait: Duration) -> Self {
        Self { wait, ..self }
    }

    /// Returns the error that an answer with this status stands for, unless the status is 200.
    fn check_status(&self, status: StatusCode) -> Result<(), UpstreamError> {
        let unexpected = UpstreamError::UnexpectedStatus(status.as_u16());
        Err(match status {
            StatusCode::OK => return Ok(()),
            StatusCode::NOT_FOUND => self.not_found.unwrap_or(unexpected),
            StatusCode::NOT_IMPLEMENTED if self.route.is_internal() => {
                UpstreamError::FeatureDisabled
            }
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => UpstreamError::CredentialRefused,
            _ if status.is_redirection() => UpstreamError::Redirected,
            _ => unexpected,
        })
    }
}

/// A node's whole answer.
pub(super) struct NodeAnswer {
    pub body: Vec<u8>,
    pub content_type: Option<header::HeaderValue>,
}

impl Upstream {
    /// Returns the URL and the read key that the node has registered.
    pub async fn endpoint(&self) -> Result<Arc<Leased<Endpoint>>> {
        let endpoint = self.access.endpoint(&self.workspace).await?;
        Ok(endpoint.ok_or(UpstreamError::NotRegistered)?)
    }

    /// Reads a whole answer. The timeout covers the body too, so a slow trickle is also cut off.
    pub async fn fetch(&self, request: NodeRequest<'_>, max_bytes: usize) -> Result<NodeAnswer> {
        let fetch = async { read_answer(self.send(&request).await?, max_bytes).await };
        timeout(request.wait + REQUEST_TIMEOUT, fetch)
            .await
            .map_err(|_| UpstreamError::TimedOut)?
    }

    /// Like [`fetch`](Self::fetch), for an entry or an image, which may be large. It waits for the
    /// memory before it reads the body.
    pub async fn fetch_record(
        &self,
        request: NodeRequest<'_>,
        max_bytes: usize,
    ) -> Result<(NodeAnswer, Reservation)> {
        let timed_out = |_| UpstreamError::TimedOut;
        let response = timeout(REQUEST_TIMEOUT, self.send(&request))
            .await
            .map_err(timed_out)??;
        let declared_bytes = response.content_length().unwrap_or(u64::MAX);
        let mut reservation = reserve_for_record_of_org(
            &self.workspace.org,
            declared_bytes.min(max_bytes as u64) as usize,
        )
        .await?;
        let answer = timeout(REQUEST_TIMEOUT, read_answer(response, max_bytes))
            .await
            .map_err(timed_out)??;
        reservation.shrink_to(answer.body.len());
        Ok((answer, reservation))
    }

    /// Opens a body of any length, which is read only as fast as it is used. The stream fails if
    /// the node sends nothing for `idle_timeout`.
    pub async fn stream(
        &self,
        request: NodeRequest<'_>,
        idle_timeout: Duration,
    ) -> Result<BoxStream<'static, io::Result<Bytes>>> {
        let response = timeout(REQUEST_TIMEOUT, self.send(&request))
            .await
            .map_err(|_| UpstreamError::TimedOut)??;
        let next_chunk = move |mut response: Response| async move {
            let chunk = timeout(idle_timeout, response.chunk())
                .await?
                .map_err(|_| io::ErrorKind::ConnectionAborted)?;
            Ok(chunk.map(|chunk| (chunk, response)))
        };
        Ok(stream::try_unfold(response, next_chunk).boxed())
    }

    /// Sends the request. If the status is 200, returns the response with its body unread.
    async fn send(&self, request: &NodeRequest<'_>) -> Result<Response> {
        let endpoint = self.endpoint().await?;
        if request.route.is_internal() && endpoint.protocol.is_none() {
            return Err(UpstreamError::NotLoggia.into());
        }
        let credential = self.caller_token.as_ref().or(endpoint.read_key.as_ref());
        let credential = credential.ok_or(UpstreamError::NoReadKey)?;
        let path = request.route.path();
        let started = Instant::now();
        let outcome = self
            .client
            .get(&format!("{}{path}", endpoint.url))
            .map_err(|_| UpstreamError::ForbiddenAddress)?
            .query(&request.query)
            .bearer_auth(credential.reveal())
            .header(header::VIA, VIA)
            .send()
            .await;
        let workspace = self.workspace.id.as_str();
        let response = outcome.map_err(|error| {
            // The URL is removed because its query string may hold search terms.
            tracing::debug!(
                workspace,
                path,
                cause = root_cause(error.without_url()),
                "cannot reach a node"
            );
            UpstreamError::Unreachable
        })?;
        tracing::debug!(
            workspace,
            path,
            status = response.status().as_u16(),
            elapsed = ?started.elapsed(),
            "a node answered"
        );
        request.check_status(response.status())?;
        Ok(response)
    }
}

async fn read_answer(mut response: Response, max_bytes: usize) -> Result<NodeAnswer> {
    let declared_length = response.content_length().unwrap_or(0);
    let capacity = declared_length.min(max_bytes.min(MAX_PREALLOCATED_BYTES) as u64);
    let mut body = Vec::with_capacity(capacity as usize);
    let interrupted = |_| UpstreamError::Interrupted;
    while let Some(chunk) = response.chunk().await.map_err(interrupted)? {
        if body.len() + chunk.len() > max_bytes {
            return Err(UpstreamError::AnswerTooLarge { max_bytes }.into());
        }
        body.extend_from_slice(&chunk);
    }
    Ok(NodeAnswer {
        body,
        content_type: response.headers_mut().remove(header::CONTENT_TYPE),
    })
}
