//! The routes under `/admin/orgs/{org}`, which manage an org's workspaces and tokens, and read its
//! audit log.

use std::sync::Arc;

use axum::{Json, extract::State};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::{
    api::http::{
        app::{App, Routes},
        extract::{
            JsonBody, OrgAdmin,
            query::{self, Query},
        },
    },
    store::{
        access::{Issued, Name, NewToken, Role, Token, Workspace, WorkspaceKind},
        audit::{Event, Filter, Visibility},
    },
    support::{
        error::{Code, Error, Result},
        time::{Period, Time},
    },
};

const DEFAULT_AUDIT_LIMIT: u64 = 100;
/// Event ids are signed in the database.
const MAX_EVENT_ID: u64 = i64::MAX as u64;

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
    responses((status = 200, description = "The workspaces, sorted by id", body = Workspaces)),
)]
async fn list_workspaces(OrgAdmin { admin, .. }: OrgAdmin) -> Result<Json<Workspaces>> {
    Ok(Json(Workspaces {
        workspaces: admin.workspaces().await?,
    }))
}

/// A remote or pushed workspace. A local one can be added only on the command line, because it
/// would give the org's admin access to this machine's files.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewWorkspace {
    id: Name,
    /// Whether the node pushes its entries to the gateway, instead of being asked for them.
    push: Option<bool>,
    runtime: Option<Name>,
}

/// Adds a remote workspace, or with `push` a pushed one.
#[utoipa::path(
    post, path = "/admin/orgs/{org}/workspaces", tag = "admin",
    params(("org" = Name, Path)), request_body = NewWorkspace,
    responses((status = 200, description = "Its token, which is never shown again", body = Issued)),
)]
async fn add_workspace(
    OrgAdmin { admin, .. }: OrgAdmin,
    JsonBody(new): JsonBody<NewWorkspace>,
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
    delete, path = "/admin/orgs/{org}/workspaces/{id}", tag = "admin",
    params(("org" = Name, Path), ("id" = Name, Path)),
    responses((status = 200, description = "It is removed", body = Deleted)),
)]
async fn remove_workspace(
    State(app): State<Arc<App>>,
    OrgAdmin { admin, id }: OrgAdmin,
) -> Result<Json<Deleted>> {
    let workspace_id = id.parse().map_err(|error: Error| error.for_field("id"))?;
    admin.remove_workspace(&workspace_id).await?;
    // Refresh the cached tokens now, so that the change holds by the time the caller is answered.
    app.parts.access.refresh().await;
    Ok(Json(Deleted { id }))
}

#[derive(Serialize, ToSchema)]
struct Tokens {
    tokens: Vec<Token>,
}

/// The org's tokens, revoked ones too, without their secrets.
#[utoipa::path(
    get, path = "/admin/orgs/{org}/tokens", tag = "admin", params(("org" = Name, Path)),
    responses((status = 200, description = "The tokens, oldest first", body = Tokens)),
)]
async fn list_tokens(OrgAdmin { admin, .. }: OrgAdmin) -> Result<Json<Tokens>> {
    Ok(Json(Tokens {
        tokens: admin.tokens().await?,
    }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = NewToken)]
struct TokenRequest {
    /// The token's role: `read`, `admin` or `push`.
    role: Role,
    /// Says whose token it is, or what it is for. Lists and audit events show it.
    name: Option<String>,
    /// Limits the token to this workspace. A `push` token must name one.
    workspace: Option<Name>,
    /// When the token expires: a period such as `30d`, or an RFC 3339 time. A `read` or `admin`
    /// token expires no later than the one that makes it.
    expires: Option<String>,
}

/// Makes a token.
#[utoipa::path(
    post, path = "/admin/orgs/{org}/tokens", tag = "admin",
    params(("org" = Name, Path)), request_body = TokenRequest,
    responses((status = 200, description = "The token, which is never shown again", body = Issued)),
)]
async fn create_token(
    OrgAdmin { admin, .. }: OrgAdmin,
    JsonBody(new): JsonBody<TokenRequest>,
) -> Result<Json<Issued>> {
    let token = NewToken {
        name: new.name,
        workspace: new.workspace,
        expires_at: new.expires.as_deref().map(parse_expiry).transpose()?,
        ..NewToken::with_role(new.role)
    };
    admin.create_token(token).await.map(Json)
}

/// Parses a time or a period from now. Either must end in the future.
fn parse_expiry(text: &str) -> Result<Time> {
    let time = text
        .parse::<Time>()
        .or_else(|_| text.parse().map(Period::after_now));
    match time {
        Ok(time) if time > Time::now() => Ok(time),
        _ => Err(Code::BadRequest
            .with("Give a period such as 12h or 30d, or a future RFC 3339 time.")
            .for_field("expires")),
    }
}

/// Revokes a token.
#[utoipa::path(
    delete, path = "/admin/orgs/{org}/tokens/{id}", tag = "admin",
    params(("org" = Name, Path), ("id" = String, Path)),
    responses((status = 200, description = "It is revoked", body = Deleted)),
)]
async fn revoke_token(
    State(app): State<Arc<App>>,
    OrgAdmin { admin, id }: OrgAdmin,
) -> Result<Json<Deleted>> {
    admin.revoke_token(&id).await?;
    // Refresh the cached tokens now, so that the change holds by the time the caller is answered.
    app.parts.access.refresh().await;
    Ok(Json(Deleted { id }))
}

#[derive(Serialize, ToSchema)]
struct AuditLog {
    events: Vec<Event>,
    /// Pass this as `after` to get older events. It is absent if there are none.
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<String>,
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, rename_all = "camelCase")]
#[into_params(parameter_in = Query)]
struct AuditLogParams {
    /// Gives only events about this workspace.
    workspace: Option<String>,
    /// Gives only events by this actor, which is a token's id or a name such as `local`.
    actor: Option<String>,
    /// Gives only events by a person or a token with this name.
    actor_name: Option<String>,
    /// Leaves out the requests of this actor, but not the changes that it made.
    except_requests_by: Option<String>,
    /// Gives only events that name this transcript, in `session` or in `sessions`.
    session: Option<String>,
    /// Gives only events at this time or later.
    #[serde(deserialize_with = "query::time")]
    from: Option<Time>,
    /// Gives only events before this time.
    #[serde(deserialize_with = "query::time")]
    to: Option<Time>,
    /// The most events to give: 100 by default.
    #[serde(deserialize_with = "query::between::<1, 1000, _>")]
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<u64>,
    /// The `next` of the previous answer, to continue from there.
    #[serde(deserialize_with = "query::between::<0, MAX_EVENT_ID, _>")]
    #[param(value_type = Option<String>)]
    after: Option<u64>,
}

/// The org's events, newest first.
#[utoipa::path(
    get, path = "/admin/orgs/{org}/audit-logs", tag = "admin",
    params(("org" = Name, Path), AuditLogParams),
    responses((status = 200, description = "The events", body = AuditLog)),
)]
async fn audit_logs(
    OrgAdmin { admin, .. }: OrgAdmin,
    Query(params): Query<AuditLogParams>,
) -> Result<Json<AuditLog>> {
    let params = params?;
    let limit = params.limit.unwrap_or(DEFAULT_AUDIT_LIMIT);
    let filter = Filter {
        org: admin.actor.org,
        visibility: Visibility::All,
        workspace: params.workspace,
        actor: params.actor,
        actor_name: params.actor_name,
        except_requests_by: params.except_requests_by,
        session: params.session,
        from: params.from,
        until: params.to,
        below_id: params.after.map(u64::cast_signed),
        // One extra event shows whether there is another page.
        limit: limit + 1,
        ..Filter::default()
    };
    let mut events = admin.audit.newest_first(filter).await?;
    let has_more = events.len() as u64 > limit;
    events.truncate(limit as usize);
    let next = match events.last() {
        Some(last) if has_more => Some(last.id.to_string()),
        _ => None,
    };
    Ok(Json(AuditLog { events, next }))
}
