//! The route at which the node of a remote workspace tells the gateway its URL.

use std::sync::Arc;

use axum::{Extension, Json, extract::State};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    api::http::{
        app::{App, Routes},
        extract::JsonBody,
    },
    store::{
        access::{Caller, Endpoint, Name, Role, Secret, WorkspaceKind},
        audit::{Actor, AuditDetails, Event, Subject},
    },
    support::error::{Code, Result},
};

const MAX_READ_KEY_BYTES: usize = 512;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(register_node))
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
    if token.role != Role::Workspace {
        return Err(Code::Forbidden.with("Only a workspace's own token registers its URL."));
    }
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
    let access = &app.parts.access;
    let has_changed = access.set_endpoint(&workspace, token, endpoint).await?;
    // Nodes repeat their registration on a timer, so only a change gets an event of its own.
    if has_changed {
        let subject = Subject {
            workspace: Some(id.to_string()),
            ..Subject::default()
        };
        let event = Event::new("workspace.registered", actor, subject);
        app.parts.audit.record(event).await?;
    }
    Ok(Json(NodeRegistered { id, url }))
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
