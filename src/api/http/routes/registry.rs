//! The routes at which the node of a remote workspace tells the gateway its URL, and checks its
//! token.

use std::sync::Arc;

use axum::{Extension, Json, Router, extract::State, routing::get};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    api::http::{
        app::{App, Routes},
        extract::JsonBody,
    },
    fleet::{gateway::EndpointRegistration, protocol::routes::TOKEN_CHECK},
    store::{
        access::{Caller, Endpoint, Name, Secret, WorkspaceKind},
        audit::{Actor, AuditDetails},
    },
    support::error::{Code, Result},
};

const MAX_READ_KEY_BYTES: usize = 512;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(register_node))
}

pub(super) fn internal_routes() -> Router<Arc<App>> {
    // The guard has refused any token that is not valid, so there is nothing left to check.
    Router::new().route(TOKEN_CHECK, get(Json(serde_json::Map::new())))
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct NodeRegistration {
    id: Name,
    /// The URL at which the gateway can reach the node.
    url: Option<String>,
    /// The card's `url` is used if the request has no `url` of its own.
    #[serde(rename = "agent_card")]
    agent_card: Option<AgentCard>,
    /// The credential that the gateway sends to the node when a caller's token is not the
    /// workspace's own. It is never shown.
    read_key: Option<String>,
    /// The protocol version. Only loggia's own nodes send it, which tells the gateway that they
    /// have more routes than `/transcript`.
    protocol: Option<i64>,
}

#[derive(Deserialize, ToSchema)]
struct AgentCard {
    url: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct NodeRegistered {
    id: Name,
    url: String,
    /// The URL of another live node that had registered for this workspace. Only one is read at a
    /// time.
    #[serde(skip_serializing_if = "Option::is_none")]
    conflict: Option<String>,
}

/// Registers a remote workspace's URL, with that workspace's own token.
#[utoipa::path(
    post, path = "/registry/register", tag = "fleet", request_body = NodeRegistration,
    responses((status = 200, description = "It is stored", body = NodeRegistered)),
)]
async fn register_node(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    Extension(actor): Extension<Actor>,
    Extension(audit_details): Extension<AuditDetails>,
    // A bad body is reported only after the caller's role has been checked.
    body: Result<JsonBody<NodeRegistration>>,
) -> Result<Json<NodeRegistered>> {
    let token = caller.token()?;
    let Some(own_token) = caller.forwarded_token() else {
        return Err(Code::Forbidden.with("Only a workspace's own token registers its URL."));
    };
    let JsonBody(NodeRegistration {
        id,
        url,
        agent_card,
        read_key,
        protocol,
    }) = body?;
    audit_details.set_workspace(&id);
    let workspace = app.parts.access.workspace(token, &id).await?;
    if workspace.kind != WorkspaceKind::Remote {
        return Err(Code::BadRequest.with(format!(
            "This workspace is {}, and only a remote one has a URL.",
            workspace.kind.name()
        )));
    }
    if let Some(key) = &read_key {
        check_read_key(key)?;
    }
    let url = url
        .or(agent_card.and_then(|card| card.url))
        .unwrap_or_default();
    let upstream_client = &app.parts.gateway.upstream_client;
    let url = upstream_client
        .check_registered_url(&url)
        .await
        .map_err(|refusal| Code::BadRequest.with(refusal.to_string()).for_field("url"))?;
    let endpoint = Endpoint {
        url: url.clone(),
        read_key: read_key.as_deref().map(Secret::new),
        protocol,
    };
    let registration = EndpointRegistration {
        workspace: &workspace,
        endpoint,
        token: &own_token,
        actor,
    };
    let parts = &app.parts;
    let conflict = parts
        .gateway
        .register(&parts.access, &parts.audit, registration)
        .await?;
    Ok(Json(NodeRegistered { id, url, conflict }))
}

/// Checks that the key can be sent in an `Authorization` header.
fn check_read_key(key: &str) -> Result<()> {
    let has_valid_length = (1..=MAX_READ_KEY_BYTES).contains(&key.len());
    if has_valid_length && key.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Ok(());
    }
    Err(Code::BadRequest
        .with(format!(
            "Give 1 to {MAX_READ_KEY_BYTES} visible ASCII characters."
        ))
        .for_field("readKey"))
}
