//! The body of `POST /registry/register`, as loggia's own nodes send it.
//!
//! The route is public and also accepts other forms, so the API has a wider type for reading it.

use serde::{Deserialize, Serialize};

use crate::store::access::{Name, Secret};

/// The version of the internal routes that this node serves. Version 1 is that of release 0.1.0.
/// Version 2 adds overviews, outlines, edits, and more filters and kinds of search.
const PROTOCOL_VERSION: i64 = 2;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Registration<'a> {
    /// The workspace's id.
    id: &'a str,
    /// The URL at which the gateway can reach the node.
    url: &'a str,
    /// The credential that the gateway presents when its caller lacks the workspace's own token.
    read_key: &'a str,
    /// A gateway requests the internal routes only from a server that has sent this field.
    protocol: i64,
}

impl<'a> Registration<'a> {
    pub fn new(workspace: &'a Name, url: &'a str, read_key: &'a Secret) -> Self {
        Self {
            id: workspace.as_str(),
            url,
            read_key: read_key.reveal(),
            protocol: PROTOCOL_VERSION,
        }
    }
}

/// The part of the gateway's answer that a node uses.
#[derive(Deserialize)]
pub(crate) struct RegistrationAnswer {
    /// The URL of another live node that has joined as the same workspace.
    pub conflict: Option<String>,
}
