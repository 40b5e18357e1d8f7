//! The tools that list registrations and give a registered session's last records.

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{arguments, call::Call};
use crate::{
    node::{TailLimits, WorkRef},
    support::error::{Code, Result},
};

/// The oldest records are left out of an answer that would be larger than this.
const MAX_DOCUMENT_BYTES: usize = 4 << 20;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct SessionTranscript {
    /// A work item or its pull request, such as github:octo/shop#35.
    #[serde(rename = "ref")]
    work_item: String,
    /// How many of the last records to give: 200 by default, and 0 for all.
    tail: Option<u64>,
    /// The most that the answer may take: 4 MiB by default, and at most. Try 40000.
    max_bytes: Option<u64>,
}

pub(super) async fn session_transcript(call: Call<'_>, args: SessionTranscript) -> Result<Value> {
    call.check_may_read_node()?;
    let work_item: WorkRef = arguments::parse("ref", &args.work_item)?;
    call.audit_details.set_work_item(&work_item);
    let limits = TailLimits {
        records: args.tail.unwrap_or(TailLimits::DEFAULT_RECORDS),
        bytes: Some(arguments::max_bytes_within(
            args.max_bytes,
            MAX_DOCUMENT_BYTES,
            MAX_DOCUMENT_BYTES,
        )?),
    };
    let body = call
        .node()?
        .raw_tail(work_item, limits, call.audit_details)
        .await?;
    // With a limit on bytes, the whole document is in the first chunk.
    let document = body.first;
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

pub(super) async fn list_sessions(call: Call<'_>, args: ListSessions) -> Result<Value> {
    call.check_may_read_node()?;
    let node = call.node()?;
    let status = arguments::parse_optional("status", args.status)?;
    let sessions = node
        .with_transcript_paths(node.registrations.list(status))
        .await?;
    // Older revisions of the protocol require structured content to be an object.
    Ok(json!({"sessions": sessions}))
}
