//! The context of one tool call: who is calling, and how the tool gets a reader for that caller.

use std::sync::Arc;

use async_trait::async_trait;
use axum::http::request::Parts;
use futures_util::future::BoxFuture;

use super::{arguments::parse_optional, ids::find_transcript};
use crate::{
    ingest::roots::SessionId,
    model::Reader,
    node::Node,
    store::{
        access::{Caller, Name},
        audit::AuditDetails,
    },
    support::error::{Code, Result},
};

/// Authorises a tool's reads. The HTTP service implements it with the rules that its routes use.
#[async_trait]
pub(crate) trait Authorizer: Send + Sync {
    /// Returns the node, or `None` if the service is only a gateway.
    fn node(&self) -> &Option<Arc<Node>>;

    /// Grants the request's caller a reader of `workspace`, or else of all that the caller may see.
    async fn authorize(
        &self,
        request: &Parts,
        workspace: Option<Name>,
        kind: ReadKind,
    ) -> Result<ReadGrant>;
}

#[derive(Clone, Copy)]
pub(crate) enum ReadKind {
    Immediate,
    /// The tool waits for something to happen, so it counts towards the limit on open streams.
    Waiting,
}

/// A tool's permission to read.
pub(crate) struct ReadGrant {
    pub reader: Arc<dyn Reader>,
    /// Whether the reader covers several workspaces of a gateway.
    pub spans_workspaces: bool,
    /// Resolves when the permission ends. For a waiting read, it also holds the stream permit.
    pub ended: BoxFuture<'static, ()>,
}

/// What a tool is given besides its arguments.
pub(super) struct Call<'a> {
    authorizer: &'a dyn Authorizer,
    request: &'a Parts,
    caller: &'a Caller,
    /// The tool notes here what it reads, for the request's audit event.
    pub audit_details: &'a AuditDetails,
}

impl<'a> Call<'a> {
    /// Returns `None` if the request has not passed the HTTP guard, which identifies the caller.
    pub fn new(authorizer: &'a dyn Authorizer, request: &'a Parts) -> Option<Self> {
        Some(Self {
            authorizer,
            request,
            caller: request.extensions.get()?,
            audit_details: request.extensions.get()?,
        })
    }

    /// Checks that the caller may read the node's registrations.
    pub fn check_may_read_node(&self) -> Result<()> {
        self.caller.require_node_read()
    }

    /// Returns the node, or fails on a gateway. Call `check_may_read_node` first.
    pub fn node(&self) -> Result<Arc<Node>> {
        Node::require(self.authorizer.node())
    }

    /// Grants a reader of `workspace`, or else of all that the caller may see.
    pub async fn authorize(&self, workspace: Option<String>, kind: ReadKind) -> Result<ReadGrant> {
        let workspace = parse_optional("workspace", workspace)?;
        self.authorizer
            .authorize(self.request, workspace, kind)
            .await
    }

    /// Grants a reader for one transcript, adds the transcript to the audit event, and returns its
    /// full id. If a gateway is not told the workspace, it finds the one that has the transcript.
    pub async fn authorize_transcript(
        &self,
        id: &str,
        workspace: Option<String>,
        kind: ReadKind,
    ) -> Result<(ReadGrant, String)> {
        let session = id
            .parse::<SessionId>()
            .map_err(|error| error.for_field("id"))?;
        self.audit_details.set_session(session);
        let grant = self.authorize(workspace, kind).await?;
        let summary = match find_transcript(&*grant.reader, id).await {
            // A workspace's server that is not loggia has pages, but no summaries.
            Err(error) if error.code == Code::NotImplemented => return Ok((grant, id.into())),
            outcome => outcome?,
        };
        self.audit_details.set_session(&summary.id);
        if !grant.spans_workspaces {
            return Ok((grant, summary.id));
        }
        // Release the first grant's stream permit, so that one call never holds two.
        drop(grant);
        Ok((self.authorize(summary.workspace, kind).await?, summary.id))
    }
}
