//! Stored transcripts: a node's pushes, and an admin's deletions.

use std::sync::Arc;

use axum::{
    Extension, Json, Router,
    extract::{DefaultBodyLimit, Path, Request, State},
    routing::post,
};
use utoipa_axum::routes;

use super::{App, Routes, admin::Deleted, extract::body_within};
use crate::{
    fleet::protocol::{PUSH_LIMIT, PushReceipt},
    ingest::roots::SessionId,
    store::{
        access::{Caller, Name, Role, WorkspaceKind},
        archive::{KEPT, Removal},
        audit::{Actor, AuditDetails, Event, Subject},
    },
    support::{
        error::{Code, Result},
        time::Time,
    },
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(delete_pushed))
        .routes(routes!(delete_kept))
}

pub(super) fn internal_routes() -> Router<Arc<App>> {
    Router::new().route(
        "/internal/v1/push/{workspace}",
        post(push).layer(DefaultBodyLimit::max(PUSH_LIMIT)),
    )
}

/// The body is read only once the caller is known to be allowed.
async fn push(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    Extension(note): Extension<AuditDetails>,
    Path(id): Path<String>,
    request: Request,
) -> Result<Json<PushReceipt>> {
    let (token, id) = (caller.token()?, id.parse::<Name>()?);
    note.workspace(&id);
    let workspace = app.parts.access.workspace(token, &id).await?;
    if token.role != Role::Workspace {
        return Err(Code::Forbidden.with("Only a workspace's own token pushes to it."));
    } else if workspace.kind != WorkspaceKind::Pushed {
        return Err(Code::BadRequest.with(format!(
            "This workspace is {}; add one with `loggia workspace add ID --push`.",
            workspace.kind.name()
        )));
    }
    app.parts
        .gateway
        .receive_push(&workspace.uid, body_within(request, PUSH_LIMIT).await?)
        .await
        .map(Json)
}

/// Deletes a pushed transcript and its search terms. It is never stored again.
#[utoipa::path(
    delete, path = "/workspaces/{workspace}/transcripts/{id}", tag = "admin", params(("workspace" = Name, Path), ("id" = SessionId, Path)),
    responses((status = 200, description = "It is deleted, with its subagents", body = Deleted)),
)]
async fn delete_pushed(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    Extension(actor): Extension<Actor>,
    Extension(note): Extension<AuditDetails>,
    Path((name, id)): Path<(String, String)>,
) -> Result<Json<Deleted>> {
    note.workspace(&name);
    let workspace = app
        .parts
        .access
        .workspace(caller.token()?, &name.parse()?)
        .await?;
    caller.may_administer(&workspace.org)?;
    if workspace.kind != WorkspaceKind::Pushed {
        return Err(Code::BadRequest.with(format!(
            "This workspace is {}, and only a pushed one has stored transcripts.",
            workspace.kind.name()
        )));
    }
    delete(&app, actor, &note, &workspace.uid, Some(name), id).await
}

/// Deletes what a node has kept of a transcript, and keeps no more of it. Its file is not touched.
#[utoipa::path(
    delete, path = "/api/v1/transcripts/{id}", tag = "admin", params(("id" = SessionId, Path)),
    responses((status = 200, description = "It is deleted, with its subagents", body = Deleted)),
)]
async fn delete_kept(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    Extension(actor): Extension<Actor>,
    Extension(note): Extension<AuditDetails>,
    Path(id): Path<String>,
) -> Result<Json<Deleted>> {
    caller.may_administer(Actor::DEFAULT_ORG)?;
    delete(&app, actor, &note, KEPT, None, id).await
}

/// Runs in a task of its own, so that a caller who hangs up leaves no deletion out of the log.
async fn delete(
    app: &Arc<App>,
    actor: Actor,
    note: &AuditDetails,
    uid: &str,
    workspace: Option<String>,
    id: String,
) -> Result<Json<Deleted>> {
    note.session(
        id.parse::<SessionId>()
            .map_err(|error| error.for_field("id"))?,
    );
    let (app, uid) = (app.clone(), uid.to_owned());
    let delete = async move {
        let (archive, mut found) = (&app.parts.gateway.archive, false);
        for session in archive.family(&uid, &id).await?.into_iter().rev() {
            if archive
                .remove(&uid, &session, Removal::Deleted, Time(i64::MAX))
                .await?
            {
                let subject = Subject {
                    workspace: workspace.clone(),
                    session: Some(session),
                    ..Subject::default()
                };
                app.parts
                    .audit
                    .record(Event::new("transcript.deleted", actor.clone(), subject))
                    .await?;
                found = true;
            }
        }
        found.then_some(Json(Deleted { id })).ok_or_else(|| {
            Code::NotFound.with("No such transcript is stored here; check the id against the list.")
        })
    };
    tokio::spawn(delete).await?
}
