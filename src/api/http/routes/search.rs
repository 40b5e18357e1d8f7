//! The routes that look across many transcripts: search and token usage.

use axum::Json;
use jiff::tz::TimeZone;
use serde::{Deserialize, Deserializer, de::Error as _};
use utoipa::{IntoParams, ToSchema};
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
    model::{
        EntryTypes, Filters, HitCursor, Hits, MatchMode, SearchQuery, UsageQuery, UsageReport,
    },
    support::{error::Result, time::Time},
};

const MAX_HITS: u64 = SearchQuery::MAX_LIMIT;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(search)).routes(routes!(usage))
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
struct SearchParams {
    /// The words to find, in upper or lower case. Quotes make a phrase, and nothing else is syntax.
    #[param(value_type = String, required = true, min_length = 1, max_length = 1024)]
    q: Option<String>,
    /// With `prefix` a word need only start a word of the entry. With `regex`, `q` is one regular
    /// expression, in which case matters.
    #[serde(deserialize_with = "query::parsed")]
    #[param(inline)]
    r#match: Option<MatchMode>,
    /// Searches only the sessions of this runtime, such as `claude-code`. Commas separate several.
    runtime: Option<String>,
    /// Searches only the sessions that started in this directory or below.
    cwd: Option<String>,
    /// Searches only the sessions of this project, in any of its worktrees.
    project: Option<String>,
    /// Searches only this session.
    #[param(value_type = Option<SessionId>, inline)]
    session: Option<String>,
    /// Searches only entries of these types.
    #[serde(deserialize_with = "query::parsed")]
    #[param(inline)]
    types: Option<EntryTypes>,
    /// The most hits to give: 20 by default.
    #[serde(deserialize_with = "query::between::<1, MAX_HITS, _>")]
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<u64>,
    /// The `next` of the previous answer, to continue from there.
    #[serde(deserialize_with = "query::parsed")]
    #[param(value_type = Option<String>)]
    after: Option<HitCursor>,
}

/// Entries that hold all the words, the newest first.
#[utoipa::path(
    get, path = "/search", tag = "transcripts", params(SearchParams),
    responses((status = 200, description = "The hits", body = Hits)),
)]
async fn search(access: ReadAccess, Query(params): Query<SearchParams>) -> Result<Json<Hits>> {
    let params = params?;
    let everything = SearchQuery::new(
        query::required("q", params.q)?,
        params.r#match.unwrap_or_default(),
    )?;
    if let Some(id) = &params.session {
        access
            .check_and_audit_id(id)
            .map_err(|error| error.for_field("session"))?;
    }
    let search_query = SearchQuery {
        filters: Filters {
            runtime: params.runtime,
            cwd: params.cwd,
            project: params.project,
        },
        session: params.session,
        types: params.types.unwrap_or(EntryTypes::ALL),
        limit: params.limit.unwrap_or(SearchQuery::DEFAULT_LIMIT) as usize,
        after: params.after,
        ..everything
    };
    access.reader().search(&search_query).await.map(Json)
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
struct UsageParams {
    /// Counts only usage at this time or later.
    #[serde(deserialize_with = "query::time")]
    from: Option<Time>,
    /// Counts only usage before this time.
    #[serde(deserialize_with = "query::time")]
    to: Option<Time>,
    /// The time zone in which days are counted, such as Europe/Berlin. It is UTC by default.
    #[serde(deserialize_with = "time_zone")]
    #[param(value_type = Option<String>)]
    tz: Option<TimeZone>,
    /// Counts only the sessions of this runtime, such as `claude-code`. Commas separate several.
    runtime: Option<String>,
    /// Counts only the sessions that started in this directory or below.
    cwd: Option<String>,
    /// Counts only the sessions of this project, in any of its worktrees.
    project: Option<String>,
    /// With `session`, each top-level session gets rows of its own, which include its subagents.
    #[param(inline)]
    by: Option<Grouping>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Grouping {
    Session,
}

fn time_zone<'de, D: Deserializer<'de>>(value: D) -> Result<Option<TimeZone>, D::Error> {
    let name = String::deserialize(value)?;
    TimeZone::get(&name).map(Some).map_err(|_| {
        D::Error::custom("Give a zone that this machine knows, such as Europe/Berlin.")
    })
}

/// Tokens and their list prices by day, project and model. A copied response counts once.
#[utoipa::path(
    get, path = "/usage", tag = "transcripts", params(UsageParams),
    responses((status = 200, description = "The rows", body = UsageReport)),
)]
async fn usage(access: ReadAccess, Query(params): Query<UsageParams>) -> Result<Json<UsageReport>> {
    let params = params?;
    let latest_possible_time = Time(jiff::Timestamp::MAX.as_second() * 1000);
    let usage_query = UsageQuery {
        from: params.from.unwrap_or_default(),
        to: params.to.unwrap_or(latest_possible_time),
        zone: params.tz.unwrap_or(TimeZone::UTC),
        filters: Filters {
            runtime: params.runtime,
            cwd: params.cwd,
            project: params.project,
        },
        by_session: matches!(params.by, Some(Grouping::Session)),
    };
    access.reader().usage(&usage_query).await.map(Json)
}
