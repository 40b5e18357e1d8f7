//! The routes with which an admin deletes a stored transcript: one that a node pushed to this
//! gateway, or one that this node kept with `--keep`.

use std::sync::Arc;

use axum::{
    Extension, Json,
    extract::{Path, State},
};
use tracing::Instrument;
use utoipa_axum::routes;

use super::admin::Deleted;
use crate::{
    api::http::app::{App, Routes},
    ingest::roots::SessionId,
    store::{
        access::{Caller, Name, WorkspaceKind},
        archive::KEPT,
        audit::{Actor, AuditDetails, Event, Subject},
    },
    support::error::{Code, Result},
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(delete_pushed))
        .routes(routes!(delete_kept))
}

/// Deletes a pushed transcript and its search terms. It is never stored again.
#[utoipa::path(
    delete, path = "/workspaces/{workspace}/transcripts/{id}", tag = "admin",
    params(("workspace" = Name, Path), ("id" = SessionId, Path)),
    responses((status = 200, description = "It is deleted, with its subagents", body = Deleted)),
)]
async fn delete_pushed(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    Extension(actor): Extension<Actor>,
    Extension(audit_details): Extension<AuditDetails>,
    Path((workspace_id, id)): Path<(String, String)>,
) -> Result<Json<Deleted>> {
    audit_details.set_workspace(&workspace_id);
    let token = caller.token()?;
    let workspace = app
        .parts
        .access
        .workspace(token, &workspace_id.parse()?)
        .await?;
    caller.require_admin(&workspace.org)?;
    if workspace.kind != WorkspaceKind::Pushed {
        return Err(Code::BadRequest.with(format!(
            "This workspace is {}, and only a pushed one has stored transcripts.",
            workspace.kind.name()
        )));
    }
    let deletion = Deletion {
        actor,
        archive_key: workspace.uid.clone(),
        workspace_id: Some(workspace_id),
        transcript_id: id,
    };
    deletion.run(app, &audit_details).await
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
    Extension(audit_details): Extension<AuditDetails>,
    Path(id): Path<String>,
) -> Result<Json<Deleted>> {
    caller.require_admin(Actor::DEFAULT_ORG)?;
    let deletion = Deletion {
        actor,
        archive_key: KEPT.into(),
        workspace_id: None,
        transcript_id: id,
    };
    deletion.run(app, &audit_details).await
}

/// An authorised request to delete one transcript and its subagents from the archive.
struct Deletion {
    actor: Actor,
    /// The key under which the archive holds the transcript: a workspace's uid, or the fixed key
    /// of a node's own transcripts.
    archive_key: String,
    /// The workspace to name in the audit events.
    workspace_id: Option<String>,
    transcript_id: String,
}

impl Deletion {
    async fn run(self, app: Arc<App>, audit_details: &AuditDetails) -> Result<Json<Deleted>> {
        let id = self.transcript_id.parse::<SessionId>();
        audit_details.set_session(id.map_err(|error| error.for_field("id"))?);
        // The work has a task of its own. Otherwise a caller who hangs up could leave some of the
        // transcript's subagents behind.
        let task = tokio::spawn(self.delete_and_audit(app).in_current_span());
        task.await?.map(Json)
    }

    async fn delete_and_audit(self, app: Arc<App>) -> Result<Deleted> {
        let event_for = |session: &str| {
            let subject = Subject {
                workspace: self.workspace_id.clone(),
                session: Some(session.into()),
                ..Subject::default()
            };
            Some(Event::new(
                "transcript.deleted",
                self.actor.clone(),
                subject,
            ))
        };
        let archive = &app.parts.gateway.archive;
        let deleted_any = archive
            .delete(&self.archive_key, &self.transcript_id, event_for)
            .await?;
        if !deleted_any {
            return Err(Code::NotFound
                .with("No such transcript is stored here; check the id against the list."));
        }
        Ok(Deleted {
            id: self.transcript_id,
        })
    }
}
