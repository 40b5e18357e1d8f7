//! An audit event, which records who did what to which subject.

use serde::Serialize;
use utoipa::ToSchema;

use crate::support::time::Time;

/// The name of the event that is recorded for each request.
pub(crate) const REQUEST: &str = "api.request";

#[derive(Clone, Debug, Default, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Event {
    pub id: i64,
    pub ts: Time,
    /// The kind of event: `api.request`, or a change such as `session.registered`.
    pub event: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<String>,
    /// The path of the request, without its query string.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<i64>,
    #[serde(flatten)]
    pub actor: Actor,
    #[serde(flatten)]
    pub subject: Subject,
    /// The number of refused requests that this event stands for, when there were too many to
    /// record one by one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<i64>,
}

impl Event {
    pub fn new(event: &str, actor: Actor, subject: Subject) -> Self {
        Self {
            ts: Time::now(),
            event: event.into(),
            actor,
            subject,
            ..Self::default()
        }
    }
}

/// Who acted.
#[derive(Clone, Debug, Default, Serialize, ToSchema)]
pub(crate) struct Actor {
    #[serde(skip)]
    pub org: String,
    /// A token's id, `local` for a caller on this machine with no token, `cli` for the command
    /// line, `sign-on` for single sign-on, `alerts` for the sender of alerts, or `anonymous` for a
    /// caller who was not authenticated. At a joined node, it may also be `workspace` or `gateway`.
    #[serde(rename = "actor")]
    pub id: String,
    /// The name of the token, if it has one.
    #[serde(rename = "actorName", skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<String>,
}

impl Actor {
    pub const LOCAL: &str = "local";
    pub const COMMAND_LINE: &str = "cli";
    pub const ANONYMOUS: &str = "anonymous";
    pub const DEFAULT_ORG: &str = "default";

    /// Returns an actor of the default org, with no address.
    pub fn named(id: &str) -> Self {
        Self {
            org: Self::DEFAULT_ORG.into(),
            id: id.into(),
            name: None,
            address: None,
        }
    }
}

/// What was acted on.
#[derive(Clone, Debug, Default, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Subject {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub work_item: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace: Option<String>,
    /// The transcript that was asked for or given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// The transcripts whose entries were given, where one answer held several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sessions: Option<Vec<String>>,
    /// The MCP tool that was called, the tool that a request was for, or the way an alert was sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// The id of the token that was made or revoked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token_id: Option<String>,
    /// The answer that a request was given: `allow` or `deny`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decision: Option<String>,
}

impl Subject {
    /// Returns `sessions` in the form in which it is stored and hashed.
    pub(super) fn sessions_json(&self) -> Option<String> {
        Some(serde_json::json!(self.sessions.as_ref()?).to_string())
    }
}
