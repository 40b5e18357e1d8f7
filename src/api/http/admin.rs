//! An org's workspaces, tokens and audit log.

use std::sync::Arc;

use axum::{Json, extract::State};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{
    App, Routes,
    authorise::Administers,
    extract::{Body, Query},
};
use crate::{
    store::{
        access::{Issued, Name, Role, Token, Workspace, WorkspaceKind},
        audit::{Event, Filter, Visibility},
    },
    support::{
        error::{Code, Error, Result},
        time::{Period, Time},
    },
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_workspaces, add_workspace))
        .routes(routes!(remove_workspace))
        .routes(routes!(list_tokens, create_token))
        .routes(routes!(revoke_token))
        .routes(routes!(audit_logs))
}

#[derive(Serialize, ToSchema)]
struct Workspaces {
    workspaces: Vec<Workspace>,
}

/// The org's workspaces.
#[utoipa::path(
    get, path = "/admin/orgs/{org}/workspaces", tag = "admin", params(("org" = Name, Path)),
    responses((status = 200, description = "By id", body = Workspaces)),
)]
async fn list_workspaces(Administers { admin, .. }: Administers) -> Result<Json<Workspaces>> {
    Ok(Json(Workspaces {
        workspaces: admin.workspaces().await?,
    }))
}

/// A local workspace would give an org's admin this machine's files, so it has no field here.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewWorkspace {
    id: Name,
    push: Option<bool>,
    runtime: Option<Name>,
}

/// Adds a remote workspace, or with `push` a pushed one.
#[utoipa::path(
    post, path = "/admin/orgs/{org}/workspaces", tag = "admin", params(("org" = Name, Path)), request_body = NewWorkspace,
    responses((status = 200, description = "Its token, which is never shown again", body = Issued)),
)]
async fn add_workspace(
    Administers { admin, .. }: Administers,
    Body(new): Body<NewWorkspace>,
) -> Result<Json<Issued>> {
    let kind = if new.push == Some(true) {
        WorkspaceKind::Pushed
    } else {
        WorkspaceKind::Remote
    };
    admin
        .add_workspace(&new.id, kind, None, new.runtime)
        .await
        .map(Json)
}

#[derive(Serialize, ToSchema)]
pub(super) struct Deleted {
    pub id: String,
}

/// Removes a workspace, and revokes every token that names it.
#[utoipa::path(
    delete, path = "/admin/orgs/{org}/workspaces/{id}", tag = "admin", params(("org" = Name, Path), ("id" = Name, Path)),
    responses((status = 200, description = "It is removed", body = Deleted)),
)]
async fn remove_workspace(
    State(app): State<Arc<App>>,
    Administers { admin, id }: Administers,
) -> Result<Json<Deleted>> {
    admin
        .remove_workspace(&id.parse().map_err(|error: Error| error.for_field("id"))?)
        .await?;
    app.parts.access.catch_up().await;
    Ok(Json(Deleted { id }))
}

#[derive(Serialize, ToSchema)]
struct Tokens {
    tokens: Vec<Token>,
}

/// The org's tokens, revoked ones too, without their secrets.
#[utoipa::path(
    get, path = "/admin/orgs/{org}/tokens", tag = "admin", params(("org" = Name, Path)),
    responses((status = 200, description = "Oldest first", body = Tokens)),
)]
async fn list_tokens(Administers { admin, .. }: Administers) -> Result<Json<Tokens>> {
    Ok(Json(Tokens {
        tokens: admin.tokens().await?,
    }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewToken {
    /// `read` or `admin`.
    role: Role,
    workspace: Option<Name>,
    /// A period such as `30d`, or a time.
    expires: Option<String>,
}

/// Makes a token.
#[utoipa::path(
    post, path = "/admin/orgs/{org}/tokens", tag = "admin", params(("org" = Name, Path)), request_body = NewToken,
    responses((status = 200, description = "The token, which is never shown again", body = Issued)),
)]
async fn create_token(
    Administers { admin, .. }: Administers,
    Body(new): Body<NewToken>,
) -> Result<Json<Issued>> {
    let expiry = |text: String| {
        let time = text
            .parse()
            .ok()
            .or_else(|| text.parse().ok().map(Period::after_now))
            .filter(|time| *time > Time::now());
        time.ok_or_else(|| {
            Code::BadRequest
                .with("Give a period such as 12h or 30d, or a future RFC 3339 time.")
                .for_field("expires")
        })
    };
    admin
        .create_token(
            new.role,
            new.workspace.as_ref(),
            new.expires.map(expiry).transpose()?,
        )
        .await
        .map(Json)
}

/// Revokes a token.
#[utoipa::path(
    delete, path = "/admin/orgs/{org}/tokens/{id}", tag = "admin", params(("org" = Name, Path), ("id" = String, Path)),
    responses((status = 200, description = "It is revoked", body = Deleted)),
)]
async fn revoke_token(
    State(app): State<Arc<App>>,
    Administers { admin, id }: Administers,
) -> Result<Json<Deleted>> {
    admin.revoke_token(&id).await?;
    app.parts.access.catch_up().await;
    Ok(Json(Deleted { id }))
}

#[derive(Serialize, ToSchema)]
struct AuditLog {
    events: Vec<Event>,
    /// Pass it as `after` for older ones.
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<String>,
}

/// The org's events, newest first.
#[utoipa::path(
    get, path = "/admin/orgs/{org}/audit-logs", tag = "admin",
    params(
        ("org" = Name, Path),
        ("workspace" = Option<String>, Query),
        ("actor" = Option<String>, Query, description = "A token's id, or a name such as `local`"),
        ("from" = Option<Time>, Query, description = "This time or later"),
        ("to" = Option<Time>, Query, description = "Before this time"),
        ("limit" = Option<u64>, Query, minimum = 1, maximum = 1000, description = "100 by default"),
        ("after" = Option<String>, Query, description = "The `next` of the last answer"),
    ),
    responses((status = 200, description = "The events", body = AuditLog)),
)]
async fn audit_logs(
    Administers { admin, .. }: Administers,
    query: Query,
) -> Result<Json<AuditLog>> {
    let limit = query.number("limit", 1..=1000)?.unwrap_or(100);
    let filter = Filter {
        org: admin.actor.org,
        visibility: Visibility::All,
        workspace: query.text("workspace").map(Into::into),
        actor: query.text("actor").map(Into::into),
        from: query.time("from")?,
        until: query.time("to")?,
        below_id: query
            .number("after", 0..=i64::MAX as u64)?
            .map(u64::cast_signed),
        limit: limit + 1,
        ..Filter::default()
    };
    let mut events = admin.audit.newest_first(filter).await?;
    let more = events.len() as u64 > limit;
    events.truncate(limit as usize);
    Ok(Json(AuditLog {
        next: events
            .last()
            .filter(|_| more)
            .map(|last| last.id.to_string()),
        events,
    }))
}
