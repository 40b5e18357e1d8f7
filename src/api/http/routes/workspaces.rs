//! The routes under `/workspaces/{workspace}`: the workspace's feed, its memories, and a copy of
//! the transcript routes.

use axum::{Json, http::HeaderMap, response::Response};
use serde::Deserialize;
use utoipa::{
    IntoParams, PartialSchema,
    openapi::{
        OpenApi, Required,
        path::{ParameterBuilder, ParameterIn},
    },
};
use utoipa_axum::routes;

use super::{
    pages::{self, PageParams},
    streams::{self, StreamParams},
    transcripts,
};
use crate::{
    api::http::{
        app::Routes,
        extract::{ReadAccess, query::Query},
    },
    ingest::roots::SessionId,
    model::{Memories, Page, Target},
    store::access::Name,
    support::error::{Code, Result},
};

pub(super) fn routes() -> Routes {
    let mut nested = transcripts::routes()
        .merge(feed_routes())
        .merge(memory_routes());
    describe_as_workspace_routes(nested.get_openapi_mut());
    Routes::new().nest("/workspaces/{workspace}", nested)
}

/// Adds the `workspace` path parameter to each operation. The same handlers are also mounted
/// elsewhere, so each operation id gets a prefix that keeps it unique.
fn describe_as_workspace_routes(openapi: &mut OpenApi) {
    let workspace = ParameterBuilder::new()
        .name("workspace")
        .parameter_in(ParameterIn::Path)
        .required(Required::True)
        .schema(Some(Name::schema()))
        .build();
    let path_items = openapi.paths.paths.values_mut();
    for operation in path_items.filter_map(|item| item.get.as_mut()) {
        if let Some(id) = &mut operation.operation_id {
            id.insert_str(0, "workspace_");
        }
        operation.tags = Some(vec!["workspaces".into()]);
        let parameters = operation.parameters.get_or_insert_default();
        parameters.insert(0, workspace.clone().into());
    }
}

/// Returns the routes of a feed. They are also mounted at the root, where a node that has joined a
/// gateway serves the workspace that it joined as.
pub(super) fn feed_routes() -> Routes {
    Routes::new()
        .routes(routes!(feed))
        .routes(routes!(feed_stream))
}

pub(super) fn memory_routes() -> Routes {
    Routes::new().routes(routes!(memories))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct SessionParams {
    /// A transcript's id, or `latest`, to read that one transcript instead of the feed.
    #[param(value_type = Option<SessionId>, inline)]
    session: Option<String>,
}

impl SessionParams {
    /// Returns what to read. A transcript that is named by its id is added to the audit event.
    pub fn target(&self, access: &ReadAccess) -> Result<Target> {
        match self.session.as_deref() {
            None => Ok(Target::Feed),
            Some("latest") => Ok(Target::Latest),
            Some(id) => access
                .check_and_audit_id(id)
                .map(Target::Session)
                .map_err(|error| error.for_field("session")),
        }
    }
}

/// A page of the workspace's feed, whose positions run on through all its sessions.
#[utoipa::path(
    get, path = "/transcript", params(PageParams, SessionParams),
    responses((status = 200, description = "At most 1,000,000 bytes", body = Page)),
)]
async fn feed(
    access: ReadAccess,
    Query(session_params): Query<SessionParams>,
    Query(page_params): Query<PageParams>,
) -> Result<Page> {
    let target = session_params?.target(&access)?;
    pages::read_page(&access, &target, page_params?.into_query()?).await
}

/// Follows the workspace's feed.
#[utoipa::path(
    get, path = "/transcript/stream", params(StreamParams, SessionParams),
    responses((
        status = 200, content_type = "text/event-stream", body = String,
        description = "`line`, `gap`, `reset` and `gone` events",
    )),
)]
async fn feed_stream(
    access: ReadAccess,
    Query(session_params): Query<SessionParams>,
    Query(stream_params): Query<StreamParams>,
    headers: HeaderMap,
) -> Result<Response> {
    let target = session_params?.target(&access)?;
    streams::entries(access, target, stream_params?, &headers).await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct MemoryParams {
    /// The only scope is `LOCAL`, which is the default.
    #[param(pattern = "^(LOCAL)?$")]
    scope: Option<String>,
}

/// The notes that the harness keeps for itself.
#[utoipa::path(
    get, path = "/memories", params(MemoryParams),
    responses((status = 200, description = "At most 1,000,000 bytes", body = Memories)),
)]
async fn memories(
    access: ReadAccess,
    Query(params): Query<MemoryParams>,
) -> Result<Json<Memories>> {
    if params?.scope.is_some_and(|scope| scope != "LOCAL") {
        return Err(Code::BadRequest
            .with("The only scope is LOCAL.")
            .for_field("scope"));
    }
    access.reader().memories().await.map(Json)
}
