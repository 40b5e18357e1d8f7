//! The parameters that ask for a page of entries, and the reading of that page.

use std::time::Duration;

use axum::{
    http::header,
    response::{IntoResponse, Response},
};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::{
    api::http::extract::{ReadAccess, query},
    model::{Anchor, EntryTypes, MAX_PAGE_BYTES, Page, PageQuery, ReadError, Target},
    support::error::Result,
};

/// The smallest value that a caller may give as `maxBytes`.
pub(super) const MIN_PAGE_BYTES: u64 = *PageQuery::MAX_BYTES_RANGE.start();

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, rename_all = "camelCase")]
#[into_params(parameter_in = Query)]
pub(super) struct PageParams {
    /// Gives the oldest entries from this position on. Pass the last page's `cursor`.
    #[serde(deserialize_with = "query::at_least::<0, _>")]
    pub since: Option<u64>,
    /// Gives the newest entries below this position.
    #[serde(deserialize_with = "query::at_least::<0, _>")]
    pub before: Option<u64>,
    /// The most entries to give.
    #[serde(deserialize_with = "query::at_least::<1, _>")]
    #[param(minimum = 1)]
    pub limit: Option<u64>,
    /// Seconds to hold a `since` request until there is an entry. More than 60 is taken as 60.
    #[serde(deserialize_with = "query::seconds")]
    #[param(value_type = Option<f64>, minimum = 0)]
    pub wait: Option<Duration>,
    /// Gives only entries of these types. The filter does not change their positions.
    #[serde(deserialize_with = "query::parsed")]
    #[param(inline)]
    pub types: Option<EntryTypes>,
    /// The epoch that `since` belongs to. If it is old, the page starts at 0 and says `reset`.
    pub epoch: Option<String>,
    /// Lowers the page's size limit, which is 1,000,000 bytes.
    #[serde(deserialize_with = "query::at_least::<MIN_PAGE_BYTES, _>")]
    #[param(minimum = 2000)]
    pub max_bytes: Option<u64>,
}

impl PageParams {
    /// Fills in the defaults and applies the upper limits.
    pub fn into_query(self) -> Result<PageQuery> {
        let anchor = Anchor::from_parameters(self.since, self.before)?;
        let max_bytes = self
            .max_bytes
            .unwrap_or(u64::MAX)
            .min(MAX_PAGE_BYTES as u64);
        Ok(PageQuery {
            limit: self.limit,
            max_bytes: max_bytes as usize,
            types: self.types.unwrap_or(EntryTypes::ALL),
            epoch: self.epoch,
            wait: self.wait.unwrap_or_default().min(PageQuery::MAX_WAIT),
            ..PageQuery::at(anchor)
        })
    }
}

/// Reads a page. A request that waits for an entry holds a stream permit meanwhile, and is
/// interrupted if the caller loses access.
pub(super) async fn read_page(
    access: &ReadAccess,
    target: &Target,
    page_query: PageQuery,
) -> Result<Page> {
    if !page_query.waits() {
        return access.reader().page(target, &page_query).await;
    }
    let _permit = access.acquire_stream_permit()?;
    tokio::select! {
        biased;
        () = access.ended() => Err(ReadError::WaitInterrupted.into()),
        page = access.reader().page(target, &page_query) => page,
    }
}

impl IntoResponse for Page {
    fn into_response(self) -> Response {
        ([(header::CONTENT_TYPE, "application/json")], self.to_json()).into_response()
    }
}
