//! The two kinds of event stream: the entries of a transcript or feed, and changes to summaries.

use std::{fmt::Write, sync::Arc, time::Duration};

use axum::{
    body::Bytes,
    http::{HeaderMap, HeaderValue},
    response::Response,
};
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use serde_json::json;
use tokio::time::sleep;
use utoipa::IntoParams;

use super::{
    pages::{MIN_PAGE_BYTES, PageParams},
    sse,
};
use crate::{
    api::http::extract::{ReadAccess, query},
    fleet::protocol::ChangeEvent,
    model::{
        Anchor, Change, EntryTypes, ListQuery, MAX_PAGE_BYTES, Page, PageQuery, Reader, Target,
    },
    support::{
        error::{Code, Result},
        memory_budget::{Account, Reservation, retry_while_busy},
    },
};

const MAX_ENTRIES_PER_WRITE: u64 = 256;
/// A file that is being moved or replaced may be absent for a moment, so a transcript is reported
/// as gone only if it is still missing after this long.
const GONE_AFTER: Duration = Duration::from_millis(500);

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, rename_all = "camelCase")]
#[into_params(parameter_in = Query)]
pub(super) struct StreamParams {
    /// The position to start from, which is the end by default. `Last-Event-ID` overrides it.
    #[serde(deserialize_with = "query::at_least::<0, _>")]
    since: Option<u64>,
    /// The epoch that `since` belongs to.
    epoch: Option<String>,
    /// Gives only entries of these types.
    #[serde(deserialize_with = "query::parsed")]
    #[param(inline)]
    types: Option<EntryTypes>,

    // A stream also checks a page's other parameters, without documenting them. Of these, only
    // `maxBytes` has an effect: it shortens long entries.
    #[serde(deserialize_with = "query::at_least::<MIN_PAGE_BYTES, _>")]
    #[param(ignore)]
    max_bytes: Option<u64>,
    #[serde(deserialize_with = "query::at_least::<0, _>")]
    #[param(ignore)]
    before: Option<u64>,
    #[serde(deserialize_with = "query::at_least::<1, _>")]
    #[param(ignore)]
    limit: Option<u64>,
    #[serde(deserialize_with = "query::seconds")]
    #[param(ignore)]
    wait: Option<Duration>,
}

impl StreamParams {
    /// Returns the query for the stream's first page.
    fn into_query(self, headers: &HeaderMap) -> Result<PageQuery> {
        let page_params = PageParams {
            since: self.since,
            before: self.before,
            limit: self.limit,
            wait: self.wait,
            types: self.types,
            epoch: self.epoch,
            max_bytes: self.max_bytes,
        };
        let mut page_query = PageQuery {
            limit: Some(MAX_ENTRIES_PER_WRITE),
            wait: Duration::ZERO,
            streaming: true,
            ..page_params.into_query()?
        };
        if let Some(id) = headers.get("last-event-id").filter(|id| !id.is_empty()) {
            let (epoch, cursor) = parse_event_id(id).ok_or_else(|| {
                Code::BadRequest
                    .with("Give an event's id, `<epoch>:<cursor>`.")
                    .for_field("Last-Event-ID")
            })?;
            page_query.epoch = Some(epoch.into());
            page_query.anchor = Anchor::Since(cursor);
        } else if self.since.is_none() {
            page_query.anchor = Anchor::End;
        }
        Ok(page_query)
    }
}

/// Splits an event's id into its epoch and its cursor.
fn parse_event_id(id: &HeaderValue) -> Option<(&str, u64)> {
    let (epoch, cursor) = id.to_str().ok()?.rsplit_once(':')?;
    Some((epoch, cursor.parse().ok()?))
}

/// Streams the entries of `target`. The first page is read before the headers are sent, which fixes
/// the starting point and lets a failure be an ordinary error response.
pub(super) async fn entries(
    access: ReadAccess,
    mut target: Target,
    params: StreamParams,
    headers: &HeaderMap,
) -> Result<Response> {
    let page_query = params.into_query(headers)?;
    let permit = access.acquire_stream_permit()?;
    let reader = access.reader().clone();
    if target == Target::Latest {
        target = resolve_latest(&*reader).await?;
    }
    let mut follower = Follower {
        reader,
        target,
        page_query,
        memory_account: access.memory_account().clone(),
    };
    let (first_page, reservation) = follower.read_within_budget().await?;
    // An id with no data lets a client keep its place if it reconnects before any entry arrives.
    let mut first_events = if first_page.reset {
        String::new()
    } else {
        format!("id: {}:{}\n\n", first_page.epoch, first_page.start)
    };
    first_events += &page_events(&first_page);
    let first_events = reservation.attach_to(first_events);
    follower.advance_past(first_page);
    let later_events = stream::unfold(Some(follower), |follower| async {
        follower?.next_events().await
    });
    Ok(sse::response(&access, permit, first_events, later_events))
}

/// Finds the transcript that is the latest now. A stream stays with it even if a newer one starts,
/// because the stream's positions belong to one transcript.
async fn resolve_latest(reader: &dyn Reader) -> Result<Target> {
    // Unlike a list, a page waits until the node has finished its first pass over the files.
    let empty_page = PageQuery {
        streaming: true,
        ..PageQuery::at(Anchor::End)
    };
    reader.page(&Target::Latest, &empty_page).await?;
    let newest_only = ListQuery {
        limit: 1,
        ..ListQuery::default()
    };
    match reader.list(&newest_only).await?.transcripts.pop() {
        Some(summary) => Ok(Target::Transcript(summary.id)),
        None => Err(Code::NotFound
            .with("There is no transcript yet; follow the feed, which waits for one.")),
    }
}

/// A stream's position. It reads the next page only when the client has taken the last one, so a
/// slow client needs no queue.
struct Follower {
    reader: Arc<dyn Reader>,
    target: Target,
    /// The query for the next page.
    page_query: PageQuery,
    memory_account: Account,
}

impl Follower {
    /// Waits for the next events. Returns them with the follower, or without it if they are the
    /// last. Returns `None` if the stream ends with nothing more to send.
    async fn next_events(mut self) -> Option<(Bytes, Option<Self>)> {
        match self.read_page().await {
            // A workspace whose runtime loggia cannot read answers at once with an empty page, so
            // without a pause this would be a busy loop.
            Ok((page, _)) if !page.supported => {
                sleep(sse::KEEP_ALIVE_INTERVAL).await;
                Some((Bytes::new(), Some(self)))
            }
            Ok((page, reservation)) => {
                let events = reservation.attach_to(page_events(&page));
                self.advance_past(page);
                Some((events, Some(self)))
            }
            Err(error) if error.code == Code::NotFound => Some((self.gone_event().into(), None)),
            // The client reconnects, and resumes from the last event's id.
            Err(error) => {
                tracing::debug!("the stream ends because a page could not be read: {error}");
                None
            }
        }
    }

    /// Reads the next page. If the transcript is missing, it tries once more after `GONE_AFTER`.
    async fn read_page(&mut self) -> Result<(Page, Reservation)> {
        match retry_while_busy(|| self.read_within_budget()).await {
            Err(error) if error.code == Code::NotFound => {}
            outcome => return outcome,
        }
        sleep(GONE_AFTER).await;
        // The second attempt checks the file itself, and does not wait for an entry.
        self.page_query.following = false;
        self.page_query.wait = Duration::ZERO;
        self.read_within_budget().await
    }

    /// Reads a page, and reserves the memory for its events. If there is none, the page is dropped
    /// and read again when there is.
    async fn read_within_budget(&self) -> Result<(Page, Reservation)> {
        let page = self.reader.page(&self.target, &self.page_query).await?;
        if let Some(reservation) = self.memory_account.try_reserve(page.max_json_bytes()) {
            return Ok((page, reservation));
        }
        drop(page);
        let mut reservation = self.memory_account.reserve(MAX_PAGE_BYTES).await?;
        let without_wait = PageQuery {
            wait: Duration::ZERO,
            ..self.page_query.clone()
        };
        let page = self.reader.page(&self.target, &without_wait).await?;
        reservation.shrink_to(page.max_json_bytes());
        Ok((page, reservation))
    }

    fn advance_past(&mut self, page: Page) {
        self.page_query.anchor = Anchor::Since(page.cursor);
        self.page_query.epoch = Some(page.epoch);
        self.page_query.wait = PageQuery::MAX_WAIT;
        self.page_query.following = true;
    }

    fn gone_event(&self) -> String {
        let data = match &self.target {
            Target::Transcript(id) | Target::Session(id) => json!({"id": id}),
            _ => json!({}),
        };
        format!("event: gone\ndata: {data}\n\n")
    }
}

/// Formats a page as events. Each id is `<epoch>:<cursor>`, from which a client can resume.
fn page_events(page: &Page) -> String {
    let epoch = &page.epoch;
    // Writing to a `String` cannot fail, so the results of `write!` are ignored.
    let mut text = String::new();
    if page.reset {
        let data = json!({"epoch": epoch});
        let _ = write!(text, "id: {epoch}:0\nevent: reset\ndata: {data}\n\n");
    }
    if page.gap {
        let data = json!({"start": page.start, "cursor": page.cursor});
        let _ = write!(text, "event: gap\ndata: {data}\n\n");
    }
    let mut cursor = page.start;
    for line in &page.lines {
        cursor = line.position + 1;
        let data = &line.json;
        let _ = write!(text, "id: {epoch}:{cursor}\nevent: line\ndata: {data}\n\n");
    }
    // If the page ends with entries that were filtered out or are gone, an id moves the client on.
    if page.cursor > cursor {
        let _ = write!(text, "id: {epoch}:{}\n\n", page.cursor);
    }
    text
}

/// Streams the changes to the summaries that the caller may read.
pub(super) async fn changes(access: ReadAccess) -> Result<Response> {
    let permit = access.acquire_stream_permit()?;
    let events = access.reader().changes().await?.map(change_event);
    Ok(sse::response(&access, permit, Bytes::new(), events))
}

fn change_event(change: Change) -> Bytes {
    let (name, data) = match change {
        Change::Summary(summary) => (ChangeEvent::Summary, json!(summary)),
        Change::Gone(gone) => (ChangeEvent::Gone, json!(gone)),
        Change::Unreachable(workspace) => {
            (ChangeEvent::Unreachable, json!({"workspace": workspace}))
        }
        Change::Refresh(workspace) => (ChangeEvent::Refresh, json!({"workspace": workspace})),
    };
    format!("event: {name}\ndata: {data}\n\n").into()
}
