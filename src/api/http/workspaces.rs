//! The routes under `/workspaces/{workspace}`.

use axum::{Json, http::HeaderMap, response::Response};
use utoipa::{
    PartialSchema,
    openapi::{
        Required,
        path::{ParameterBuilder, ParameterIn},
    },
};
use utoipa_axum::routes;

use super::{
    Routes,
    authorise::Reading,
    extract::Query,
    pages::{
        PageParams, {self},
    },
    streams::{
        StreamParams, {self},
    },
    transcripts,
};
use crate::{
    ingest::roots::SessionId,
    model::{Memories, Page, Target},
    store::access::Name,
    support::error::{Code, Result},
};

pub(super) fn routes() -> Routes {
    let mut inner = transcripts::routes()
        .merge(feed_routes())
        .merge(memory_routes());
    let workspace = ParameterBuilder::new()
        .name("workspace")
        .parameter_in(ParameterIn::Path)
        .required(Required::True)
        .schema(Some(Name::schema()))
        .build();
    for operation in inner
        .get_openapi_mut()
        .paths
        .paths
        .values_mut()
        .filter_map(|item| item.get.as_mut())
    {
        operation.operation_id = operation
            .operation_id
            .take()
            .map(|id| format!("workspace_{id}"));
        operation.tags = Some(vec!["workspaces".into()]);
        operation
            .parameters
            .get_or_insert_default()
            .insert(0, workspace.clone().into());
    }
    Routes::new().nest("/workspaces/{workspace}", inner)
}

/// A joined node also has these at its root, for the workspace that it joined as.
pub(super) fn feed_routes() -> Routes {
    Routes::new()
        .routes(routes!(feed))
        .routes(routes!(feed_stream))
}

pub(super) fn memory_routes() -> Routes {
    Routes::new().routes(routes!(memories))
}

pub(super) fn target(reading: &Reading, query: &Query) -> Result<Target> {
    match query.text("session") {
        None => Ok(Target::Feed),
        Some("latest") => Ok(Target::Latest),
        Some(id) => reading
            .session(id)
            .map(Target::Session)
            .map_err(|error| error.for_field("session")),
    }
}

/// A page of the workspace's feed, whose positions run on through all its sessions.
#[utoipa::path(
    get, path = "/transcript",
    params(PageParams, ("session" = inline(Option<SessionId>), Query, description = "An id or `latest`: read that transcript instead")),
    responses((status = 200, description = "At most 1,000,000 bytes", body = Page)),
)]
async fn feed(reading: Reading, query: Query) -> Result<Page> {
    pages::answer(
        &reading,
        &target(&reading, &query)?,
        pages::page_query(&query)?,
    )
    .await
}

/// Follows the workspace's feed.
#[utoipa::path(
    get, path = "/transcript/stream",
    params(StreamParams, ("session" = inline(Option<SessionId>), Query, description = "An id or `latest`: follow that transcript instead")),
    responses((status = 200, description = "`line`, `gap`, `reset` and `gone` events", content_type = "text/event-stream", body = String)),
)]
async fn feed_stream(reading: Reading, query: Query, headers: HeaderMap) -> Result<Response> {
    let target = target(&reading, &query)?;
    streams::entries(reading, target, &query, &headers).await
}

/// The notes that the harness keeps for itself.
#[utoipa::path(
    get, path = "/memories", params(("scope" = Option<String>, Query, pattern = "^(LOCAL)?$", description = "`LOCAL` by default")),
    responses((status = 200, description = "At most 1,000,000 bytes", body = Memories)),
)]
async fn memories(reading: Reading, query: Query) -> Result<Json<Memories>> {
    if query.text("scope").is_some_and(|scope| scope != "LOCAL") {
        return Err(Code::BadRequest
            .with("The only scope is LOCAL.")
            .for_field("scope"));
    }
    reading.reader.memories().await.map(Json)
}
