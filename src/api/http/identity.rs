//! Who a caller is, and signing a browser in.

use std::sync::Arc;

use axum::{Extension, Json, extract::State};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{App, Routes, extract::Body};
use crate::{
    store::{
        access::{
            Caller, Issued, Name, Role, WorkspaceKind, {self},
        },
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
    /// `node` or `gateway`.
    service: &'static str,
    /// Its sessions are invented.
    demo: bool,
    /// The caller's name in audit events.
    actor: String,
    org: String,
    /// Absent for a caller with no token.
    #[serde(skip_serializing_if = "Option::is_none")]
    role: Option<Role>,
    /// Whether it may list `/api/v1/transcripts`.
    reads_api: bool,
    /// Those that it may read.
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
#[utoipa::path(get, path = "/api/v1/me", tag = "service", responses((status = 200, description = "The caller", body = Me)))]
async fn me(State(app): State<Arc<App>>, Extension(caller): Extension<Caller>) -> Result<Json<Me>> {
    let (role, workspaces) = match &caller {
        Caller::Local => (None, Vec::new()),
        Caller::Token(token, _) => {
            let all = app.parts.access.workspaces(token).await?.into_iter();
            (
                Some(token.role),
                all.map(|each| ReadableWorkspace {
                    id: each.id,
                    kind: each.kind,
                    cwd: each.cwd,
                })
                .collect(),
            )
        }
        Caller::Member(member) => {
            let joined = ReadableWorkspace {
                id: member.workspace.clone(),
                kind: WorkspaceKind::Local,
                cwd: None,
            };
            (Some(Role::Workspace), vec![joined])
        }
    };
    let (Actor { name, org, .. }, is_node) = (caller.actor(), app.parts.node.is_some());
    Ok(Json(Me {
        service: if is_node { "node" } else { "gateway" },
        demo: app.parts.demo,
        actor: name,
        org,
        role,
        reads_api: !is_node || caller.may_read_node().is_ok(),
        workspaces,
    }))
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
    _: Body<serde::de::IgnoredAny>,
) -> Result<Json<SignInCode>> {
    Ok(Json(SignInCode {
        code: access::make_code(&app.parts.db, caller.token()?).await?,
    }))
}

/// Trades a code for an admin token that lasts 30 days. Open to anyone.
#[utoipa::path(
    post, path = "/api/v1/sign-in", tag = "service", request_body = SignInCode,
    responses((status = 200, description = "The token, which is never shown again", body = Issued)),
)]
async fn sign_in(
    State(app): State<Arc<App>>,
    Extension(actor): Extension<Actor>,
    Body(SignInCode { code }): Body<SignInCode>,
) -> Result<Json<Issued>> {
    access::redeem_code(&app.parts.db, &app.parts.audit, &code, actor.address)
        .await
        .map(Json)
}
