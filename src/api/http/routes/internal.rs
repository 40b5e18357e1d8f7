//! The routes through which a gateway reads from a node that has joined it.

use std::sync::Arc;

use axum::{Json, Router, routing::get};
use serde::{Deserialize, Serialize};

use super::{
    pages::{self, PageParams},
    transcripts,
    workspaces::{self, SessionParams},
};
use crate::{
    api::http::{
        app::App,
        extract::{ReadAccess, query::Query},
    },
    model::{Anchor, Page, Target},
    support::error::Result,
};

pub(super) fn routes() -> Router<Arc<App>> {
    let shared = Router::from(transcripts::routes().merge(workspaces::memory_routes()));
    Router::new().nest("/internal/v1", shared.route("/page", get(page)))
}

/// What a gateway may ask for besides the public parameters of a feed's page.
#[derive(Deserialize)]
struct InternalPageParams {
    /// The id of a transcript to read instead of the feed.
    transcript: Option<String>,
    /// If this has any value, the page is empty and only says where the end is.
    end: Option<String>,
}

#[derive(Serialize)]
struct PositionedPage {
    #[serde(flatten)]
    page: Page,
    /// The position of each line. The gateway needs them for its streams' event ids, and cannot
    /// work them out if the page has a gap or a filter.
    positions: Vec<u64>,
}

async fn page(
    access: ReadAccess,
    Query(internal_params): Query<InternalPageParams>,
    Query(session_params): Query<SessionParams>,
    Query(page_params): Query<PageParams>,
) -> Result<Json<PositionedPage>> {
    let InternalPageParams { transcript, end } = internal_params?;
    let target = match transcript {
        Some(id) => Target::Transcript(access.check_and_audit_id(&id)?),
        None => session_params?.target(&access)?,
    };
    let mut page_query = page_params?.into_query()?;
    if end.is_some() {
        page_query.anchor = Anchor::End;
    }
    let page = pages::read_page(&access, &target, page_query).await?;
    Ok(Json(PositionedPage {
        positions: page.lines.iter().map(|line| line.position).collect(),
        page,
    }))
}
