//! Server-Sent Events. A follower is a cursor that pulls pages, so it has no queue of its own.

use std::{convert::Infallible, fmt::Write, sync::Arc, time::Duration};

use axum::{
    body::Body,
    http::{HeaderMap, header},
    response::{IntoResponse, Response},
};
use futures_util::{FutureExt, Stream, StreamExt, stream};
use serde_json::json;
use tokio::time::{Instant, interval_at, sleep};
use utoipa::IntoParams;

use super::{authorise::Reading, extract::Query, pages, stream_permits::StreamPermit};
use crate::{
    model::{Anchor, Change, EntryTypes, ListQuery, Page, PageQuery, Reader, Target},
    support::error::{Code, Result},
};

const COMMENT_EVERY: Duration = Duration::from_secs(15);
const ENTRIES_PER_WRITE: u64 = 256;
/// A file that is being moved or replaced may be absent for a moment.
const GONE_AFTER: Duration = Duration::from_millis(500);

#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
#[expect(dead_code, reason = "it only describes what `entries` reads")]
pub(super) struct StreamParams {
    /// Where to start: the end by default. `Last-Event-ID` takes its place.
    since: Option<u64>,
    /// The epoch that `since` belongs to.
    epoch: Option<String>,
    #[param(inline)]
    types: Option<EntryTypes>,
}

pub(super) async fn entries(
    reading: Reading,
    mut target: Target,
    query: &Query,
    headers: &HeaderMap,
) -> Result<Response> {
    let mut page_query = PageQuery {
        limit: Some(ENTRIES_PER_WRITE),
        wait: Duration::ZERO,
        streaming: true,
        ..pages::page_query(query)?
    };
    if let Some(id) = headers.get("last-event-id").filter(|id| !id.is_empty()) {
        let place = id
            .to_str()
            .ok()
            .and_then(|id| id.rsplit_once(':'))
            .and_then(|(epoch, cursor)| Some((epoch, cursor.parse().ok()?)));
        let (epoch, cursor) = place.ok_or_else(|| {
            Code::BadRequest
                .with("Give an event's id, `<epoch>:<cursor>`.")
                .for_field("Last-Event-ID")
        })?;
        (page_query.epoch, page_query.anchor) = (Some(epoch.into()), Anchor::Since(cursor));
    } else if !matches!(page_query.anchor, Anchor::Since(_)) {
        page_query.anchor = Anchor::End;
    }
    let (permit, reader) = (reading.acquire_stream_permit()?, reading.reader.clone());
    if target == Target::Latest {
        target = latest(&*reader).await?;
    }
    let first = reader.page(&target, &page_query).await?;
    // An id with no data, so that a client that reconnects before any entry keeps its place.
    let opening = if first.reset {
        String::new()
    } else {
        format!("id: {}:{}\n\n", first.epoch, first.start)
    };
    let mut follower = Follower {
        reader,
        target,
        page_query,
    };
    let first = opening + &follower.events(first);
    let rest = stream::unfold(Some(follower), |follower| async { follower?.next().await });
    Ok(respond(&reading, permit, first, rest))
}

/// A stream stays with one transcript, since its positions are that transcript's.
async fn latest(reader: &dyn Reader) -> Result<Target> {
    // Unlike a list, this waits for the first pass.
    reader
        .page(
            &Target::Latest,
            &PageQuery {
                streaming: true,
                ..PageQuery::at(Anchor::End)
            },
        )
        .await?;
    let latest = reader
        .list(&ListQuery {
            limit: 1,
            ..ListQuery::default()
        })
        .await?
        .transcripts
        .pop();
    latest
        .map(|summary| Target::Transcript(summary.id))
        .ok_or_else(|| {
            Code::NotFound.with("There is no transcript yet; follow the feed, which waits for one.")
        })
}

struct Follower {
    reader: Arc<dyn Reader>,
    target: Target,
    page_query: PageQuery,
}

impl Follower {
    /// Any error but a deletion just ends the stream, and the client resumes it.
    async fn next(mut self) -> Option<(String, Option<Self>)> {
        for is_retry in [false, true] {
            match self.reader.page(&self.target, &self.page_query).await {
                // A workspace that loggia cannot read answers at once, and would be asked without end.
                Ok(page) if !page.supported => {
                    return sleep(COMMENT_EVERY)
                        .map(|()| Some((String::new(), Some(self))))
                        .await;
                }
                Ok(page) => return Some((self.events(page), Some(self))),
                Err(error) if error.code != Code::NotFound => return None,
                Err(_) if is_retry => {}
                Err(_) => sleep(GONE_AFTER).await,
            }
            (self.page_query.following, self.page_query.wait) = (false, Duration::ZERO);
        }
        let id = if let Target::Transcript(id) | Target::Session(id) = &self.target {
            json!({"id": id})
        } else {
            json!({})
        };
        Some((format!("event: gone\ndata: {id}\n\n"), None))
    }

    fn events(&mut self, page: Page) -> String {
        let (epoch, mut text) = (&page.epoch, String::new());
        if page.reset {
            let _ = write!(
                text,
                "id: {epoch}:0\nevent: reset\ndata: {}\n\n",
                json!({"epoch": epoch})
            );
        }
        if page.gap {
            let _ = write!(
                text,
                "event: gap\ndata: {}\n\n",
                json!({"start": page.start, "cursor": page.cursor})
            );
        }
        for line in &page.lines {
            let _ = write!(
                text,
                "id: {epoch}:{}\nevent: line\ndata: {}\n\n",
                line.position + 1,
                line.json
            );
        }
        if page.cursor
            > page
                .lines
                .last()
                .map_or(page.start, |line| line.position + 1)
        {
            let _ = write!(text, "id: {epoch}:{}\n\n", page.cursor);
        }
        self.page_query = PageQuery {
            anchor: Anchor::Since(page.cursor),
            epoch: Some(page.epoch),
            wait: PageQuery::MAX_WAIT,
            following: true,
            ..self.page_query
        };
        text
    }
}

pub(super) async fn changes(reading: Reading) -> Result<Response> {
    let permit = reading.acquire_stream_permit()?;
    let events = reading.reader.changes().await?.map(|change| match change {
        Change::Summary(summary) => format!("event: summary\ndata: {}\n\n", json!(summary)),
        Change::Gone(gone) => format!("event: gone\ndata: {}\n\n", json!(gone)),
        Change::Unreachable(workspace) => {
            format!(
                "event: unreachable\ndata: {}\n\n",
                json!({"workspace": workspace})
            )
        }
        Change::Refresh(workspace) => {
            format!(
                "event: refresh\ndata: {}\n\n",
                json!({"workspace": workspace})
            )
        }
    });
    Ok(respond(&reading, permit, String::new(), events))
}

fn respond(
    reading: &Reading,
    permit: StreamPermit,
    first: String,
    rest: impl Stream<Item = String> + Send + 'static,
) -> Response {
    let comments = interval_at(Instant::now() + COMMENT_EVERY, COMMENT_EVERY);
    let rest = stream::unfold(
        (Box::pin(rest), comments, permit),
        |(mut rest, mut comments, permit)| async {
            let text = tokio::select! {
                text = rest.next() => text?,
                _ = comments.tick() => ": still here\n\n".into(),
            };
            Some((text, (rest, comments, permit)))
        },
    );
    let events = stream::iter([format!(": open\n\n{first}")])
        .chain(rest)
        .take_until(reading.ended());
    // The second header stops nginx from holding events back.
    let headers = [
        (header::CONTENT_TYPE.as_str(), "text/event-stream"),
        ("x-accel-buffering", "no"),
    ];
    (headers, Body::from_stream(events.map(Ok::<_, Infallible>))).into_response()
}
