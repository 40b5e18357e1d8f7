//! Works out who is calling. What that caller may do is decided later, by the extractors.

use axum::http::{HeaderMap, HeaderValue, header};

use super::paths;
use crate::{
    api::http::app::App,
    store::access::{Caller, Secret},
    support::error::{Code, Result},
};

/// Identifies the caller by its token, or as a local caller if it sent none and needs none.
pub(super) async fn authenticate(app: &App, path: &str, headers: &HeaderMap) -> Result<Caller> {
    match headers.get(header::AUTHORIZATION) {
        Some(authorization) => authenticate_token(app, authorization).await,
        None => admit_local_caller(app, path, headers),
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

fn admit_local_caller(app: &App, path: &str, headers: &HeaderMap) -> Result<Caller> {
    let caller = Caller::Local;
    if paths::always_needs_token(path) {
        // A local caller has no token, so this fails with the usual request for one.
        caller.token()?;
    }
    app.parts.access_policy.admit_without_token(headers)?;
    Ok(caller)
}

fn bearer_token(authorization: &HeaderValue) -> Option<&str> {
    let (scheme, token) = authorization.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token)
}
