//! The routes through which a gateway reads from a node that has joined it.

use std::sync::Arc;

use axum::{Json, Router, routing::get};
use serde::Deserialize;
use serde_json::value::RawValue;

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
    fleet::protocol::{
        NodePage,
        routes::{INTERNAL_PREFIX, PAGE},
    },
    model::{Anchor, Target},
    support::error::Result,
};

pub(super) fn routes() -> Router<Arc<App>> {
    let shared = Router::from(transcripts::routes().merge(workspaces::memory_routes()));
    Router::new().nest(INTERNAL_PREFIX, shared.route(PAGE, get(page)))
}

/// What a gateway may ask for besides the public parameters of a feed's page.
#[derive(Deserialize)]
struct InternalPageParams {
    /// The id of a transcript to read instead of the feed.
    transcript: Option<String>,
    /// If this has any value, the page is empty and only says where the end is.
    end: Option<String>,
}

async fn page(
    access: ReadAccess,
    Query(internal_params): Query<InternalPageParams>,
    Query(session_params): Query<SessionParams>,
    Query(page_params): Query<PageParams>,
) -> Result<Json<NodePage<Arc<RawValue>>>> {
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
    Ok(Json(page.into()))
}
