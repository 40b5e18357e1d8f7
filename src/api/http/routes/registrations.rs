//! The routes under `/api/v1/sessions`, which register sessions for work items and give a
//! registered session's last records.

use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::records::{Records, TailParams};
use crate::{
    api::http::{
        app::Routes,
        extract::{
            JsonBody, NodeToRead, NodeToWrite,
            query::{self, Query},
        },
    },
    ingest::roots::SessionId,
    model::StreamedBody,
    node::{HarnessSession, Registration, Status, TailLimits, WorkRef},
    store::audit::{Actor, AuditDetails},
    support::error::{Code, Result},
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(register))
        .routes(routes!(link_pull_request))
        .routes(routes!(close))
        .routes(routes!(list_sessions))
        .routes(routes!(one_session))
        .routes(routes!(session_transcript))
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Register)]
struct RegisterRequest {
    #[serde(rename = "ref")]
    work_item: WorkRef,
    /// `claude`, a runtime's name, or `cursor`.
    harness: String,
    #[schema(value_type = SessionId)]
    harness_session_id: String,
    /// The absolute directory that the session started in. It need not exist.
    cwd: String,
    /// Whether to replace the work item's active registration, if it has one.
    force: Option<bool>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Registered)]
struct RegisterResponse {
    work_item: WorkRef,
    harness: String,
    harness_session_id: String,
}

/// Registers a session for a work item.
#[utoipa::path(
    post, path = "/api/v1/sessions/register", tag = "registrations", request_body = RegisterRequest,
    responses((status = 200, description = "It is stored", body = RegisterResponse)),
)]
async fn register(
    NodeToWrite(node): NodeToWrite,
    Extension(actor): Extension<Actor>,
    Extension(audit_details): Extension<AuditDetails>,
    JsonBody(body): JsonBody<RegisterRequest>,
) -> Result<Json<RegisterResponse>> {
    let RegisterRequest {
        work_item,
        harness,
        harness_session_id,
        cwd,
        force,
    } = body;
    audit_details.set_work_item(&work_item);
    let session = HarnessSession {
        harness: harness.clone(),
        harness_session_id: harness_session_id.clone(),
        cwd,
    };
    node.registrations
        .register(actor, work_item.clone(), session, force == Some(true))
        .await?;
    audit_details.set_session(&harness_session_id);
    Ok(Json(RegisterResponse {
        work_item,
        harness,
        harness_session_id,
    }))
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Link)]
struct LinkRequest {
    #[serde(rename = "ref")]
    work_item: WorkRef,
    /// The pull request's ref, or its number in the work item's repository, as `41` or `#41`.
    pull_request: String,
    /// The harness of the pull request's own session. It is the work item's by default.
    harness: Option<String>,
    /// Give this if the pull request has a session of its own.
    #[schema(value_type = Option<SessionId>)]
    harness_session_id: Option<String>,
    /// The directory of the pull request's own session. It is the work item's by default.
    cwd: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Linked)]
struct LinkResponse {
    work_item: WorkRef,
    pull_request: WorkRef,
    /// This is false if the pull request was already linked.
    linked: bool,
}

/// Links a pull request to a registered work item.
#[utoipa::path(
    post, path = "/api/v1/sessions/link-pr", tag = "registrations", request_body = LinkRequest,
    responses((status = 200, description = "It is stored", body = LinkResponse)),
)]
async fn link_pull_request(
    NodeToWrite(node): NodeToWrite,
    Extension(actor): Extension<Actor>,
    Extension(audit_details): Extension<AuditDetails>,
    JsonBody(body): JsonBody<LinkRequest>,
) -> Result<Json<LinkResponse>> {
    let LinkRequest {
        work_item,
        pull_request,
        harness,
        harness_session_id,
        cwd,
    } = body;
    audit_details.set_work_item(&work_item);
    let pull_request = work_item
        .pull_request(&pull_request)
        .map_err(|error| error.for_field("pullRequest"))?;
    let work_item_session = node.registrations.get(&work_item)?.session;
    if harness_session_id.is_none() && (harness.is_some() || cwd.is_some()) {
        let detail =
            "`harness` and `cwd` describe the pull request's own session, so give its id too.";
        return Err(Code::BadRequest.with(detail).for_field("harnessSessionId"));
    }
    let session = harness_session_id.map(|harness_session_id| HarnessSession {
        harness: harness.unwrap_or(work_item_session.harness),
        harness_session_id,
        cwd: cwd.unwrap_or(work_item_session.cwd),
    });
    let linked = node
        .registrations
        .link(actor, work_item.clone(), pull_request.clone(), session)
        .await?;
    Ok(Json(LinkResponse {
        work_item,
        pull_request,
        linked,
    }))
}

#[derive(Deserialize, ToSchema)]
#[schema(as = Close)]
struct CloseRequest {
    #[serde(rename = "ref")]
    work_item: WorkRef,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Closed)]
struct CloseResponse {
    work_item: WorkRef,
    /// This is false if there was no active registration.
    closed: bool,
}

/// Closes a registration. Its transcript can still be read.
#[utoipa::path(
    post, path = "/api/v1/sessions/close", tag = "registrations", request_body = CloseRequest,
    responses((status = 200, description = "It is stored", body = CloseResponse)),
)]
async fn close(
    NodeToWrite(node): NodeToWrite,
    Extension(actor): Extension<Actor>,
    Extension(audit_details): Extension<AuditDetails>,
    JsonBody(CloseRequest { work_item }): JsonBody<CloseRequest>,
) -> Result<Json<CloseResponse>> {
    audit_details.set_work_item(&work_item);
    let closed = node.registrations.close(actor, work_item.clone()).await?;
    Ok(Json(CloseResponse { work_item, closed }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct StatusParams {
    /// Lists only the registrations with this status.
    #[serde(default, deserialize_with = "query::parsed")]
    #[param(inline)]
    status: Option<Status>,
}

/// The registrations, oldest first.
#[utoipa::path(
    get, path = "/api/v1/sessions", tag = "registrations", params(StatusParams),
    responses((status = 200, description = "The registrations", body = [Registration])),
)]
async fn list_sessions(
    NodeToRead(node): NodeToRead,
    Query(params): Query<StatusParams>,
) -> Result<Json<Vec<Registration>>> {
    let registrations = node.registrations.list(params?.status);
    node.with_transcript_paths(registrations).await.map(Json)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct RefParams {
    /// A work item, or a pull request that is linked to one.
    #[serde(rename = "ref", default, deserialize_with = "query::parsed")]
    #[param(value_type = WorkRef, required = true)]
    work_item: Option<WorkRef>,
}

/// One registration. A pull request's ref gives the registration of its work item.
#[utoipa::path(
    get, path = "/api/v1/sessions/one", tag = "registrations", params(RefParams),
    responses((status = 200, description = "The registration", body = Registration)),
)]
async fn one_session(
    NodeToRead(node): NodeToRead,
    Extension(audit_details): Extension<AuditDetails>,
    Query(params): Query<RefParams>,
) -> Result<Json<Registration>> {
    let work_item = query::required("ref", params?.work_item)?;
    audit_details.set_work_item(&work_item);
    let (registration, _session) = node.registrations.resolve(&work_item)?;
    let mut with_transcript_path = node.with_transcript_paths(vec![registration]).await?;
    Ok(Json(with_transcript_path.remove(0)))
}

/// The last records of a registered session, as the harness wrote them.
#[utoipa::path(
    get, path = "/api/v1/sessions/transcript", tag = "registrations", params(RefParams, TailParams),
    responses((status = 200, description = "The records, with nothing redacted", body = Records)),
)]
async fn session_transcript(
    NodeToRead(node): NodeToRead,
    Extension(audit_details): Extension<AuditDetails>,
    Query(ref_params): Query<RefParams>,
    Query(tail_params): Query<TailParams>,
) -> Result<StreamedBody> {
    let work_item = query::required("ref", ref_params?.work_item)?;
    audit_details.set_work_item(&work_item);
    let limits = TailLimits {
        records: tail_params?.record_count(),
        bytes: None,
    };
    node.raw_tail(work_item, limits, &audit_details).await
}
