//! The routes that say what a session did, and what sessions did to a file.

use axum::Json;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use crate::{
    api::http::{
        app::Routes,
        extract::{
            ReadAccess,
            query::{self, Query},
        },
    },
    ingest::roots::SessionId,
    model::{EditCursor, EditHistory, EditsQuery, Outline},
    support::error::Result,
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(outline))
        .routes(routes!(edits))
}

/// The files, prompts, failures and subagents of a whole transcript.
#[utoipa::path(
    get, path = "/transcripts/{id}/outline", tag = "transcripts", params(("id" = SessionId, Path)),
    responses((status = 200, description = "The outline", body = Outline)),
)]
async fn outline(access: ReadAccess) -> Result<Json<Outline>> {
    let id = access.transcript_id()?;
    access.reader().outline(&id).await.map(Json)
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
struct EditsParams {
    /// The absolute path of a file or a folder, in any worktree of its project. It is required
    /// unless `session` is given.
    path: Option<String>,
    /// Gives only the edits of this session and of its subagents.
    #[param(value_type = Option<SessionId>, inline)]
    session: Option<String>,
    /// The most edits to give: 50 by default.
    #[serde(deserialize_with = "query::between::<1, 1000, _>")]
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<u64>,
    /// The `next` of the previous answer, to continue from there.
    #[serde(deserialize_with = "query::parsed")]
    #[param(value_type = Option<String>)]
    after: Option<EditCursor>,
}

/// The edits that were made to a file or below a folder, the newest first.
#[utoipa::path(
    get, path = "/edits", tag = "transcripts", params(EditsParams),
    responses((status = 200, description = "The edits", body = EditHistory)),
)]
async fn edits(access: ReadAccess, Query(params): Query<EditsParams>) -> Result<Json<EditHistory>> {
    let params = params?;
    if let Some(id) = &params.session {
        access
            .check_and_audit_id(id)
            .map_err(|error| error.for_field("session"))?;
    }
    let edits_query = EditsQuery {
        path: params.path,
        session: params.session,
        limit: params.limit.unwrap_or(EditsQuery::DEFAULT_LIMIT) as usize,
        after: params.after,
    };
    edits_query.check()?;
    access.reader().edits(&edits_query).await.map(Json)
}
