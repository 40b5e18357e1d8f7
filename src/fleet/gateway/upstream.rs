//! Requests to one workspace's node, each with a bound on its time and its size.

use std::{io, sync::Arc, time::Duration};

use bytes::Bytes;
use futures_util::{
    StreamExt,
    stream::{
        BoxStream, {self},
    },
};
use reqwest::{Response, StatusCode, header};
use tokio::time::timeout;

use crate::{
    fleet::client::UpstreamClient,
    store::access::{Access, Endpoint, Leased, Secret, Workspace},
    support::error::{Code, Error, Result},
};

/// Marks a request that has passed a gateway.
pub(crate) const VIA: &str = "1.1 loggia";
pub(super) const PATIENCE: Duration = Duration::from_secs(10);
pub(super) const INTERNAL: &str = "/internal/v1";

/// The detail never names an address.
pub(super) fn failed(how: &str) -> Error {
    Code::BadGateway.with(format!("This workspace's node {how}."))
}

pub(super) fn silent() -> Error {
    failed("did not answer in time; check that it is running")
}

#[derive(Clone)]
pub(super) struct Upstream {
    pub access: Arc<Access>,
    pub upstream_client: Arc<UpstreamClient>,
    pub workspace: Arc<Workspace>,
    /// The caller's, if that is the workspace's own.
    pub token: Option<Secret>,
}

pub(super) struct Ask<'a> {
    pub path: &'a str,
    pub query: Vec<(&'static str, String)>,
    /// What a 404 means, where it can be a true answer.
    pub missing: Option<&'static str>,
}

impl Upstream {
    pub async fn endpoint(&self) -> Result<Arc<Leased<Endpoint>>> {
        let endpoint = self.access.endpoint(&self.workspace).await?;
        endpoint.ok_or_else(|| Code::Unavailable.with("This workspace's node has not registered a URL; start it with `loggia serve --join`."))
    }

    /// A 200 answer, with its body unread.
    pub async fn open(&self, ask: Ask<'_>) -> Result<Response> {
        let endpoint = self.endpoint().await?;
        if ask.path.starts_with(INTERNAL) && endpoint.protocol.is_none() {
            return Err(Code::NotImplemented.with(
                "This workspace's server is not loggia, and has only the /transcript route.",
            ));
        }
        let credential = self.token.as_ref().or(endpoint.read_key.as_ref());
        let credential = credential.ok_or_else(|| {
            failed("registered no readKey, so only the workspace's own token can read it")
        })?;
        let request = self
            .upstream_client
            .get(&format!("{}{}", endpoint.url, ask.path))
            .map_err(|_| failed("is at an address that this gateway may not dial"))?;
        let sent = request
            .query(&ask.query)
            .bearer_auth(credential.reveal())
            .header(header::VIA, VIA)
            .send()
            .await;
        let response = sent.map_err(|_| {
            failed("cannot be reached; check that it is running, and its URL and certificate")
        })?;
        match (response.status(), ask.missing) {
            (StatusCode::OK, _) => Ok(response),
            (StatusCode::NOT_FOUND, Some(missing)) => Err(Code::NotFound.with(missing)),
            (StatusCode::NOT_IMPLEMENTED, _) if ask.path.starts_with(INTERNAL) => {
                Err(Code::NotImplemented.with("This workspace's node has that turned off."))
            }
            (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, _) => Err(failed(
                "refused the credential; check the token that it was given",
            )),
            (status, _) if status.is_redirection() => {
                Err(failed("answered with a redirect, which is never followed"))
            }
            (status, _) => Err(failed(&format!("answered with status {}", status.as_u16()))),
        }
    }

    /// A whole answer and its content type. The time is for all of it, so a trickle is cut off too.
    pub async fn fetch(
        &self,
        ask: Ask<'_>,
        wait: Duration,
        limit: usize,
    ) -> Result<(Vec<u8>, Option<header::HeaderValue>)> {
        let fetch = async {
            let mut response = self.open(ask).await?;
            let mut body = Vec::with_capacity(
                response
                    .content_length()
                    .unwrap_or(0)
                    .min(limit.min(1 << 20) as u64) as usize,
            );
            while let Some(chunk) = response
                .chunk()
                .await
                .map_err(|_| failed("broke off its answer"))?
            {
                if body.len() + chunk.len() > limit {
                    return Err(failed(&format!("answered with more than {limit} bytes")));
                }
                body.extend_from_slice(&chunk);
            }
            Ok((body, response.headers_mut().remove(header::CONTENT_TYPE)))
        };
        timeout(wait + PATIENCE, fetch)
            .await
            .map_err(|_| silent())?
    }

    /// A body of any length, which is read only as fast as it is used. It fails after this much silence.
    pub async fn stream(
        &self,
        ask: Ask<'_>,
        silence: Duration,
    ) -> Result<BoxStream<'static, io::Result<Bytes>>> {
        let response = timeout(PATIENCE, self.open(ask))
            .await
            .map_err(|_| silent())??;
        let next = move |mut response: Response| async move {
            let chunk = timeout(silence, response.chunk())
                .await?
                .map_err(|_| io::ErrorKind::ConnectionAborted)?;
            Ok(chunk.map(|chunk| (chunk, response)))
        };
        Ok(stream::try_unfold(response, next).boxed())
    }
}
