//! The newest events.

use std::sync::Arc;

use axum::{Extension, Json, extract::State};
use utoipa_axum::routes;

use super::{App, Routes, extract::Query};
use crate::{
    store::{
        access::Caller,
        audit::{Event, Filter},
    },
    support::error::Result,
};

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(events))
}

/// The newest events that the caller may see, oldest first.
#[utoipa::path(
    get, path = "/api/v1/events", tag = "audit",
    params(
        ("type" = Option<String>, Query, description = "Such as `api.request` or `session.closed`"),
        ("workItem" = Option<String>, Query),
        ("limit" = Option<u64>, Query, minimum = 1, maximum = 10000, description = "50 by default"),
    ),
    responses((status = 200, description = "The events", body = [Event])),
)]
async fn events(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    query: Query,
) -> Result<Json<Vec<Event>>> {
    let filter = Filter {
        org: caller.actor().org,
        visibility: caller.events_visible()?,
        event: query.text("type").map(Into::into),
        work_item: query.text("workItem").map(Into::into),
        limit: query.number("limit", 1..=10_000)?.unwrap_or(50),
        ..Filter::default()
    };
    Ok(Json(
        app.parts
            .audit
            .newest_first(filter)
            .await?
            .into_iter()
            .rev()
            .collect(),
    ))
}
