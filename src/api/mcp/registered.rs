//! The tools of registrations.

use rmcp::schemars::{
    JsonSchema, {self},
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Call, tools::parsed};
use crate::{
    node::{Node, TailLimits, WorkRef},
    support::error::{Code, Error, Result},
};

const DOCUMENT_LIMIT: usize = 4 << 20;

#[derive(Deserialize, JsonSchema)]
pub(super) struct SessionTranscript {
    /// A work item or its pull request, such as github:octo/shop#35.
    #[serde(rename = "ref")]
    work_item: String,
    /// How many of the last records to give: 200 by default, and 0 for all.
    tail: Option<u64>,
}

pub(super) async fn session_transcript(call: Call<'_>, asked: SessionTranscript) -> Result<Value> {
    call.caller.may_read_node()?;
    let work_item: WorkRef = asked
        .work_item
        .parse()
        .map_err(|error: Error| error.for_field("ref"))?;
    call.note.work_item(&work_item);
    let extent = TailLimits {
        records: asked.tail.unwrap_or(TailLimits::DEFAULT_RECORDS),
        bytes: Some(DOCUMENT_LIMIT),
    };
    let document = Node::of(call.authorizer.node())?
        .raw_tail(work_item, extent, call.note)
        .await?
        .first;
    serde_json::from_slice(&document).map_err(|error| {
        Code::Internal.with(format!(
            "A record cannot be given as structured content ({error}); read it over HTTP."
        ))
    })
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct ListSessions {
    /// Both kinds by default.
    #[schemars(extend("enum" = ["active", "closed", null]))]
    status: Option<String>,
}

pub(super) async fn list_sessions(call: Call<'_>, asked: ListSessions) -> Result<Value> {
    call.caller.may_read_node()?;
    let node = Node::of(call.authorizer.node())?;
    // Older revisions of the protocol require structured content to be an object.
    Ok(
        json!({"sessions": node.registered(node.registrations.list(parsed("status", asked.status)?)).await?}),
    )
}
