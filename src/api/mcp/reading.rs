//! The tools that list, read and search transcripts and their edits. Each answer fits a size limit,
//! and has a cursor from which the next call can continue.

use rmcp::schemars::{self, JsonSchema};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    arguments::{self, EntryTypeNames},
    call::{Call, ReadKind},
    ids::expand_filter,
};
use crate::{
    ingest::roots::SessionId,
    model::{Anchor, EditsQuery, Filters, ListQuery, PageQuery, SearchQuery, Target},
    support::error::Result,
};

/// The bytes that are set aside for the fields of an answer other than its items.
const ENVELOPE_BYTES: usize = 600;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct ListTranscripts {
    #[schemars(extend("enum" = ["waiting", "stuck", "working", "idle", "ended", null]))]
    state: Option<String>,
    /// Only those that started in this directory or below.
    cwd: Option<String>,
    /// Only those of this project, in any of its worktrees.
    project: Option<String>,
    /// Words that must each be in the title, branch, directory, id or work items.
    q: Option<String>,
    runtime: Option<String>,
    /// List this session's subagents.
    parent: Option<String>,
    workspace: Option<String>,
    /// 20 by default.
    limit: Option<u64>,
    after: Option<String>,
    /// The most that the answer may take: 40000 by default.
    max_bytes: Option<u64>,
}

pub(super) async fn list_transcripts(call: Call<'_>, args: ListTranscripts) -> Result<Value> {
    let mut query = ListQuery {
        states: arguments::parse_optional("state", args.state)?,
        filters: Filters {
            runtime: args.runtime,
            cwd: args.cwd,
            project: args.project,
        },
        words: args.q,
        parent: args.parent,
        limit: arguments::item_limit(args.limit)?,
        after: arguments::parse_optional("after", args.after)?,
    };
    let max_bytes = arguments::max_bytes(args.max_bytes)?;
    let grant = call.authorize(args.workspace, ReadKind::Immediate).await?;
    query.parent = expand_filter(&*grant.reader, "parent", query.parent).await?;
    let mut listing = grant.reader.list(&query).await?;
    if let Some(last_kept) = truncate_to_fit(&mut listing.transcripts, max_bytes) {
        listing.next = Some(last_kept.cursor().to_string());
    }
    Ok(json!(listing))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct ReadTranscript {
    /// A session's id, or its start if that is unique.
    id: String,
    workspace: Option<String>,
    /// The oldest entries from this position on.
    since: Option<u64>,
    /// The newest entries below this position.
    before: Option<u64>,
    limit: Option<std::num::NonZero<u64>>,
    /// From user, agent, thinking, tool_call, tool_result and system.
    types: Option<EntryTypeNames>,
    /// The `epoch` that `since` is from. If the file was rewritten since, the page says `reset`.
    epoch: Option<String>,
    /// The most that the answer may take: 40000 by default. A longer entry is shortened.
    max_bytes: Option<u64>,
}

pub(super) async fn read_transcript(call: Call<'_>, args: ReadTranscript) -> Result<Value> {
    let page_query = PageQuery {
        limit: args.limit.map(Into::into),
        max_bytes: arguments::max_bytes(args.max_bytes)?,
        types: arguments::entry_types(args.types)?,
        epoch: args.epoch,
        ..PageQuery::at(Anchor::from_parameters(args.since, args.before)?)
    };
    let (grant, id) = call
        .authorize_transcript(&args.id, args.workspace, ReadKind::Immediate)
        .await?;
    let target = Target::Session(id);
    let page = grant.reader.page(&target, &page_query).await?;
    Ok(json!(page))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct SearchTranscripts {
    /// Words, in any case. Quotes make a phrase, and nothing else is syntax.
    q: String,
    /// With `prefix` a word need only start a word. With `regex`, `q` is one regular expression.
    #[schemars(extend("enum" = ["words", "prefix", "regex", null]))]
    r#match: Option<String>,
    /// Only sessions of this project, in any of its worktrees.
    project: Option<String>,
    runtime: Option<String>,
    /// Only sessions that started in this directory or below.
    cwd: Option<String>,
    session: Option<String>,
    workspace: Option<String>,
    /// From user, agent, thinking, tool_call, tool_result and system.
    types: Option<EntryTypeNames>,
    /// 20 by default.
    limit: Option<u64>,
    after: Option<String>,
    /// The most that the answer may take: 40000 by default.
    max_bytes: Option<u64>,
}

pub(super) async fn search_transcripts(call: Call<'_>, args: SearchTranscripts) -> Result<Value> {
    let session: Option<SessionId> = arguments::parse_optional("session", args.session)?;
    if let Some(session) = &session {
        call.audit_details.set_session(session);
    }
    let mode = arguments::parse_optional("match", args.r#match)?;
    let everything = SearchQuery::new(args.q, mode.unwrap_or_default())?;
    let mut query = SearchQuery {
        filters: Filters {
            runtime: args.runtime,
            cwd: args.cwd,
            project: args.project,
        },
        session: session.map(|session| session.to_string()),
        types: arguments::entry_types(args.types)?,
        limit: arguments::item_limit(args.limit)?,
        after: arguments::parse_optional("after", args.after)?,
        ..everything
    };
    let max_bytes = arguments::max_bytes(args.max_bytes)?;
    let grant = call.authorize(args.workspace, ReadKind::Immediate).await?;
    query.session = expand_filter(&*grant.reader, "session", query.session).await?;
    if let Some(session) = &query.session {
        call.audit_details.set_session(session);
    }
    let mut found = grant.reader.search(&query).await?;
    if let Some(last_kept) = truncate_to_fit(&mut found.hits, max_bytes) {
        found.next = Some(last_kept.cursor().to_string());
    }
    Ok(json!(found))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct FileHistory {
    /// The absolute path of a file or a folder. It is required unless `session` is given.
    path: Option<String>,
    /// Only the edits of this session and its subagents.
    session: Option<String>,
    workspace: Option<String>,
    /// 20 by default.
    limit: Option<u64>,
    after: Option<String>,
    /// The most that the answer may take: 40000 by default. A longer patch is shortened.
    max_bytes: Option<u64>,
}

pub(super) async fn file_history(call: Call<'_>, args: FileHistory) -> Result<Value> {
    let mut query = EditsQuery {
        path: args.path.filter(|path| !path.is_empty()),
        session: args.session.filter(|session| !session.is_empty()),
        limit: arguments::item_limit(args.limit)?,
        after: arguments::parse_optional("after", args.after)?,
    };
    query.check()?;
    let max_bytes = arguments::max_bytes(args.max_bytes)?;
    let grant = call.authorize(args.workspace, ReadKind::Immediate).await?;
    query.session = expand_filter(&*grant.reader, "session", query.session).await?;
    let mut history = grant.reader.edits(&query).await?;
    if let Some(last_kept) = truncate_to_fit(&mut history.edits, max_bytes) {
        history.next = Some(last_kept.cursor().to_string());
    }
    // One edit is always kept, so its patch may have to give way.
    while json!(history).to_string().len() > max_bytes
        && let Some(edit) = history
            .edits
            .last_mut()
            .filter(|edit| !edit.patch.is_empty())
    {
        edit.cut_patch((edit.patch.len() * 3 / 4).min(max_bytes));
    }
    Ok(json!(history))
}

/// Keeps the first items that fit in `max_bytes` as JSON, and always at least one. If it removed
/// any, it returns the last item kept, from which the caller can continue.
fn truncate_to_fit<T: Serialize>(items: &mut Vec<T>, max_bytes: usize) -> Option<&T> {
    if items.len() <= 1 {
        return None;
    }
    let mut used_bytes = ENVELOPE_BYTES;
    let first_over_limit = items.iter().position(|item| {
        used_bytes += json!(item).to_string().len() + ",".len();
        used_bytes > max_bytes
    })?;
    items.truncate(first_over_limit.max(1));
    items.last()
}
