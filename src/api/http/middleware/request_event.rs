//! The audit event of one request, from the request's arrival until the event is committed.

use axum::{extract::Request, http::StatusCode};
use futures_util::future::Either;

use super::paths;
use crate::{
    store::{
        access::Secret,
        audit::{Actor, Audit, AuditDetails, Event, REQUEST, Subject},
    },
    support::error::Result,
};

/// The caller chooses the method and the path, so only this much of each is stored.
const MAX_AUDITED_BYTES: usize = 512;
/// The status that is recorded when the caller hangs up before the answer, as in nginx's logs.
const CLIENT_CLOSED_REQUEST: u16 = 499;

/// Whether a request came from a known caller, and from an origin that may call the service.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Authentication {
    Authenticated,
    Unauthenticated,
}

/// The event of a request that is being answered. If the request is dropped unanswered, the event
/// is still recorded.
pub(super) struct RequestEvent<'a> {
    audit: &'a Audit,
    /// This is `None` for a path that is not audited, and once the event has been recorded.
    event: Option<Event>,
    caller: Authentication,
    /// The handler notes here which transcript, workspace, work item or tool the request is about.
    pub details: AuditDetails,
}

impl<'a> RequestEvent<'a> {
    pub fn begin(
        audit: &'a Audit,
        request: &Request,
        actor: Actor,
        caller: Authentication,
    ) -> Self {
        let path = request.uri().path();
        let is_routine = paths::is_token_check(path) && caller == Authentication::Authenticated;
        let event = (!paths::is_for_monitoring(path) && !is_routine).then(|| Event {
            method: Some(truncated(request.method().as_str())),
            path: Some(truncated(&Secret::scrub(path))),
            ..Event::new(REQUEST, actor, Subject::default())
        });
        Self {
            audit,
            event,
            caller,
            details: AuditDetails::default(),
        }
    }

    /// Records the event with the response's status. If this fails, the response must not be sent.
    pub async fn commit(&mut self, status: StatusCode) -> Result<()> {
        let Some(committed) = self.queue(status.as_u16()) else {
            return Ok(());
        };
        // The token could not be checked because the database is down. Waiting for the event would
        // only delay the same failure.
        if self.caller == Authentication::Unauthenticated
            && status == StatusCode::SERVICE_UNAVAILABLE
        {
            return Ok(());
        }
        committed.await
    }

    /// Queues the event, unless there is none, and returns a future for its commit.
    fn queue(&mut self, status: u16) -> Option<impl Future<Output = Result<()>> + use<>> {
        let event = self.take_completed(status)?;
        let is_unauthenticated =
            self.caller == Authentication::Unauthenticated || status == StatusCode::UNAUTHORIZED;
        Some(if is_unauthenticated {
            Either::Left(self.audit.record_unauthenticated(event))
        } else {
            Either::Right(self.audit.record(event))
        })
    }

    fn take_completed(&mut self, status: u16) -> Option<Event> {
        let mut event = self.details.complete(self.event.take()?, status);
        // The caller chose these two values, and may have pasted a token into either.
        if let Some(session) = &mut event.subject.session {
            *session = Secret::scrub(session);
        }
        if let Some(work_item) = &mut event.subject.work_item {
            *work_item = Secret::scrub(work_item);
        }
        Some(event)
    }
}

impl Drop for RequestEvent<'_> {
    fn drop(&mut self) {
        // No response is waiting for the commit.
        drop(self.queue(CLIENT_CLOSED_REQUEST));
    }
}

fn truncated(text: &str) -> String {
    text[..text.floor_char_boundary(MAX_AUDITED_BYTES)].to_owned()
}
