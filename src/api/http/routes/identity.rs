//! The route that tells a caller who it is.

use std::sync::Arc;

use axum::{Extension, Json, extract::State};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    api::http::app::{App, Routes},
    store::{
        access::{Caller, Name, Role, WorkspaceKind},
        audit::Actor,
    },
    support::error::Result,
};

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(me))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Me {
    /// The kind of service that answered: `node` or `gateway`.
    service: &'static str,
    /// Whether the service shows invented sessions, as it does with `--demo`.
    demo: bool,
    /// The caller's name in audit events.
    actor: String,
    /// The name of the caller's token, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    org: String,
    /// The role of the caller's token. It is absent for a caller with no token.
    #[serde(skip_serializing_if = "Option::is_none")]
    role: Option<Role>,
    /// Whether the caller may list `/api/v1/transcripts`.
    reads_api: bool,
    /// Whether the caller may close this node's sessions, and answer their `answerable` requests.
    may_answer: bool,
    /// The workspaces that the caller may read.
    workspaces: Vec<ReadableWorkspace>,
}

#[derive(Serialize, ToSchema)]
struct ReadableWorkspace {
    id: Name,
    kind: WorkspaceKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    cwd: Option<String>,
}

/// The caller, and what it may read.
#[utoipa::path(
    get, path = "/api/v1/me", tag = "service",
    responses((status = 200, description = "The caller", body = Me)),
)]
async fn me(State(app): State<Arc<App>>, Extension(caller): Extension<Caller>) -> Result<Json<Me>> {
    let role = match &caller {
        Caller::Local => None,
        Caller::Token(token, _) => Some(token.role),
        Caller::Member(_) => Some(Role::Workspace),
    };
    let workspaces = readable_workspaces(&app, &caller).await?;
    let Actor { id, name, org, .. } = caller.actor();
    let is_node = app.parts.node.is_some();
    Ok(Json(Me {
        service: if is_node { "node" } else { "gateway" },
        demo: app.parts.demo,
        actor: id,
        name,
        org,
        role,
        reads_api: !is_node || caller.require_node_read().is_ok(),
        may_answer: is_node && caller.require_node_answer().is_ok(),
        workspaces,
    }))
}

async fn readable_workspaces(app: &App, caller: &Caller) -> Result<Vec<ReadableWorkspace>> {
    match caller {
        Caller::Local => Ok(Vec::new()),
        Caller::Token(token, _) => {
            let workspaces = app.parts.access.workspaces(token).await?;
            let readable = workspaces.into_iter().map(|workspace| ReadableWorkspace {
                id: workspace.id,
                kind: workspace.kind,
                cwd: workspace.cwd,
            });
            Ok(readable.collect())
        }
        Caller::Member(member) => Ok(vec![ReadableWorkspace {
            id: member.workspace.clone(),
            kind: WorkspaceKind::Local,
            cwd: None,
        }]),
    }
}
