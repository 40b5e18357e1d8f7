//! The route through which `loggia hook` reports an event, and waits for an answer.
//!
//! The response starts at once. Its body is blank unless a person answers, and it ends when the
//! request closes. So a hook whose node has gone away simply finds no answer.

use std::{convert::Infallible, sync::Arc};

use axum::{
    Extension, Router,
    body::{Body, Bytes},
    extract::{Request, State},
    routing::post,
};
use futures_util::{StreamExt, stream};
use tokio::time::timeout;

use super::sse::KEEP_ALIVE_INTERVAL;
use crate::{
    api::http::{
        app::App,
        extract::{MAX_BODY_BYTES, read_json_bytes},
    },
    node::{HookReport, Node, PendingAnswer},
    store::{access::Caller, audit::AuditDetails},
    support::error::{Code, Result},
};

pub(super) fn routes() -> Router<Arc<App>> {
    Router::new().route(HookReport::ROUTE, post(report))
}

async fn report(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    Extension(audit_details): Extension<AuditDetails>,
    request: Request,
) -> Result<Body> {
    // Whoever may report a prompt chooses what a person is asked to allow.
    if app.parts.owner_token_id.as_ref() != Some(&caller.token()?.id) {
        return Err(Code::Forbidden.with("Only the owner token of a node may report a hook."));
    }
    let node = Node::require(&app.parts.node)?;
    let body = read_json_bytes(request, MAX_BODY_BYTES).await?;
    let report: HookReport = serde_json::from_slice(&body).map_err(|_| {
        Code::BadRequest
            .with("This node cannot read the hook's report; after an upgrade, restart the node.")
    })?;
    audit_details.set_session(&report.session);
    let Some(pending) = node.hooks.clone().receive(report).await? else {
        return Ok(Body::empty());
    };
    let body = stream::unfold(Some(pending), |pending| async {
        next_piece(pending?).await
    })
    .take_until(app.parts.stop.clone().cancelled_owned())
    .map(Ok::<_, Infallible>);
    Ok(Body::from_stream(body))
}

/// Returns the answer, or a blank line that shows the hook that the node is still there.
async fn next_piece(mut pending: PendingAnswer) -> Option<(Bytes, Option<PendingAnswer>)> {
    match timeout(KEEP_ALIVE_INTERVAL, pending.wait()).await {
        Ok(answer) => Some((serde_json::to_vec(&answer?).ok()?.into(), None)),
        Err(_still_open) => Some(("\n".into(), Some(pending))),
    }
}
