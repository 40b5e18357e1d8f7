//! Works out who is calling. What that caller may do is decided later, by the extractors.

use axum::http::{HeaderMap, header};

use super::paths;
use crate::{
    api::http::{app::App, bearer::authenticate_token},
    store::access::Caller,
    support::error::Result,
};

/// Identifies the caller by its token, or as a local caller if it sent none and needs none.
pub(super) async fn authenticate(app: &App, path: &str, headers: &HeaderMap) -> Result<Caller> {
    match headers.get(header::AUTHORIZATION) {
        Some(authorization) => authenticate_token(app, authorization).await,
        None => admit_local_caller(app, path, headers),
    }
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
