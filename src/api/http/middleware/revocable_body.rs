//! Cuts off an answer that is still being sent when its caller's token is revoked or expires.

use std::{
    pin::Pin,
    task::{Context, Poll, ready},
};

use axum::{
    body::{Body, Bytes},
    http::header,
    response::Response,
};
use http_body::{Body as _, Frame, SizeHint};
use tokio_util::sync::CancellationToken;

/// The lease is checked before each piece of at most this size is handed to the connection.
const PIECE_BYTES: usize = 256 << 10;

/// Makes the response's body fail once `lease` is cancelled, which closes the connection.
pub(super) fn end_with_lease(response: Response, lease: CancellationToken) -> Response {
    let is_one_piece = response
        .body()
        .size_hint()
        .exact()
        .is_some_and(|bytes| bytes <= PIECE_BYTES as u64);
    // An event stream ends by itself, between two events.
    if is_one_piece || is_event_stream(&response) {
        return response;
    }
    response.map(|body| {
        Body::new(RevocableBody {
            body,
            unsent: Bytes::new(),
            lease,
        })
    })
}

pub(super) fn is_event_stream(response: &Response) -> bool {
    let media_type = response.headers().get(header::CONTENT_TYPE);
    media_type.is_some_and(|media_type| media_type == "text/event-stream")
}

struct RevocableBody {
    body: Body,
    /// What is left of the last frame of `body`.
    unsent: Bytes,
    lease: CancellationToken,
}

impl http_body::Body for RevocableBody {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        while self.unsent.is_empty() {
            // An empty `Bytes` may still hold its buffer, and the next frame may wait for that.
            self.unsent = Bytes::new();
            match ready!(Pin::new(&mut self.body).poll_frame(context)) {
                Some(Ok(frame)) => self.unsent = frame.into_data().unwrap_or_default(),
                other => return Poll::Ready(other),
            }
        }
        if self.lease.is_cancelled() {
            return Poll::Ready(Some(Err(axum::Error::new("the caller's access has ended"))));
        }
        let piece_bytes = self.unsent.len().min(PIECE_BYTES);
        Poll::Ready(Some(Ok(Frame::data(self.unsent.split_to(piece_bytes)))))
    }

    fn size_hint(&self) -> SizeHint {
        match self.body.size_hint().exact() {
            Some(bytes) => SizeHint::with_exact(bytes + self.unsent.len() as u64),
            None => SizeHint::default(),
        }
    }
}
