//! Checks what a node answers before any of it is passed on. No I/O.

use std::borrow::Cow;

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use super::upstream::failed;
use crate::{
    ingest::roots::SessionId,
    model::{
        Anchor, EncodedEntry, Entry, Hit, HitCursor, Hits, Page, PageQuery, SearchQuery, Summary,
    },
    store::access::Name,
    support::{
        error::Result,
        json::{MAX_DEPTH, decode_lossy, limit_depth, repair_surrogates},
    },
};

/// A server that is not loggia need give only the first five.
#[derive(Deserialize)]
struct SentPage<'a> {
    runtime: String,
    supported: bool,
    #[serde(borrow)]
    lines: Vec<&'a RawValue>,
    cursor: u64,
    more: bool,
    start: Option<u64>,
    total: Option<u64>,
    epoch: Option<String>,
    reset: Option<bool>,
    live: Option<bool>,
    gap: Option<bool>,
    /// Each line's, from the internal route.
    positions: Option<Vec<u64>>,
}

/// The other fields are passed on as they are, since the node may be newer than the gateway.
#[derive(Deserialize)]
struct SentEntry<'a> {
    #[serde(borrow)]
    r#type: &'a RawValue,
    #[serde(borrow)]
    content: &'a RawValue,
    session: Option<Cow<'a, str>>,
    subagent: Option<Cow<'a, str>>,
}

fn are_ids<'a>(ids: impl IntoIterator<Item = &'a str>) -> bool {
    ids.into_iter().all(|id| id.parse::<SessionId>().is_ok())
}

fn strict(body: &[u8]) -> Cow<'_, str> {
    repair_surrogates(decode_lossy(
        body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body),
    ))
}

pub(super) fn parse<T: DeserializeOwned>(body: &[u8], what: &str) -> Result<T> {
    serde_json::from_str(&strict(body))
        .map_err(|_| failed(&format!("answered with something that is not {what}")))
}

pub(super) fn page(body: &[u8], page_query: &PageQuery) -> Result<Page> {
    let page = checked_page(&strict(body), page_query)
        .ok_or_else(|| failed("answered with something that is not a page"))?;
    let lines: usize = page
        .lines
        .iter()
        .map(|line| line.json.get().len() + 1)
        .sum();
    let envelope = Page {
        lines: Vec::new(),
        runtime: page.runtime.clone(),
        epoch: page.epoch.clone(),
        ..page
    }
    .to_json()
    .len();
    if envelope + lines > page_query.max_bytes + 1 {
        return Err(failed(&format!(
            "answered with a page of more than {} bytes",
            page_query.max_bytes
        )));
    }
    Ok(page)
}

fn checked_page(text: &str, page_query: &PageQuery) -> Option<Page> {
    let sent: SentPage = serde_json::from_str(text).ok()?;
    let start = sent
        .start
        .unwrap_or(sent.cursor.saturating_sub(sent.lines.len() as u64));
    let (epoch, reset) = (
        sent.epoch.unwrap_or_else(|| "0".into()),
        sent.reset == Some(true),
    );
    // The epoch goes into an event's id.
    epoch
        .parse::<Name>()
        .ok()
        .filter(|_| sent.runtime.len() <= 64 && start <= sent.cursor)?;
    let positions = sent.positions.unwrap_or_default();
    if page_query.streaming {
        let from_where_asked =
            reset || !matches!(page_query.anchor, Anchor::Since(since) if since != start);
        let in_order = positions.is_sorted_by(|a, b| a < b)
            && positions
                .iter()
                .all(|position| (start..sent.cursor).contains(position));
        (from_where_asked && in_order && positions.len() == sent.lines.len()).then_some(())?;
    }
    let line = |(index, json): (usize, &RawValue)| {
        Some(EncodedEntry {
            position: positions.get(index).copied().unwrap_or_default(),
            json: checked_line(json)?.into(),
        })
    };
    Some(Page {
        runtime: sent.runtime,
        supported: sent.supported,
        lines: sent
            .lines
            .into_iter()
            .enumerate()
            .map(line)
            .collect::<Option<_>>()?,
        cursor: sent.cursor,
        more: sent.more,
        start,
        total: sent.total.unwrap_or(sent.cursor),
        epoch,
        reset,
        live: sent.live.unwrap_or(sent.supported),
        gap: sent.gap == Some(true),
    })
}

fn checked_line(json: &RawValue) -> Option<Box<RawValue>> {
    let entry: SentEntry = serde_json::from_str(json.get())
        .ok()
        .filter(|_| json.get().starts_with('{'))?;
    let texts = [entry.r#type, entry.content]
        .iter()
        .all(|field| field.get().starts_with('"'));
    (texts
        && are_ids(
            [entry.session.as_deref(), entry.subagent.as_deref()]
                .into_iter()
                .flatten(),
        ))
    .then_some(())?;
    // A line break between tokens is valid JSON, but would end a line of an event stream.
    match limit_depth(json.get(), MAX_DEPTH + 2) {
        Cow::Borrowed(text) if memchr::memchr2(b'\n', b'\r', text.as_bytes()).is_none() => {
            Some(json.to_owned())
        }
        text => RawValue::from_string(text.replace(['\n', '\r'], " ")).ok(),
    }
}

pub(super) fn entry(body: &[u8], id: &str, n: u64) -> Result<Entry> {
    let entry: Entry = parse(body, "an entry")?;
    are_ids(entry.subagent.as_deref())
        .then(|| Entry {
            session: id.into(),
            n,
            ..entry
        })
        .ok_or_else(|| failed("named a subagent with an ill-formed id"))
}

pub(super) fn summary(sent: Summary, workspace: &Name) -> Result<Summary> {
    if !are_ids(
        [&sent.id]
            .into_iter()
            .chain(&sent.parent)
            .chain(&sent.subagents)
            .map(String::as_str),
    ) {
        return Err(failed("named a transcript with an ill-formed id"));
    }
    Ok(Summary {
        href: Summary::href(Some(workspace.as_str()), &sent.id),
        workspace: Some(workspace.to_string()),
        ..sent
    })
}

pub(super) fn hits(sent: Hits, query: &SearchQuery, workspace: &Name) -> Result<Hits> {
    if !are_ids(sent.hits.iter().map(|hit| hit.session.as_str())) {
        return Err(failed("named a transcript with an ill-formed id"));
    }
    let own = |hit: Hit| Hit {
        href: Summary::href(Some(workspace.as_str()), &hit.session),
        workspace: Some(workspace.to_string()),
        ..hit
    };
    // Or a node could keep a client paging for ever.
    let is_later = |place: &HitCursor| Some(place) > query.after.as_ref();
    let mut hits: Vec<_> = sent
        .hits
        .into_iter()
        .take(query.limit)
        .map(own)
        .filter(|hit| is_later(&hit.cursor()))
        .collect();
    hits.sort_by_cached_key(Hit::cursor);
    let next = sent
        .next
        .and_then(|next| next.parse::<HitCursor>().ok())
        .filter(|next| are_ids([next.session.as_str()]));
    let next = next
        .map(|next| {
            HitCursor::new(
                next.time.0,
                next.n.0,
                &next.session,
                Some(workspace.as_str()),
            )
        })
        .filter(is_later);
    Ok(Hits {
        hits,
        next: next.map(|next| next.to_string()),
        indexing: sent.indexing,
        unreachable: None,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn sent(changes: Value) -> Vec<u8> {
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
            !page(&sent(json!({})), &page_query).unwrap().lines[0]
                .json
                .get()
                .contains('\n')
        );
        for lie in [
            json!({"epoch": "1\nevent: gone"}),
            json!({"lines": [["user", "hi", null, null]]}),
            json!({"lines": [{"type": "user", "content": 1}]}),
            json!({"lines": [{"type": "user", "content": "", "subagent": "../../admin"}]}),
            json!({"start": 4, "positions": [4]}),
            json!({"positions": [6]}),
            json!({"positions": []}),
        ] {
            assert!(page(&sent(lie.clone()), &page_query).is_err(), "{lie}");
        }
    }

    #[test]
    fn the_gateway_says_where_a_summary_is_from() {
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
