//! The routes that act on a session which needs a person, and the one that tests alerts.

use std::sync::Arc;

use axum::{
    Extension, Json,
    extract::{Path, State},
};
use serde::{Serialize, de::IgnoredAny};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    alerts::TestResult,
    api::http::{
        app::{App, Routes},
        extract::{JsonBody, NodeToAnswer},
    },
    ingest::roots::SessionId,
    model::{Answer, Decision},
    store::{
        access::{Caller, Name},
        audit::{Actor, AuditDetails},
    },
    support::error::{Code, Error, ErrorBody, Result},
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(answer_request))
        .routes(routes!(close_transcript))
        .routes(routes!(answer_in_workspace))
        .routes(routes!(test_alerts))
}

#[derive(Serialize, ToSchema)]
struct Answered {
    /// The id of the request.
    request: String,
    decision: Decision,
}

/// Hands an answer to the harness of a waiting session. The node must have `--allow-answers`.
#[utoipa::path(
    post, path = "/api/v1/transcripts/{id}/answer", tag = "attention",
    params(("id" = SessionId, Path)), request_body = Answer,
    responses(
        (status = 200, description = "It was handed to the harness", body = Answered),
        (status = 409, description = "The request is no longer open, or cannot take this answer", body = ErrorBody),
    ),
)]
async fn answer_request(
    target: NodeToAnswer,
    Extension(actor): Extension<Actor>,
    body: Result<JsonBody<Answer>>,
) -> Result<Json<Answered>> {
    target.node.attention.require_answers()?;
    let JsonBody(answer) = body?;
    let answered = Answered {
        request: answer.request.clone(),
        decision: answer.decision,
    };
    let attention = target.node.attention.clone();
    attention.answer(actor, target.session, answer).await?;
    Ok(Json(answered))
}

#[derive(Serialize, ToSchema)]
struct ClosedTranscript {
    id: String,
}

/// Makes a session `ended` until its next entry. It does not stop the session's process.
#[utoipa::path(
    post, path = "/api/v1/transcripts/{id}/close", tag = "attention",
    params(("id" = SessionId, Path)), request_body = Object,
    responses((status = 200, description = "It has ended", body = ClosedTranscript)),
)]
async fn close_transcript(
    target: NodeToAnswer,
    Extension(actor): Extension<Actor>,
    _: JsonBody<IgnoredAny>,
) -> Result<Json<ClosedTranscript>> {
    let id = target.session.to_string();
    let attention = target.node.attention.clone();
    attention.close(actor, target.session).await?;
    Ok(Json(ClosedTranscript { id }))
}

/// Always refuses, because an answer goes to the session's node itself.
#[utoipa::path(
    post, path = "/workspaces/{workspace}/transcripts/{id}/answer", tag = "attention",
    params(("workspace" = Name, Path), ("id" = SessionId, Path)), request_body = Answer,
    responses((status = 501, description = "Send it to the node", body = ErrorBody)),
)]
async fn answer_in_workspace(
    Extension(audit_details): Extension<AuditDetails>,
    Path((workspace, _id)): Path<(String, String)>,
    _: JsonBody<IgnoredAny>,
) -> Error {
    audit_details.set_workspace(workspace);
    Code::NotImplemented.with(NodeToAnswer::ASK_THE_NODE)
}

/// Sends a test alert through each of the service's channels, and says how each fared.
#[utoipa::path(
    post, path = "/api/v1/alerts/test", tag = "attention", request_body = Object,
    responses((status = 200, description = "One result for each channel", body = Vec<TestResult>)),
)]
async fn test_alerts(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    Extension(actor): Extension<Actor>,
    body: Result<JsonBody<IgnoredAny>>,
) -> Result<Json<Vec<TestResult>>> {
    caller.require_admin(Actor::DEFAULT_ORG)?;
    body?;
    app.parts.alerts.send_test(actor).await.map(Json)
}
