//! Checks a request's bearer token: when the request arrives, and again after each long step.

use std::sync::Arc;

use axum::http::HeaderValue;
use tokio_util::sync::CancellationToken;

use super::app::App;
use crate::{
    store::access::{Caller, Secret},
    support::error::{Code, Result},
};

/// This request extension tells whether a token that was accepted is still valid.
#[derive(Clone)]
pub(super) struct AcceptedToken {
    pub app: Arc<App>,
    pub authorization: HeaderValue,
    pub lease: CancellationToken,
}

impl AcceptedToken {
    /// Returns the token's present lease, or fails if the token has been revoked or has expired.
    pub async fn check_again(self) -> Result<CancellationToken> {
        if !self.lease.is_cancelled() {
            return Ok(self.lease);
        }
        // A lease also ends when the database could not be asked, so the token may still be valid.
        let caller = authenticate_token(&self.app, &self.authorization).await?;
        Ok(caller.lease().unwrap_or(self.lease))
    }
}

pub(super) async fn authenticate_token(app: &App, authorization: &HeaderValue) -> Result<Caller> {
    let token = bearer_token(authorization).ok_or_else(|| {
        Code::Unauthorized.with("Send the token as `Authorization: Bearer <token>`.")
    })?;
    let secret = Secret::new(token);
    // A joined node also accepts its workspace's credentials, which are not in its own database.
    if let Some(membership) = &app.parts.membership
        && let Some(member) = membership.credentials.authenticate(&secret)
    {
        return Ok(Caller::Member(member));
    }
    let token = app.parts.access.authenticate(&secret).await?;
    Ok(Caller::Token(token, secret))
}

fn bearer_token(authorization: &HeaderValue) -> Option<&str> {
    let (scheme, token) = authorization.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token)
}
