//! Questions about many transcripts at once. They hang from both `/api/v1` and `/workspaces/{workspace}`.

use axum::Json;
use jiff::tz::TimeZone;
use utoipa_axum::routes;

use super::{Routes, authorise::Reading, extract::Query};
use crate::{
    ingest::roots::SessionId,
    model::{EntryTypes, Hits, SearchQuery, UsageQuery, UsageReport},
    support::{
        error::{Code, Result},
        time::Time,
    },
};

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(search)).routes(routes!(usage))
}

/// Entries that hold all the words, the newest first.
#[utoipa::path(
    get, path = "/search", tag = "transcripts",
    params(
        ("q" = String, Query, min_length = 1, max_length = 1024, description = "Words, in any case. Quotes make a phrase, and nothing else is syntax"),
        ("runtime" = Option<String>, Query),
        ("cwd" = Option<String>, Query, description = "This directory or below"),
        ("session" = inline(Option<SessionId>), Query),
        ("types" = inline(Option<EntryTypes>), Query),
        ("limit" = Option<u64>, Query, minimum = 1, maximum = 1000, description = "20 by default"),
        ("after" = Option<String>, Query, description = "The `next` of the last answer"),
    ),
    responses((status = 200, description = "The hits", body = Hits)),
)]
async fn search(reading: Reading, query: Query) -> Result<Json<Hits>> {
    let query = SearchQuery {
        phrases: query.required("q")?,
        runtime: query.text("runtime").map(Into::into),
        cwd: query.text("cwd").map(Into::into),
        session: query
            .text("session")
            .map(|id| reading.session(id))
            .transpose()
            .map_err(|error| error.for_field("session"))?,
        types: query.parsed("types")?.unwrap_or(EntryTypes::ALL),
        limit: query
            .number("limit", 1..=SearchQuery::MAX_LIMIT)?
            .unwrap_or(SearchQuery::DEFAULT_LIMIT) as usize,
        after: query.parsed("after")?,
    };
    reading.reader.search(&query).await.map(Json)
}

/// Tokens by day, project and model. A response that a fork copied counts once.
#[utoipa::path(
    get, path = "/usage", tag = "transcripts",
    params(
        ("from" = Option<Time>, Query, description = "This time or later"),
        ("to" = Option<Time>, Query, description = "Before this time"),
        ("tz" = Option<String>, Query, description = "Where days begin, such as Europe/Berlin; UTC by default"),
        ("runtime" = Option<String>, Query),
        ("cwd" = Option<String>, Query, description = "This directory or below"),
    ),
    responses((status = 200, description = "The rows", body = UsageReport)),
)]
async fn usage(reading: Reading, query: Query) -> Result<Json<UsageReport>> {
    let zone = query.text("tz").map(TimeZone::get).transpose();
    let query = UsageQuery {
        from: query.time("from")?.unwrap_or_default(),
        to: query
            .time("to")?
            .unwrap_or(Time(jiff::Timestamp::MAX.as_second() * 1000)),
        zone: zone
            .map_err(|_| {
                Code::BadRequest
                    .with("Give a zone that this machine knows, such as Europe/Berlin.")
                    .for_field("tz")
            })?
            .unwrap_or(TimeZone::UTC),
        runtime: query.text("runtime").map(Into::into),
        cwd: query.text("cwd").map(Into::into),
    };
    reading.reader.usage(&query).await.map(Json)
}
