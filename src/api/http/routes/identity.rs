//! The routes that tell a caller who it is, and that sign a browser in.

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
        access::{self, Caller, Issued, Name, Role, WorkspaceKind},
        audit::Actor,
    },
    support::error::Result,
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(me))
        .routes(routes!(sign_in))
        .routes(routes!(make_sign_in_code))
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
    org: String,
    /// The role of the caller's token. It is absent for a caller with no token.
    #[serde(skip_serializing_if = "Option::is_none")]
    role: Option<Role>,
    /// Whether the caller may list `/api/v1/transcripts`.
    reads_api: bool,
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
    let Actor { name, org, .. } = caller.actor();
    let is_node = app.parts.node.is_some();
    Ok(Json(Me {
        service: if is_node { "node" } else { "gateway" },
        demo: app.parts.demo,
        actor: name,
        org,
        role,
        reads_api: !is_node || caller.require_node_read().is_ok(),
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

#[derive(Serialize, Deserialize, ToSchema)]
struct SignInCode {
    code: String,
}

/// Makes a code for the link `/#code=…`. It works once, within an hour.
#[utoipa::path(
    post, path = "/api/v1/sign-in/codes", tag = "service", request_body = Object,
    responses((status = 200, description = "The code", body = SignInCode)),
)]
async fn make_sign_in_code(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    // The body is unused, but requiring JSON stops a form on another site from posting here.
    _: JsonBody<serde::de::IgnoredAny>,
) -> Result<Json<SignInCode>> {
    let code = access::create_sign_in_code(&app.parts.db, caller.token()?).await?;
    Ok(Json(SignInCode { code }))
}

/// Trades a code for an admin token that lasts 30 days. Open to anyone.
#[utoipa::path(
    post, path = "/api/v1/sign-in", tag = "service", request_body = SignInCode,
    responses((status = 200, description = "The token, which is never shown again", body = Issued)),
)]
async fn sign_in(
    State(app): State<Arc<App>>,
    Extension(actor): Extension<Actor>,
    JsonBody(SignInCode { code }): JsonBody<SignInCode>,
) -> Result<Json<Issued>> {
    access::redeem_sign_in_code(&app.parts.db, &app.parts.audit, &code, actor.address)
        .await
        .map(Json)
}
