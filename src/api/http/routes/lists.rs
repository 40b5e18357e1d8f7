//! The routes that list and count transcripts.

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
    model::{Filters, ListCursor, ListQuery, Listing, Overview, States},
    support::error::Result,
};

const DEFAULT_LIMIT: u64 = 100;

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_transcripts))
        .routes(routes!(overview))
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
struct FilterParams {
    /// Takes only the sessions in this state. Commas separate several.
    #[serde(deserialize_with = "query::parsed")]
    #[param(inline)]
    state: Option<States>,
    /// Takes only the sessions of this runtime, such as `claude-code`. Commas separate several.
    runtime: Option<String>,
    /// Takes only the sessions that started in this directory or below.
    cwd: Option<String>,
    /// Takes only the sessions of this project, in any of its worktrees.
    project: Option<String>,
    /// Words that must each be part of the title, the branch, the directory, the id or a work item,
    /// in any case.
    q: Option<String>,
}

impl From<FilterParams> for ListQuery {
    fn from(params: FilterParams) -> Self {
        Self {
            states: params.state,
            filters: Filters {
                runtime: params.runtime,
                cwd: params.cwd,
                project: params.project,
            },
            words: params.q,
            limit: DEFAULT_LIMIT as usize,
            ..Self::default()
        }
    }
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
struct ListParams {
    /// Lists this transcript's subagents, instead of top-level transcripts.
    parent: Option<String>,
    /// The most summaries to give: 100 by default.
    #[serde(deserialize_with = "query::between::<1, 1000, _>")]
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<u64>,
    /// The `next` of the previous answer, to continue from there.
    #[serde(deserialize_with = "query::parsed")]
    #[param(value_type = Option<String>)]
    after: Option<ListCursor>,
}

/// Summaries, the latest activity first.
#[utoipa::path(
    get, path = "/transcripts", tag = "transcripts", params(FilterParams, ListParams),
    responses((status = 200, description = "The summaries", body = Listing)),
)]
async fn list_transcripts(
    access: ReadAccess,
    Query(filters): Query<FilterParams>,
    Query(params): Query<ListParams>,
) -> Result<Json<Listing>> {
    let (filters, params) = (filters?, params?);
    let list_query = ListQuery {
        parent: params.parent,
        limit: params.limit.unwrap_or(DEFAULT_LIMIT) as usize,
        after: params.after,
        ..filters.into()
    };
    access.reader().list(&list_query).await.map(Json)
}

/// How many top-level transcripts the filters match, in all and by state, runtime and project.
#[utoipa::path(
    get, path = "/overview", tag = "transcripts", params(FilterParams),
    responses((status = 200, description = "The counts", body = Overview)),
)]
async fn overview(
    access: ReadAccess,
    Query(filters): Query<FilterParams>,
) -> Result<Json<Overview>> {
    access.reader().overview(&filters?.into()).await.map(Json)
}
