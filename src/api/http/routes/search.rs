//! The routes that look across many transcripts: search and token usage.

use axum::Json;
use jiff::tz::TimeZone;
use serde::{Deserialize, Deserializer, de::Error as _};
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
    model::{EntryTypes, HitCursor, Hits, Phrases, SearchQuery, UsageQuery, UsageReport},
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
    #[serde(deserialize_with = "query::parsed")]
    #[param(value_type = String, required = true, min_length = 1, max_length = 1024)]
    q: Option<Phrases>,
    /// Searches only the sessions of this runtime, such as `claude-code`.
    runtime: Option<String>,
    /// Searches only the sessions that started in this directory or below.
    cwd: Option<String>,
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
    let phrases = query::required("q", params.q)?;
    if let Some(id) = &params.session {
        access
            .check_and_audit_id(id)
            .map_err(|error| error.for_field("session"))?;
    }
    let search_query = SearchQuery {
        phrases,
        runtime: params.runtime,
        cwd: params.cwd,
        session: params.session,
        types: params.types.unwrap_or(EntryTypes::ALL),
        limit: params.limit.unwrap_or(SearchQuery::DEFAULT_LIMIT) as usize,
        after: params.after,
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
    /// Counts only the sessions of this runtime, such as `claude-code`.
    runtime: Option<String>,
    /// Counts only the sessions that started in this directory or below.
    cwd: Option<String>,
}

fn time_zone<'de, D: Deserializer<'de>>(value: D) -> Result<Option<TimeZone>, D::Error> {
    let name = String::deserialize(value)?;
    TimeZone::get(&name).map(Some).map_err(|_| {
        D::Error::custom("Give a zone that this machine knows, such as Europe/Berlin.")
    })
}

/// Tokens by day, project and model. A response that a fork copied counts once.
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
        runtime: params.runtime,
        cwd: params.cwd,
    };
    access.reader().usage(&usage_query).await.map(Json)
}
