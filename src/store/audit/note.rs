//! What a handler or a tool adds to its request's event.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{Event, Subject};

#[derive(Clone, Default)]
pub(crate) struct AuditDetails(Arc<Mutex<(Subject, Option<u16>)>>);

impl AuditDetails {
    pub fn work_item(&self, work_item: impl ToString) {
        self.0.lock().0.work_item = Some(work_item.to_string());
    }

    pub fn workspace(&self, workspace: impl ToString) {
        self.0.lock().0.workspace = Some(workspace.to_string());
    }

    pub fn session(&self, session: impl ToString) {
        self.0.lock().0.session = Some(session.to_string());
    }

    pub fn tool(&self, tool: &str) {
        self.0.lock().0.tool = Some(tool.into());
    }

    /// A tool's failure travels in an HTTP 200, so it says its own status.
    pub fn failed(&self, status: u16) {
        self.0.lock().1 = Some(status);
    }

    /// Completes the event of a request that was answered with `status`.
    pub fn complete(&self, event: Event, status: u16) -> Event {
        let (subject, failure) = std::mem::take(&mut *self.0.lock());
        Event {
            subject,
            status: Some(failure.unwrap_or(status).into()),
            ..event
        }
    }
}
