//! What an event holds.

use serde::Serialize;
use utoipa::ToSchema;

use crate::support::time::Time;

pub(crate) const REQUEST: &str = "api.request";

#[derive(Clone, Debug, Default, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Event {
    pub id: i64,
    pub ts: Time,
    /// `api.request`, or a change such as `session.registered`.
    pub event: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<String>,
    /// With no query.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<i64>,
    #[serde(flatten)]
    pub actor: Actor,
    #[serde(flatten)]
    pub subject: Subject,
    /// How many refusals this event stands for, during a flood.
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
    /// A token's id, `local`, `cli` for the command line, or `anonymous` for a caller who was refused as unknown.
    #[serde(rename = "actor")]
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<String>,
}

impl Actor {
    pub const LOCAL: &str = "local";
    pub const COMMAND_LINE: &str = "cli";
    pub const ANONYMOUS: &str = "anonymous";
    pub const DEFAULT_ORG: &str = "default";

    /// An actor with no token.
    pub fn named(name: &str) -> Self {
        Self {
            org: Self::DEFAULT_ORG.into(),
            name: name.into(),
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// The MCP tool that was called.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// The id of the token that was made or revoked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token_id: Option<String>,
}
