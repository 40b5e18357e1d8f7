//! The parameter and the response of the two routes that give a file's last records.

use axum::{
    body::Body,
    http::header,
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{
    api::http::extract::query,
    model::StreamedBody,
    node::{TailHead, TailLimits},
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct TailParams {
    /// How many of the last records to give: 200 by default, and 0 for all.
    #[serde(default, deserialize_with = "query::at_least::<0, _>")]
    tail: Option<u64>,
}

impl TailParams {
    pub fn record_count(&self) -> u64 {
        self.tail.unwrap_or(TailLimits::DEFAULT_RECORDS)
    }
}

/// A file's last records.
// This type only describes the response. The real one is streamed, so it is never held in a struct.
#[derive(Serialize, ToSchema)]
pub(super) struct Records {
    #[serde(flatten)]
    head: TailHead,
    /// The records as they were written, oldest first. A line that is not one JSON object is given
    /// as `{"malformed": "<the line>"}`.
    #[schema(value_type = Vec<Object>)]
    entries: (),
}

impl IntoResponse for StreamedBody {
    fn into_response(self) -> Response {
        let body = match self.rest {
            None => self.first.into(),
            Some(rest) => Body::from_stream(stream::iter([Ok(self.first)]).chain(rest)),
        };
        ([(header::CONTENT_TYPE, "application/json")], body).into_response()
    }
}
