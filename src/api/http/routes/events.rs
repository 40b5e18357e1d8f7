//! The route that gives the newest audit events. The full audit log is among the admin routes.

use std::sync::Arc;

use axum::{Extension, Json, extract::State};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use crate::{
    api::http::{
        app::{App, Routes},
        extract::query::{self, Query},
    },
    store::{
        access::Caller,
        audit::{Event, Filter},
    },
    support::error::Result,
};

const DEFAULT_LIMIT: u64 = 50;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(events))
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, rename_all = "camelCase")]
#[into_params(parameter_in = Query)]
struct EventParams {
    /// Gives only events of this type, such as `api.request` or `session.closed`.
    #[serde(rename = "type")]
    event_type: Option<String>,
    /// Gives only events about this work item.
    work_item: Option<String>,
    /// The most events to give: 50 by default.
    #[serde(deserialize_with = "query::between::<1, 10000, _>")]
    #[param(minimum = 1, maximum = 10000)]
    limit: Option<u64>,
}

/// The newest events that the caller may see, oldest first.
#[utoipa::path(
    get, path = "/api/v1/events", tag = "audit", params(EventParams),
    responses((status = 200, description = "The events", body = [Event])),
)]
async fn events(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    Query(params): Query<EventParams>,
) -> Result<Json<Vec<Event>>> {
    let visibility = caller.events_visible()?;
    let params = params?;
    let filter = Filter {
        org: caller.actor().org,
        visibility,
        event: params.event_type,
        work_item: params.work_item,
        limit: params.limit.unwrap_or(DEFAULT_LIMIT),
        ..Filter::default()
    };
    let mut events = app.parts.audit.newest_first(filter).await?;
    events.reverse();
    Ok(Json(events))
}
