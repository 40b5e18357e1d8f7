//! Registrations, and the raw tail of a registered session.

use axum::{
    Extension, Json,
    http::header,
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{
    Routes,
    authorise::{ReadsNode, WritesNode},
    extract::{Body, Query},
};
use crate::{
    ingest::roots::SessionId,
    model::StreamedBody,
    node::{HarnessSession, Registration, Status, TailHead, TailLimits, WorkRef},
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
struct Register {
    #[serde(rename = "ref")]
    work_item: WorkRef,
    /// `claude`, a runtime's name, or `cursor`.
    harness: String,
    #[schema(value_type = SessionId)]
    harness_session_id: String,
    /// The absolute directory that the session started in. It need not exist.
    cwd: String,
    /// Replace an active registration.
    force: Option<bool>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Registered {
    work_item: WorkRef,
    harness: String,
    harness_session_id: String,
}

/// Ties a work item to a session.
#[utoipa::path(
    post, path = "/api/v1/sessions/register", tag = "registrations", request_body = Register,
    responses((status = 200, description = "It is stored", body = Registered)),
)]
async fn register(
    WritesNode(node): WritesNode,
    Extension(actor): Extension<Actor>,
    Extension(note): Extension<AuditDetails>,
    Body(body): Body<Register>,
) -> Result<Json<Registered>> {
    let Register {
        work_item,
        harness,
        harness_session_id,
        cwd,
        force,
    } = body;
    note.work_item(&work_item);
    let session = HarnessSession {
        harness: harness.clone(),
        harness_session_id: harness_session_id.clone(),
        cwd,
    };
    node.registrations
        .register(actor, work_item.clone(), session, force == Some(true))
        .await?;
    note.session(&harness_session_id);
    Ok(Json(Registered {
        work_item,
        harness,
        harness_session_id,
    }))
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Link {
    #[serde(rename = "ref")]
    work_item: WorkRef,
    /// A ref, `41` or `#41`.
    pull_request: String,
    /// The work item's by default.
    harness: Option<String>,
    /// Give this if the pull request has a session of its own.
    #[schema(value_type = Option<SessionId>)]
    harness_session_id: Option<String>,
    /// The work item's by default.
    cwd: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Linked {
    work_item: WorkRef,
    pull_request: WorkRef,
    /// False on a repeat.
    linked: bool,
}

/// Links a pull request to a registered work item.
#[utoipa::path(
    post, path = "/api/v1/sessions/link-pr", tag = "registrations", request_body = Link,
    responses((status = 200, description = "It is stored", body = Linked)),
)]
async fn link_pull_request(
    WritesNode(node): WritesNode,
    Extension(actor): Extension<Actor>,
    Extension(note): Extension<AuditDetails>,
    Body(body): Body<Link>,
) -> Result<Json<Linked>> {
    let Link {
        work_item,
        pull_request,
        harness,
        harness_session_id,
        cwd,
    } = body;
    note.work_item(&work_item);
    let pull_request = work_item
        .pull_request(&pull_request)
        .map_err(|error| error.for_field("pullRequest"))?;
    let inherited = node.registrations.get(&work_item)?.session;
    if harness_session_id.is_none() && (harness.is_some() || cwd.is_some()) {
        let why =
            "`harness` and `cwd` describe the pull request's own session, so give its id too.";
        return Err(Code::BadRequest.with(why).for_field("harnessSessionId"));
    }
    let session = harness_session_id.map(|harness_session_id| HarnessSession {
        harness: harness.unwrap_or(inherited.harness),
        harness_session_id,
        cwd: cwd.unwrap_or(inherited.cwd),
    });
    let linked = node
        .registrations
        .link(actor, work_item.clone(), pull_request.clone(), session)
        .await?;
    Ok(Json(Linked {
        work_item,
        pull_request,
        linked,
    }))
}

#[derive(Deserialize, ToSchema)]
struct Close {
    #[serde(rename = "ref")]
    work_item: WorkRef,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Closed {
    work_item: WorkRef,
    /// False if there was no active registration.
    closed: bool,
}

/// Closes a registration. Its transcript still resolves.
#[utoipa::path(
    post, path = "/api/v1/sessions/close", tag = "registrations", request_body = Close,
    responses((status = 200, description = "It is stored", body = Closed)),
)]
async fn close(
    WritesNode(node): WritesNode,
    Extension(actor): Extension<Actor>,
    Extension(note): Extension<AuditDetails>,
    Body(Close { work_item }): Body<Close>,
) -> Result<Json<Closed>> {
    note.work_item(&work_item);
    let closed = node.registrations.close(actor, work_item.clone()).await?;
    Ok(Json(Closed { work_item, closed }))
}

/// The registrations, oldest first.
#[utoipa::path(
    get, path = "/api/v1/sessions", tag = "registrations",
    params(("status" = inline(Option<Status>), Query)),
    responses((status = 200, description = "The registrations", body = [Registration])),
)]
async fn list_sessions(
    ReadsNode(node): ReadsNode,
    query: Query,
) -> Result<Json<Vec<Registration>>> {
    node.registered(node.registrations.list(query.parsed("status")?))
        .await
        .map(Json)
}

/// One registration. A pull request's ref gives its work item's.
#[utoipa::path(
    get, path = "/api/v1/sessions/one", tag = "registrations",
    params(("ref" = WorkRef, Query)),
    responses((status = 200, description = "The registration", body = Registration)),
)]
async fn one_session(
    ReadsNode(node): ReadsNode,
    Extension(note): Extension<AuditDetails>,
    query: Query,
) -> Result<Json<Registration>> {
    let work_item = query.required("ref")?;
    note.work_item(&work_item);
    let (registration, _) = node.registrations.resolve(&work_item)?;
    Ok(Json(node.registered(vec![registration]).await?.remove(0)))
}

/// A file's last records.
// Only describes the document, which is written a piece at a time.
#[derive(Serialize, ToSchema)]
pub(super) struct Records {
    #[serde(flatten)]
    head: TailHead,
    /// Oldest first, as written. A line that is not one JSON object is `{"malformed": "<the line>"}`.
    #[schema(value_type = Vec<Object>)]
    entries: (),
}

/// The last records of a registered session, as the harness wrote them.
#[utoipa::path(
    get, path = "/api/v1/sessions/transcript", tag = "registrations",
    params(
        ("ref" = WorkRef, Query, description = "A work item, or a pull request linked to one"),
        ("tail" = Option<u64>, Query, description = "How many records: 200 by default, and 0 for all"),
    ),
    responses((status = 200, description = "The records, with nothing redacted", body = Records)),
)]
async fn session_transcript(
    ReadsNode(node): ReadsNode,
    Extension(note): Extension<AuditDetails>,
    query: Query,
) -> Result<StreamedBody> {
    let work_item = query.required("ref")?;
    note.work_item(&work_item);
    node.raw_tail(work_item, extent(&query)?, &note).await
}

pub(super) fn extent(query: &Query) -> Result<TailLimits> {
    Ok(TailLimits {
        records: query
            .number("tail", 0..=u64::MAX)?
            .unwrap_or(TailLimits::DEFAULT_RECORDS),
        bytes: None,
    })
}

impl IntoResponse for StreamedBody {
    fn into_response(self) -> Response {
        let body = match self.rest {
            None => self.first.into(),
            Some(rest) => axum::body::Body::from_stream(stream::iter([Ok(self.first)]).chain(rest)),
        };
        ([(header::CONTENT_TYPE, "application/json")], body).into_response()
    }
}
