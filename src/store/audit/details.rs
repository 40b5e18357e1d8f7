//! Lets a handler or an MCP tool add details to the audit event of its request.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{Event, Subject};

/// The details of one request. Clones share them.
#[derive(Clone, Default)]
pub(crate) struct AuditDetails(Arc<Mutex<Details>>);

#[derive(Default)]
struct Details {
    subject: Subject,
    failure_status: Option<u16>,
}

impl AuditDetails {
    pub fn set_work_item(&self, work_item: impl ToString) {
        self.0.lock().subject.work_item = Some(work_item.to_string());
    }

    pub fn set_workspace(&self, workspace: impl ToString) {
        self.0.lock().subject.workspace = Some(workspace.to_string());
    }

    pub fn set_session(&self, session: impl ToString) {
        self.0.lock().subject.session = Some(session.to_string());
    }

    pub fn set_tool(&self, tool: &str) {
        self.0.lock().subject.tool = Some(tool.into());
    }

    /// Overrides the recorded status. An MCP tool needs this, as its failure is sent in a 200.
    pub fn set_failure_status(&self, status: u16) {
        self.0.lock().failure_status = Some(status);
    }

    /// Completes the event of a request that was answered with `status`.
    pub fn complete(&self, event: Event, status: u16) -> Event {
        let Details {
            subject,
            failure_status,
        } = std::mem::take(&mut *self.0.lock());
        Event {
            subject,
            status: Some(failure_status.unwrap_or(status).into()),
            ..event
        }
    }
}
