//! Sends a stream of Server-Sent Events, with the comments that keep its connection open.

use std::{convert::Infallible, time::Duration};

use axum::{
    body::{Body, Bytes},
    http::header,
    response::{IntoResponse, Response},
};
use futures_util::{Stream, StreamExt, stream};
use tokio::time::{Instant, interval_at};

use crate::api::http::{extract::ReadAccess, stream_permits::StreamPermit};

/// A comment is sent this often, so that proxies and clients do not take a quiet stream for dead.
pub(super) const KEEP_ALIVE_INTERVAL: Duration = Duration::from_secs(15);

/// Sends `first_events` at once and then `later_events`, both of which are already formatted. The
/// response ends when the events do, or when the caller loses access. It holds `permit` until then.
pub(super) fn response(
    access: &ReadAccess,
    permit: StreamPermit,
    first_events: Bytes,
    later_events: impl Stream<Item = Bytes> + Send + 'static,
) -> Response {
    let keep_alive = interval_at(Instant::now() + KEEP_ALIVE_INTERVAL, KEEP_ALIVE_INTERVAL);
    let events_and_comments = stream::unfold(
        (Box::pin(later_events), keep_alive, permit),
        |(mut events, mut keep_alive, permit)| async {
            let text = tokio::select! {
                text = events.next() => text?,
                _ = keep_alive.tick() => ": still here\n\n".into(),
            };
            Some((text, (events, keep_alive, permit)))
        },
    );
    let body = stream::iter([": open\n\n".into(), first_events])
        .chain(events_and_comments)
        .take_until(access.ended())
        .map(Ok::<_, Infallible>);
    let headers = [
        (header::CONTENT_TYPE.as_str(), "text/event-stream"),
        // This header stops nginx from holding events back.
        ("x-accel-buffering", "no"),
    ];
    (headers, Body::from_stream(body)).into_response()
}
