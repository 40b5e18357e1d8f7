//! What a gateway asks of a joined node. These routes are not for clients, and are not described.

use axum::{Json, Router, routing::get};
use serde::Serialize;

use super::{App, authorise::Reading, extract::Query, pages, transcripts, workspaces};
use crate::{
    model::{Anchor, Page, Target},
    support::error::Result,
};

pub(super) fn routes() -> Router<std::sync::Arc<App>> {
    let shared = Router::from(transcripts::routes().merge(workspaces::memory_routes()));
    Router::new().nest("/internal/v1", shared.route("/page", get(page)))
}

#[derive(Serialize)]
struct PositionedPage {
    #[serde(flatten)]
    page: Page,
    /// Each line's, which a gap or a filter would hide from the gateway's streams.
    positions: Vec<u64>,
}

async fn page(reading: Reading, query: Query) -> Result<Json<PositionedPage>> {
    let target = match query.text("transcript") {
        Some(id) => Target::Transcript(reading.session(id)?),
        None => workspaces::target(&reading, &query)?,
    };
    let mut page_query = pages::page_query(&query)?;
    if query.text("end").is_some() {
        page_query.anchor = Anchor::End;
    }
    let page = pages::answer(&reading, &target, page_query).await?;
    Ok(Json(PositionedPage {
        positions: page.lines.iter().map(|line| line.position).collect(),
        page,
    }))
}
