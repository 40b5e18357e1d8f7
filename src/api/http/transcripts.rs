//! The routes of transcripts, which hang from both `/api/v1` and `/workspaces/{workspace}`.

use axum::{
    Json,
    http::{HeaderMap, header},
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, stream::iter};
use utoipa_axum::routes;

use super::{
    Routes,
    authorise::Reading,
    extract::Query,
    pages::{
        PageParams, {self},
    },
    sessions::{Records, extent},
    streams::{
        StreamParams, {self},
    },
};
use crate::{
    ingest::roots::SessionId,
    model::{
        Entry, ExportFormat, ListQuery, Listing, Page, State, StreamedBody, Summary, Target, {self},
    },
    support::error::Result,
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_transcripts))
        .routes(routes!(changes))
        .routes(routes!(summary))
        .routes(routes!(lines))
        .routes(routes!(entry))
        .routes(routes!(image))
        .routes(routes!(records))
        .routes(routes!(stream))
        .routes(routes!(export))
        .merge(super::search::routes())
}

/// Summaries, the latest activity first.
#[utoipa::path(
    get, path = "/transcripts", tag = "transcripts",
    params(
        ("state" = Option<State>, Query),
        ("runtime" = Option<String>, Query),
        ("cwd" = Option<String>, Query, description = "This directory or below"),
        ("parent" = Option<String>, Query, description = "List this transcript's subagents"),
        ("limit" = Option<u64>, Query, minimum = 1, maximum = 1000, description = "100 by default"),
        ("after" = Option<String>, Query, description = "The `next` of the last answer"),
    ),
    responses((status = 200, description = "The summaries", body = Listing)),
)]
async fn list_transcripts(reading: Reading, query: Query) -> Result<Json<Listing>> {
    let query = ListQuery {
        state: query.parsed("state")?,
        runtime: query.text("runtime").map(Into::into),
        cwd: query.text("cwd").map(Into::into),
        parent: query.text("parent").map(Into::into),
        limit: query.number("limit", 1..=1000)?.unwrap_or(100) as usize,
        after: query.parsed("after")?,
    };
    reading.reader.list(&query).await.map(Json)
}

/// Follows summaries as they change. Open it before listing, and nothing is missed.
#[utoipa::path(
    get, path = "/changes", tag = "transcripts",
    responses((status = 200, description = "`summary` and `gone` events, and through a gateway `unreachable` and `refresh`", content_type = "text/event-stream", body = String)),
)]
async fn changes(reading: Reading) -> Result<Response> {
    streams::changes(reading).await
}

/// One summary.
#[utoipa::path(
    get, path = "/transcripts/{id}", tag = "transcripts", params(("id" = SessionId, Path)),
    responses((status = 200, description = "The summary", body = Summary)),
)]
async fn summary(reading: Reading) -> Result<Json<Summary>> {
    reading.reader.summary(&reading.id()?).await.map(Json)
}

/// A page of entries.
#[utoipa::path(
    get, path = "/transcripts/{id}/lines", tag = "transcripts", params(("id" = SessionId, Path), PageParams),
    responses((status = 200, description = "At most 1,000,000 bytes", body = Page)),
)]
async fn lines(reading: Reading, query: Query) -> Result<Page> {
    pages::answer(
        &reading,
        &Target::Transcript(reading.id()?),
        pages::page_query(&query)?,
    )
    .await
}

/// One entry uncut, with its side file's output if it has one.
#[utoipa::path(
    get, path = "/transcripts/{id}/lines/{n}", tag = "transcripts", params(("id" = SessionId, Path), ("n" = u64, Path)),
    responses((status = 200, description = "The entry", body = Entry)),
)]
async fn entry(reading: Reading) -> Result<Json<Entry>> {
    reading
        .reader
        .entry(&reading.id()?, reading.number("n")?)
        .await
        .map(Json)
}

/// One of an entry's images, counted from 0.
#[utoipa::path(
    get, path = "/transcripts/{id}/lines/{n}/images/{k}", tag = "transcripts",
    params(("id" = SessionId, Path), ("n" = u64, Path), ("k" = u64, Path)),
    responses((status = 200, description = "The image", content(("image/png"), ("image/jpeg"), ("image/gif"), ("image/webp")))),
)]
async fn image(reading: Reading) -> Result<impl IntoResponse> {
    let image = reading
        .reader
        .image(&reading.id()?, reading.number("n")?, reading.number("k")?)
        .await?;
    Ok((
        [
            (header::CONTENT_TYPE, image.media_type),
            (
                header::CONTENT_SECURITY_POLICY,
                "sandbox; default-src 'none'",
            ),
        ],
        image.bytes,
    ))
}

/// The last records, as the harness wrote them.
#[utoipa::path(
    get, path = "/transcripts/{id}/records", tag = "transcripts",
    params(("id" = SessionId, Path), ("tail" = Option<u64>, Query, description = "How many records: 200 by default, and 0 for all")),
    responses((status = 200, description = "The records, with nothing redacted", body = Records)),
)]
async fn records(reading: Reading, query: Query) -> Result<StreamedBody> {
    reading
        .reader
        .records(&reading.id()?, extent(&query)?.records)
        .await
}

/// Follows a transcript's entries.
#[utoipa::path(
    get, path = "/transcripts/{id}/stream", tag = "transcripts", params(("id" = SessionId, Path), StreamParams),
    responses((status = 200, description = "`line`, `reset` and `gone` events", content_type = "text/event-stream", body = String)),
)]
async fn stream(reading: Reading, query: Query, headers: HeaderMap) -> Result<Response> {
    let target = Target::Transcript(reading.id()?);
    streams::entries(reading, target, &query, &headers).await
}

/// The transcript as a document, with its entries uncut.
#[utoipa::path(
    get, path = "/transcripts/{id}/export", tag = "transcripts",
    params(("id" = SessionId, Path), ("format" = inline(Option<ExportFormat>), Query, description = "`markdown` by default")),
    responses((status = 200, description = "An attachment", content((String = "text/markdown"), (String = "text/html"), (String = "application/x-ndjson"), (Object = "application/json")))),
)]
async fn export(reading: Reading, query: Query) -> Result<impl IntoResponse> {
    let (id, format) = (
        reading.id()?,
        query.parsed("format")?.unwrap_or(ExportFormat::Markdown),
    );
    let StreamedBody { first, rest } = model::export(reading.reader.clone(), &id, format).await?;
    let headers = [
        (header::CONTENT_TYPE, format.media_type().to_owned()),
        (
            header::CONTENT_DISPOSITION,
            format!("attachment; filename=\"{id}.{}\"", format.extension()),
        ),
        (
            header::CONTENT_SECURITY_POLICY,
            "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:".into(),
        ),
    ];
    Ok((
        headers,
        axum::body::Body::from_stream(iter([Ok(first)]).chain(iter(rest).flatten())),
    ))
}
