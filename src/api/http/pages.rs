//! A page's parameters, and the answer to them.

use std::time::Duration;

use axum::{
    http::header,
    response::{IntoResponse, Response},
};
use utoipa::IntoParams;

use super::{authorise::Reading, extract::Query};
use crate::{
    model::{Anchor, EntryTypes, PAGE_LIMIT, Page, PageQuery, ReadError, Target},
    support::error::{Code, Result},
};

#[derive(IntoParams)]
#[into_params(parameter_in = Query, rename_all = "camelCase")]
#[expect(dead_code, reason = "it only describes what `window` reads")]
pub(super) struct PageParams {
    /// The oldest entries from this position on. Pass the last page's `cursor`.
    since: Option<u64>,
    /// The newest entries below this position.
    before: Option<u64>,
    #[param(minimum = 1)]
    limit: Option<u64>,
    /// Seconds to hold a `since` request until there is an entry. More than 60 is taken as 60.
    #[param(minimum = 0)]
    wait: Option<f64>,
    /// Positions stay the same.
    #[param(inline)]
    types: Option<EntryTypes>,
    /// The epoch that `since` belongs to. If it is old, the page starts at 0 and says `reset`.
    epoch: Option<String>,
    /// Lowers the limit of 1,000,000 bytes.
    #[param(minimum = 2000)]
    max_bytes: Option<u64>,
}

pub(super) fn page_query(query: &Query) -> Result<PageQuery> {
    let anchor = Anchor::of(
        query.number("since", 0..=u64::MAX)?,
        query.number("before", 0..=u64::MAX)?,
    )?;
    let wait = query
        .text("wait")
        .unwrap_or("0")
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    Ok(PageQuery {
        limit: query.number("limit", 1..=u64::MAX)?,
        max_bytes: query
            .number("maxBytes", PageQuery::MAX_BYTES)?
            .map_or(PAGE_LIMIT, |bytes| bytes.min(PAGE_LIMIT as u64) as usize),
        types: query.parsed("types")?.unwrap_or(EntryTypes::ALL),
        epoch: query.text("epoch").map(Into::into),
        wait: wait
            .ok_or_else(|| {
                Code::BadRequest
                    .with("Give a number of seconds, 0 or more.")
                    .for_field("wait")
            })?
            .min(PageQuery::MAX_WAIT),
        ..PageQuery::at(anchor)
    })
}

pub(super) async fn answer(
    reading: &Reading,
    target: &Target,
    page_query: PageQuery,
) -> Result<Page> {
    if !page_query.waits() {
        return reading.reader.page(target, &page_query).await;
    }
    let _permit = reading.acquire_stream_permit()?;
    tokio::select! {
        biased;
        () = reading.ended() => Err(ReadError::WaitInterrupted.into()),
        page = reading.reader.page(target, &page_query) => page,
    }
}

impl IntoResponse for Page {
    fn into_response(self) -> Response {
        ([(header::CONTENT_TYPE, "application/json")], self.to_json()).into_response()
    }
}
