//! The paths that are exceptions to the usual rules on tokens and auditing.

use axum::{extract::Request, http::Method};

use crate::{
    api::{http::dashboard, sign_on},
    fleet::protocol::routes,
};

const HEALTH: &str = "/api/v1/health";
const READY: &str = "/api/v1/ready";
const METRICS: &str = "/metrics";
const SIGN_IN: &str = "/api/v1/sign-in";
/// A path that starts with one of these segments needs a token even from a local caller.
const TOKEN_ONLY_SEGMENTS: [&str; 5] =
    ["workspaces", "registry", "admin", "internal", "transcript"];

/// Whether anyone may fetch the path, with no check and no audit event.
pub(super) fn is_open(path: &str) -> bool {
    path == HEALTH || path == READY || dashboard::serves(path)
}

/// Whether monitoring systems poll the path. Their requests would fill the audit log.
pub(super) fn is_for_monitoring(path: &str) -> bool {
    [HEALTH, READY, METRICS].contains(&path)
}

/// Whether the path is where a browser gets its token, so that it cannot be asked for one yet.
pub(super) fn is_sign_in(path: &str) -> bool {
    [SIGN_IN, sign_on::START_PATH, sign_on::CALLBACK_PATH].contains(&path)
}

/// Whether joined nodes poll the path. Only a refusal there is audited.
pub(super) fn is_token_check(path: &str) -> bool {
    path == routes::TOKEN_CHECK
}

/// Whether the request changes nothing. That is true of every MCP tool.
pub(super) fn only_reads(request: &Request) -> bool {
    request.method() == Method::GET || request.uri().path() == "/mcp"
}

pub(super) fn is_push(path: &str) -> bool {
    let (prefix, _workspace) = routes::PUSH.split_once('{').unwrap_or_default();
    path.starts_with(prefix)
}

pub(super) fn always_needs_token(path: &str) -> bool {
    let first_segment = path.split('/').nth(1);
    first_segment.is_some_and(|segment| TOKEN_ONLY_SEGMENTS.contains(&segment))
}
