//! Where a remote workspace's node says how to reach it.

use std::sync::Arc;

use axum::{Extension, Json, extract::State};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{App, Routes, extract::Body};
use crate::{
    store::{
        access::{Caller, Endpoint, Name, Role, Secret, WorkspaceKind},
        audit::{Actor, AuditDetails, Event, Subject},
    },
    support::error::{Code, Result},
};

const LONGEST_KEY: usize = 512;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(register_node))
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct NodeRegistration {
    id: Name,
    url: Option<String>,
    /// Its `url` is taken if there is no other.
    #[serde(rename = "agent_card")]
    agent_card: Option<AgentCard>,
    /// What the gateway presents for callers with other tokens. It is never shown.
    read_key: Option<String>,
    /// Sent by loggia's own nodes, which have more routes than `/transcript`.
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
    Extension(note): Extension<AuditDetails>,
    body: Result<Body<NodeRegistration>>,
) -> Result<Json<NodeRegistered>> {
    let token = caller.token()?;
    if token.role != Role::Workspace {
        return Err(Code::Forbidden.with("Only a workspace's own token registers its URL."));
    }
    let Body(NodeRegistration {
        id,
        url,
        agent_card,
        read_key,
        protocol,
    }) = body?;
    note.workspace(&id);
    let workspace = app.parts.access.workspace(token, &id).await?;
    if workspace.kind != WorkspaceKind::Remote {
        return Err(Code::BadRequest.with(format!(
            "This workspace is {}, and only a remote one has a URL.",
            workspace.kind.name()
        )));
    }
    if read_key.as_ref().is_some_and(|key| {
        !(1..=LONGEST_KEY).contains(&key.len()) || !key.bytes().all(|byte| byte.is_ascii_graphic())
    }) {
        return Err(Code::BadRequest
            .with(format!("Give 1 to {LONGEST_KEY} visible ASCII characters."))
            .for_field("readKey"));
    }
    let url = url
        .or(agent_card.and_then(|card| card.url))
        .unwrap_or_default();
    let url = app
        .parts
        .gateway
        .upstream_client
        .admit(&url)
        .await
        .map_err(|refused| Code::BadRequest.with(refused.to_string()).for_field("url"))?;
    let endpoint = Endpoint {
        url: url.clone(),
        read_key: read_key.as_deref().map(Secret::new),
        protocol,
    };
    if app
        .parts
        .access
        .set_endpoint(&workspace, token, endpoint)
        .await?
    {
        let subject = Subject {
            workspace: Some(id.to_string()),
            ..Subject::default()
        };
        app.parts
            .audit
            .record(Event::new("workspace.registered", actor, subject))
            .await?;
    }
    Ok(Json(NodeRegistered { id, url }))
}
