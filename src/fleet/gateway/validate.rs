//! Checks a node's answers before any part of them is passed on. This file does no I/O.
//!
//! A node may be hostile. It must not be able to speak for another workspace, put a path where an
//! id belongs, forge events in a caller's stream, or keep a caller paging for ever.

use std::borrow::Cow;

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use super::error::UpstreamError;
use crate::{
    fleet::protocol::NodePage,
    ingest::roots::SessionId,
    model::{
        Anchor, EditCursor, EditHistory, EditsQuery, Entry, Hit, HitCursor, Hits, ListQuery,
        Listing, MadeEdit, Outline, Overview, OverviewBuilder, Page, PageQuery, SearchQuery,
        Summary, UsageReport, project_from_path,
    },
    store::access::Name,
    support::{
        error::Result,
        json::{MAX_DEPTH, decode_lossy, limit_depth, repair_surrogates},
    },
};

const MAX_RUNTIME_BYTES: usize = 64;
/// A tool's input may have the full depth, and it lies inside the entry and its `tool` object.
const MAX_ENTRY_DEPTH: usize = MAX_DEPTH + 2;

/// The fields of a page's entry that are checked. The others are passed on as they are, since the
/// node may be newer than the gateway.
#[derive(Deserialize)]
struct CheckedEntryFields<'a> {
    #[serde(borrow)]
    r#type: &'a RawValue,
    #[serde(borrow)]
    content: &'a RawValue,
    session: Option<Cow<'a, str>>,
    subagent: Option<Cow<'a, str>>,
}

pub(super) fn is_valid_id(id: &str) -> bool {
    id.parse::<SessionId>().is_ok()
}

/// Removes a byte order mark, and replaces invalid UTF-8 and lone surrogates.
fn repair_text(body: &[u8]) -> Cow<'_, str> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    repair_surrogates(decode_lossy(body))
}

/// Parses an answer. `expected` describes it in the error, for example as "a list".
pub(super) fn parse<T: DeserializeOwned>(body: &[u8], expected: &'static str) -> Result<T> {
    // The parser's message is dropped, because it may quote the answer.
    serde_json::from_str(&repair_text(body))
        .map_err(|_| UpstreamError::Malformed { expected }.into())
}

/// Parses a page, and checks that it is well formed and no larger than the caller asked for.
pub(super) fn page(body: &[u8], query: &PageQuery) -> Result<Page> {
    let page = parse_page(&repair_text(body), query)
        .ok_or(UpstreamError::Malformed { expected: "a page" })?;
    let max_bytes = query.max_bytes;
    if encoded_size(&page) > max_bytes + 1 {
        return Err(UpstreamError::PageTooLarge { max_bytes }.into());
    }
    Ok(page)
}

/// Measures a page's JSON without copying its lines. It counts a comma after every line, which is
/// one more than there are.
fn encoded_size(page: &Page) -> usize {
    let without_lines = Page {
        lines: Vec::new(),
        runtime: page.runtime.clone(),
        epoch: page.epoch.clone(),
        ..*page
    };
    let line_sizes = page.lines.iter().map(|line| line.json.get().len() + 1);
    without_lines.to_json().len() + line_sizes.sum::<usize>()
}

fn parse_page(text: &str, query: &PageQuery) -> Option<Page> {
    let sent: NodePage<&RawValue> = serde_json::from_str(text).ok()?;
    let has_positions = sent.has_a_position_for_each_line();
    let page = sent.into_page(check_line)?;
    // The epoch goes into the ids of events, so it may hold only the characters of a name.
    let is_well_formed = page.epoch.parse::<Name>().is_ok()
        && page.runtime.len() <= MAX_RUNTIME_BYTES
        && page.start <= page.cursor;
    let suits_query = !query.streaming || (has_positions && continues_stream(&page, query));
    (is_well_formed && suits_query).then_some(page)
}

/// Returns true if the page starts where the stream stopped, and its positions rise within it.
fn continues_stream(page: &Page, query: &PageQuery) -> bool {
    let starts_where_asked = match query.anchor {
        Anchor::Since(since) => page.reset || page.start == since,
        _ => true,
    };
    let positions = || page.lines.iter().map(|line| line.position);
    starts_where_asked
        && positions().is_sorted_by(|earlier, later| earlier < later)
        && positions().all(|position| (page.start..page.cursor).contains(&position))
}

/// Returns an entry's JSON on one line and with its depth limited, or `None` if it is invalid.
fn check_line(json: &RawValue) -> Option<Box<RawValue>> {
    // Serde would also read a struct from an array.
    if !json.get().starts_with('{') {
        return None;
    }
    let entry: CheckedEntryFields = serde_json::from_str(json.get()).ok()?;
    let is_string = |field: &RawValue| field.get().starts_with('"');
    let is_valid = is_string(entry.r#type)
        && is_string(entry.content)
        && entry.session.as_deref().is_none_or(is_valid_id)
        && entry.subagent.as_deref().is_none_or(is_valid_id);
    if !is_valid {
        return None;
    }
    // A line break between tokens is valid JSON, but would end a line of an event stream.
    match limit_depth(json.get(), MAX_ENTRY_DEPTH) {
        Cow::Borrowed(text) if memchr::memchr2(b'\n', b'\r', text.as_bytes()).is_none() => {
            Some(json.to_owned())
        }
        text => RawValue::from_string(text.replace(['\n', '\r'], " ")).ok(),
    }
}

/// Parses an entry, and labels it with the transcript and the number that were asked for.
pub(super) fn entry(body: &[u8], id: &str, n: u64) -> Result<Entry> {
    let entry: Entry = parse(body, "an entry")?;
    if !entry.subagent.as_deref().is_none_or(is_valid_id) {
        return Err(UpstreamError::InvalidSubagentId.into());
    }
    Ok(Entry {
        session: id.into(),
        n,
        ..entry
    })
}

/// Checks a summary's ids, and replaces its workspace and `href` with the gateway's own.
pub(super) fn summary(mut sent: Summary, workspace: &Name) -> Result<Summary> {
    let has_valid_ids = is_valid_id(&sent.id)
        && sent.parent.as_deref().is_none_or(is_valid_id)
        && sent.subagents.iter().all(|id| is_valid_id(id))
        && sent
            .conflicts
            .iter()
            .all(|conflict| is_valid_id(&conflict.session));
    if !has_valid_ids {
        return Err(UpstreamError::InvalidTranscriptId.into());
    }
    // An answer goes to the node itself, and never through a gateway.
    if let Some(request) = &mut sent.request {
        request.answerable = false;
    }
    Ok(Summary {
        href: Summary::href(Some(workspace.as_str()), &sent.id),
        workspace: Some(workspace.to_string()),
        project: project_or_default(sent.project, sent.cwd.as_deref()),
        ..sent
    })
}

/// A node of release 0.1.0 names no project.
fn project_or_default(project: Option<String>, cwd: Option<&str>) -> Option<String> {
    project.or_else(|| cwd.map(project_from_path))
}

/// Keeps the counts, and drops whatever a node says about other workspaces.
pub(super) fn overview(sent: &Overview) -> Overview {
    let mut counts = OverviewBuilder::default();
    counts.merge(sent);
    counts.finish()
}

pub(super) fn outline(sent: Outline) -> Result<Outline> {
    if !sent
        .subagents
        .iter()
        .all(|call| call.id.as_deref().is_none_or(is_valid_id))
    {
        return Err(UpstreamError::InvalidSubagentId.into());
    }
    Ok(sent)
}

/// Checks each edit, and makes the edits' number, order and cursor fit the query.
pub(super) fn edits(
    mut sent: EditHistory,
    query: &EditsQuery,
    workspace: &Name,
) -> Result<EditHistory> {
    if !sent.edits.iter().all(|edit| is_valid_id(&edit.session)) {
        return Err(UpstreamError::InvalidTranscriptId.into());
    }
    sent.edits.truncate(query.limit);
    for edit in &mut sent.edits {
        edit.href = Summary::href(Some(workspace.as_str()), &edit.session);
        edit.workspace = Some(workspace.to_string());
    }
    // Keep only what follows the caller's cursor, or a node could keep a caller paging for ever.
    let is_later = |cursor: EditCursor| query.after.as_ref().is_none_or(|after| cursor > *after);
    sent.edits.retain(|edit| is_later(edit.cursor()));
    sent.edits.sort_by_cached_key(MadeEdit::cursor);
    sent.next = sent
        .next
        .and(sent.edits.last())
        .map(|last| last.cursor().to_string());
    sent.unreachable = None;
    Ok(sent)
}

/// Checks each summary of a list, and makes the list's length, order and cursor fit the query.
pub(super) fn listing(sent: Listing, query: &ListQuery, workspace: &Name) -> Result<Listing> {
    let mut transcripts = Vec::new();
    for unchecked in sent.transcripts.into_iter().take(query.limit) {
        transcripts.push(summary(unchecked, workspace)?);
    }
    // Keep only what follows the caller's cursor, or a node could keep a caller paging for ever.
    if let Some(after) = &query.after {
        transcripts.retain(|summary| summary.cursor() > *after);
    }
    transcripts.sort_by_cached_key(Summary::cursor);
    let next = match transcripts.last() {
        Some(last) if sent.next.is_some() => Some(last.cursor().to_string()),
        _ => None,
    };
    Ok(Listing {
        transcripts,
        next,
        indexing: sent.indexing,
        unreadable: sent.unreadable,
        unreachable: None,
    })
}

/// Checks each hit, and makes the hits' number, order and cursor fit the query.
pub(super) fn hits(sent: Hits, query: &SearchQuery, workspace: &Name) -> Result<Hits> {
    if !sent.hits.iter().all(|hit| is_valid_id(&hit.session)) {
        return Err(UpstreamError::InvalidTranscriptId.into());
    }
    let mut hits = sent.hits;
    hits.truncate(query.limit);
    for hit in &mut hits {
        hit.href = Summary::href(Some(workspace.as_str()), &hit.session);
        hit.workspace = Some(workspace.to_string());
    }
    // Keep only what follows the caller's cursor, or a node could keep a caller paging for ever.
    let is_later = |cursor: &HitCursor| query.after.as_ref().is_none_or(|after| cursor > after);
    hits.retain(|hit| is_later(&hit.cursor()));
    hits.sort_by_cached_key(Hit::cursor);
    let next = sent
        .next
        .and_then(|next| hit_cursor(&next, workspace))
        .filter(is_later);
    Ok(Hits {
        hits,
        next: next.map(|next| next.to_string()),
        unreadable: sent.unreadable,
        indexing: sent.indexing,
        unreachable: None,
    })
}

/// Parses a node's search cursor, and replaces its workspace with the gateway's own.
fn hit_cursor(text: &str, workspace: &Name) -> Option<HitCursor> {
    let sent: HitCursor = text.parse().ok()?;
    if !is_valid_id(&sent.session) {
        return None;
    }
    let workspace = Some(workspace.as_str());
    Some(HitCursor::new(
        sent.time.0,
        sent.n.0,
        &sent.session,
        workspace,
    ))
}

/// Replaces the workspace of each row with the gateway's own.
pub(super) fn usage(mut report: UsageReport, workspace: &Name) -> UsageReport {
    for row in &mut report.rows {
        row.workspace = Some(workspace.to_string());
        row.project = project_or_default(row.project.take(), row.cwd.as_deref());
        row.session.take_if(|id| !is_valid_id(id));
    }
    report.unreachable = None;
    report.with_unpriced_named()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn page_body(changes: Value) -> Vec<u8> {
        let mut page = json!({"runtime": "x", "supported": true, "lines": [{"type": "user", "content": "hi"}], "cursor": 6, "more": false, "positions": [5]});
        page.as_object_mut()
            .unwrap()
            .extend(changes.as_object().unwrap().clone());
        serde_json::to_vec_pretty(&page).unwrap()
    }

    #[test]
    fn a_page_cannot_forge_events_or_paths_or_repeat_positions() {
        let page_query = PageQuery {
            streaming: true,
            ..PageQuery::at(Anchor::Since(5))
        };
        assert!(
            !page(&page_body(json!({})), &page_query).unwrap().lines[0]
                .json
                .get()
                .contains('\n')
        );
        for forgery in [
            json!({"epoch": "1\nevent: gone"}),
            json!({"lines": [["user", "hi", null, null]]}),
            json!({"lines": [{"type": "user", "content": 1}]}),
            json!({"lines": [{"type": "user", "content": "", "subagent": "../../admin"}]}),
            json!({"start": 4, "positions": [4]}),
            json!({"positions": [6]}),
            json!({"positions": []}),
        ] {
            assert!(
                page(&page_body(forgery.clone()), &page_query).is_err(),
                "{forgery}"
            );
        }
    }

    #[test]
    fn a_node_cannot_choose_a_summarys_workspace_or_href() {
        let claimed = |id| {
            let usage = json!({"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0});
            let fields = json!({"id": id, "runtime": "x", "path": "", "href": "https://elsewhere.example", "workspace": "other", "total": 0,
                "bytes": 0, "damaged": 0, "unknown": {}, "usage": usage, "subagents": [], "workItems": [], "state": "idle"});
            summary(
                serde_json::from_value(fields).unwrap(),
                &"shop".parse().unwrap(),
            )
        };
        let shown = claimed("a").unwrap();
        assert_eq!(
            (shown.href.as_str(), shown.workspace.as_deref()),
            ("/workspaces/shop/transcripts/a", Some("shop"))
        );
        assert!(claimed("../a").is_err());
    }
}
