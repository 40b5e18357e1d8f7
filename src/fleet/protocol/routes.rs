//! The paths that nodes and gateways request from each other, and the header that gateways add.

use crate::{model::Target, store::access::Name};

/// The `Via` header of a gateway's requests. A gateway does not pass on a request that has it, so
/// two gateways cannot form a loop.
pub(crate) const VIA: &str = "1.1 loggia";

/// The prefix of the routes that are only for loggia's own nodes and gateways.
pub(crate) const INTERNAL_PREFIX: &str = "/internal/v1";

// A gateway serves these three routes.
pub(crate) const REGISTER: &str = "/registry/register";
pub(crate) const PUSH: &str = "/internal/v1/push/{workspace}";
/// A joined node asks here, every few seconds, whether its token is still valid.
pub(crate) const TOKEN_CHECK: &str = "/internal/v1/token";

/// The workspace's feed. It is the only route of a workspace's server that is not loggia.
pub(crate) const FEED: &str = "/transcript";

/// The route that answers with a `NodePage`, relative to [`INTERNAL_PREFIX`].
pub(crate) const PAGE: &str = "/page";

/// Returns the path to which a workspace's node pushes.
pub(crate) fn push_path(workspace: &Name) -> String {
    PUSH.replace("{workspace}", workspace.as_str())
}

/// A route that a gateway reads from a workspace's node.
#[derive(Clone, Copy)]
pub(crate) enum NodeRoute<'a> {
    Feed,
    Page,
    List,
    Overview,
    Outline { id: &'a str },
    Edits,
    Summary { id: &'a str },
    Entry { id: &'a str, n: u64 },
    Image { id: &'a str, n: u64, index: u64 },
    Records { id: &'a str },
    Changes,
    Search,
    Usage,
    Memories,
}

impl NodeRoute<'_> {
    /// Returns true if only loggia's own nodes serve the route.
    pub fn is_internal(self) -> bool {
        !matches!(self, Self::Feed)
    }

    pub fn path(self) -> String {
        let prefix = INTERNAL_PREFIX;
        match self {
            Self::Feed => FEED.into(),
            Self::Page => format!("{prefix}{PAGE}"),
            Self::List => format!("{prefix}/transcripts"),
            Self::Summary { id } => format!("{prefix}/transcripts/{id}"),
            Self::Entry { id, n } => format!("{prefix}/transcripts/{id}/lines/{n}"),
            Self::Image { id, n, index } => {
                format!("{prefix}/transcripts/{id}/lines/{n}/images/{index}")
            }
            Self::Records { id } => format!("{prefix}/transcripts/{id}/records"),
            Self::Overview => format!("{prefix}/overview"),
            Self::Outline { id } => format!("{prefix}/transcripts/{id}/outline"),
            Self::Edits => format!("{prefix}/edits"),
            Self::Changes => format!("{prefix}/changes"),
            Self::Search => format!("{prefix}/search"),
            Self::Usage => format!("{prefix}/usage"),
            Self::Memories => format!("{prefix}/memories"),
        }
    }
}

/// Returns the query parameter that asks for a page of `target`. The feed needs none.
pub(crate) fn target_parameter(target: &Target) -> Option<(&'static str, String)> {
    match target {
        Target::Transcript(id) => Some(("transcript", id.clone())),
        Target::Session(id) => Some(("session", id.clone())),
        Target::Latest => Some(("session", "latest".into())),
        Target::Feed => None,
    }
}
