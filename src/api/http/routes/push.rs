//! The route at which a gateway receives the entries that a node pushes.

use std::sync::Arc;

use axum::{
    Extension, Json, Router,
    body::HttpBody,
    extract::{DefaultBodyLimit, Path, Request, State},
    routing::post,
};

use crate::{
    api::http::{app::App, extract::read_json_bytes},
    fleet::protocol::{MAX_PUSH_BYTES, PushReceipt, routes::PUSH},
    store::{
        access::{Caller, Name, Role, WorkspaceKind},
        audit::AuditDetails,
    },
    support::error::{Code, Result},
};

pub(super) fn routes() -> Router<Arc<App>> {
    Router::new().route(
        PUSH,
        post(push).layer(DefaultBodyLimit::max(MAX_PUSH_BYTES)),
    )
}

async fn push(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    Extension(audit_details): Extension<AuditDetails>,
    Path(workspace_id): Path<String>,
    request: Request,
) -> Result<Json<PushReceipt>> {
    let token = caller.token()?;
    let workspace_id = workspace_id.parse::<Name>()?;
    audit_details.set_workspace(&workspace_id);
    let workspace = app.parts.access.workspace(token, &workspace_id).await?;
    if !matches!(token.role, Role::Workspace | Role::Push) {
        return Err(
            Code::Forbidden.with("Only a workspace's own token, or a push token, pushes to it.")
        );
    }
    if workspace.kind != WorkspaceKind::Pushed {
        return Err(Code::BadRequest.with(format!(
            "This workspace is {}; add one with `loggia workspace add ID --push`.",
            workspace.kind.name()
        )));
    }
    // The body may be large, so it is read only once the caller is known to be allowed.
    let declared_bytes = request.body().size_hint().exact();
    let body = read_json_bytes(request, MAX_PUSH_BYTES);
    let receipt = app
        .parts
        .gateway
        .receive_push(&workspace, declared_bytes, body)
        .await?;
    Ok(Json(receipt))
}
