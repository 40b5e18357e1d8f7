//! The routes that read, follow and export transcripts.
//!
//! Their paths are relative, because they are mounted under several prefixes. `ReadAccess` works
//! out from the prefix which transcripts a request covers.

use axum::{
    Json,
    body::Body,
    http::{HeaderMap, header},
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, stream::iter};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::{
    pages::{self, PageParams},
    records::{Records, TailParams},
    streams::{self, StreamParams},
};
use crate::{
    api::http::{
        app::Routes,
        extract::{
            ReadAccess,
            query::{self, Query},
        },
        reserved_response::reserved_response,
    },
    ingest::roots::SessionId,
    model::{self, Entry, ExportFormat, ExportOptions, Page, StreamedBody, Summary, Target},
    support::{error::Result, memory_budget::Reserved},
};

// Images and exports come from transcripts, which are not trusted. These content security policies
// keep them from running scripts or loading anything if a browser opens them.
const IMAGE_POLICY: &str = "sandbox; default-src 'none'";
const EXPORT_POLICY: &str = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:";

pub(super) fn routes() -> Routes {
    Routes::new()
        .merge(super::lists::routes())
        .routes(routes!(changes))
        .routes(routes!(summary))
        .routes(routes!(lines))
        .routes(routes!(entry))
        .routes(routes!(image))
        .routes(routes!(records))
        .routes(routes!(stream))
        .routes(routes!(export))
        .merge(super::search::routes())
        .merge(super::review::routes())
}

/// Follows summaries as they change. To miss nothing, open this stream before listing.
#[utoipa::path(
    get, path = "/changes", tag = "transcripts",
    responses((
        status = 200, content_type = "text/event-stream", body = String,
        description = "`summary` and `gone` events, and through a gateway `unreachable` and `refresh`",
    )),
)]
async fn changes(access: ReadAccess) -> Result<Response> {
    streams::changes(access).await
}

/// One summary.
#[utoipa::path(
    get, path = "/transcripts/{id}", tag = "transcripts", params(("id" = SessionId, Path)),
    responses((status = 200, description = "The summary", body = Summary)),
)]
async fn summary(access: ReadAccess) -> Result<Json<Summary>> {
    let id = access.transcript_id()?;
    access.reader().summary(&id).await.map(Json)
}

/// A page of entries.
#[utoipa::path(
    get, path = "/transcripts/{id}/lines", tag = "transcripts",
    params(("id" = SessionId, Path), PageParams),
    responses((status = 200, description = "At most 1,000,000 bytes", body = Page)),
)]
async fn lines(access: ReadAccess, Query(params): Query<PageParams>) -> Result<Page> {
    let target = Target::Transcript(access.transcript_id()?);
    pages::read_page(&access, &target, params?.into_query()?).await
}

/// One entry uncut, with its side file's output if it has one.
#[utoipa::path(
    get, path = "/transcripts/{id}/lines/{n}", tag = "transcripts",
    params(("id" = SessionId, Path), ("n" = u64, Path)),
    responses((status = 200, description = "The entry", body = Entry)),
)]
async fn entry(access: ReadAccess) -> Result<Response> {
    let id = access.transcript_id()?;
    let entry_number = access.path_number("n")?;
    let Reserved { value, reservation } = access.reader().entry(&id, entry_number).await?;
    let json = serde_json::to_vec(&value).expect("an entry is written to memory");
    Ok(reserved_response(
        [(header::CONTENT_TYPE, "application/json")],
        json,
        reservation,
    ))
}

/// One of an entry's images, counted from 0.
#[utoipa::path(
    get, path = "/transcripts/{id}/lines/{n}/images/{k}", tag = "transcripts",
    params(("id" = SessionId, Path), ("n" = u64, Path), ("k" = u64, Path)),
    responses((
        status = 200, description = "The image",
        content(("image/png"), ("image/jpeg"), ("image/gif"), ("image/webp")),
    )),
)]
async fn image(access: ReadAccess) -> Result<impl IntoResponse> {
    let id = access.transcript_id()?;
    let entry_number = access.path_number("n")?;
    let image_number = access.path_number("k")?;
    let Reserved {
        value: image,
        reservation,
    } = access
        .reader()
        .image(&id, entry_number, image_number)
        .await?;
    let headers = [
        (header::CONTENT_TYPE, image.media_type),
        (header::CONTENT_SECURITY_POLICY, IMAGE_POLICY),
    ];
    Ok(reserved_response(headers, image.bytes, reservation))
}

/// The last records, as the harness wrote them.
#[utoipa::path(
    get, path = "/transcripts/{id}/records", tag = "transcripts",
    params(("id" = SessionId, Path), TailParams),
    responses((status = 200, description = "The records, with nothing redacted", body = Records)),
)]
async fn records(access: ReadAccess, Query(params): Query<TailParams>) -> Result<StreamedBody> {
    let id = access.transcript_id()?;
    access.reader().records(&id, params?.record_count()).await
}

/// Follows a transcript's entries.
#[utoipa::path(
    get, path = "/transcripts/{id}/stream", tag = "transcripts",
    params(("id" = SessionId, Path), StreamParams),
    responses((
        status = 200, content_type = "text/event-stream", body = String,
        description = "`line`, `reset` and `gone` events",
    )),
)]
async fn stream(
    access: ReadAccess,
    Query(params): Query<StreamParams>,
    headers: HeaderMap,
) -> Result<Response> {
    let target = Target::Transcript(access.transcript_id()?);
    streams::entries(access, target, params?, &headers).await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ExportParams {
    /// The document's format, which is `markdown` by default.
    #[serde(default, deserialize_with = "query::parsed")]
    #[param(inline)]
    format: Option<ExportFormat>,
    /// Whether the transcripts of its subagents follow, at any depth. ATIF cannot have them.
    subagents: Option<bool>,
}

/// The transcript as a document, with its entries uncut.
#[utoipa::path(
    get, path = "/transcripts/{id}/export", tag = "transcripts",
    params(("id" = SessionId, Path), ExportParams),
    responses((
        status = 200, description = "An attachment",
        content(
            (String = "text/markdown"), (String = "text/html"),
            (String = "application/x-ndjson"), (Object = "application/json")
        ),
    )),
)]
async fn export(
    access: ReadAccess,
    Query(params): Query<ExportParams>,
) -> Result<impl IntoResponse> {
    let id = access.transcript_id()?;
    let params = params?;
    let format = params.format.unwrap_or(ExportFormat::Markdown);
    let options = ExportOptions {
        format,
        with_subagents: params.subagents == Some(true),
    };
    let StreamedBody { first, rest } = model::export(access.reader().clone(), &id, options).await?;
    let disposition = format!("attachment; filename=\"{id}.{}\"", format.extension());
    let headers = [
        (header::CONTENT_TYPE, format.media_type().to_owned()),
        (header::CONTENT_DISPOSITION, disposition),
        (header::CONTENT_SECURITY_POLICY, EXPORT_POLICY.to_owned()),
    ];
    let chunks = iter([Ok(first)]).chain(iter(rest).flatten());
    Ok((headers, Body::from_stream(chunks)))
}
