//! Chooses the reader that a caller gets, and says how long the caller may keep using it.
//! HTTP routes and MCP tools both get their readers here.

use std::sync::Arc;

use async_trait::async_trait;
use axum::http::{header, request::Parts};
use futures_util::future::select_all;
use tokio_util::sync::CancellationToken;

use super::audited_reader::AuditedReader;
use crate::{
    api::{
        http::{
            app::App,
            stream_permits::{StreamOwner, StreamPermit},
        },
        mcp::{Authorizer, ReadGrant, ReadKind},
    },
    fleet::protocol::VIA,
    model::Reader,
    node::Node,
    store::{
        access::{AccessError, Caller, Name, WorkspaceKind},
        audit::AuditDetails,
    },
    support::error::{Code, Failure, Result},
};

#[derive(Debug, thiserror::Error)]
enum GrantError {
    #[error("The request did not pass the guard.")]
    NotGuarded,
    #[error("This route takes the token of the workspace that this node has joined a gateway as.")]
    NotAMember,
    #[error("This request has passed a gateway already; register the node's own URL.")]
    SecondHop,
}

impl Failure for GrantError {
    fn code(&self) -> Code {
        match self {
            Self::NotGuarded => Code::Internal,
            Self::NotAMember => Code::Unauthorized,
            Self::SecondHop => Code::BadGateway,
        }
    }
}

/// Returns a value that the guard middleware added to the request, such as its `Caller`.
pub(super) fn from_guard<T: Send + Sync + 'static>(request: &Parts) -> Result<&T> {
    Ok(request.extensions.get().ok_or(GrantError::NotGuarded)?)
}

/// Which transcripts a request asks to read.
pub(super) enum ReadScope {
    /// All that the caller may see on this node, or through this gateway.
    Everything,
    Workspace(Name),
    /// The workspace that this node has joined a gateway as.
    JoinedWorkspace,
}

/// A caller's permission to read.
pub(super) struct Grant {
    pub reader: Arc<dyn Reader>,
    /// Whose limits on open streams apply.
    stream_owner: StreamOwner,
    /// The permission lasts until any of these is cancelled.
    leases: Vec<CancellationToken>,
}

impl Grant {
    /// Checks that the caller may read `scope`, and notes the workspace for the audit log.
    pub async fn new(app: &App, request: &Parts, scope: ReadScope) -> Result<Self> {
        let caller: &Caller = from_guard(request)?;
        let audit_details: &AuditDetails = from_guard(request)?;
        let mut leases = vec![app.parts.stop.clone()];
        leases.extend(caller.lease());
        let mut stream_owner = StreamOwner {
            org: caller.actor().org,
            workspace: caller.only_workspace(),
        };
        if let ReadScope::Workspace(id) = &scope {
            audit_details.set_workspace(id);
            stream_owner.workspace = Some(id.clone());
        }
        let reader = match (scope, caller, &app.parts.membership) {
            (ReadScope::Everything, ..) => reader_of_everything(app, request, caller)?,
            (scope, Caller::Member(member), Some(membership)) => {
                if matches!(scope, ReadScope::Workspace(id) if id != member.workspace) {
                    return Err(AccessError::WrongWorkspace.into());
                }
                audit_details.set_workspace(&member.workspace);
                app.parts.gateway.local_reader((*membership.reader).clone())
            }
            (ReadScope::JoinedWorkspace, ..) => return Err(GrantError::NotAMember.into()),
            (ReadScope::Workspace(id), ..) => {
                let workspace = app.parts.access.workspace(caller.token()?, &id).await?;
                if workspace.kind == WorkspaceKind::Remote {
                    refuse_second_hop(request)?;
                }
                leases.push(workspace.ended.clone());
                app.parts.gateway.workspace_reader(&workspace, caller)?
            }
        };
        let reader = Arc::new(AuditedReader {
            reader,
            audit: app.parts.audit.clone(),
            details: audit_details.clone(),
        });
        Ok(Self {
            reader,
            stream_owner,
            leases,
        })
    }

    /// Takes a permit, which must be held for as long as a stream or a wait is open.
    pub fn acquire_stream_permit(&self, app: &App) -> Result<StreamPermit> {
        let has_several_orgs = app.parts.access.has_several_orgs();
        app.stream_permits
            .acquire(self.stream_owner.clone(), has_several_orgs)
    }

    /// Resolves when the token is revoked or expires, the workspace changes, or the service stops.
    pub fn ended(&self) -> impl Future<Output = ()> + Send + use<> {
        // Each stream waits on child tokens, so that thousands do not queue on one token's lock.
        let cancellations = self
            .leases
            .iter()
            .map(|lease| Box::pin(lease.child_token().cancelled_owned()));
        let first_cancellation = select_all(cancellations);
        async {
            first_cancellation.await;
        }
    }
}

fn reader_of_everything(app: &App, request: &Parts, caller: &Caller) -> Result<Arc<dyn Reader>> {
    let gateway = &app.parts.gateway;
    let Some(node) = &app.parts.node else {
        refuse_second_hop(request)?;
        return Ok(gateway.fleet_reader(caller.clone()));
    };
    if matches!(caller, Caller::Local) {
        return Ok(gateway.local_reader(node.read_registered()));
    }
    caller.require_node_read()?;
    Ok(gateway.local_reader(node.read_everything()))
}

/// Refuses to proxy a request that a gateway has already proxied. Without this check, a workspace
/// that registered a gateway's URL would send requests round in a loop.
fn refuse_second_hop(request: &Parts) -> Result<()> {
    let via_headers = request.headers.get_all(header::VIA).iter();
    let mut hops = via_headers
        .filter_map(|value| value.to_str().ok())
        .flat_map(|value| value.split(','));
    if hops.any(|hop| hop.trim() == VIA) {
        return Err(GrantError::SecondHop.into());
    }
    Ok(())
}

#[async_trait]
impl Authorizer for App {
    fn node(&self) -> &Option<Arc<Node>> {
        &self.parts.node
    }

    async fn authorize(
        &self,
        request: &Parts,
        workspace: Option<Name>,
        kind: ReadKind,
    ) -> Result<ReadGrant> {
        let caller: &Caller = from_guard(request)?;
        let workspace = workspace.or_else(|| caller.only_workspace());
        let spans_workspaces = workspace.is_none() && self.parts.node.is_none();
        let scope = workspace.map_or(ReadScope::Everything, ReadScope::Workspace);
        let grant = Grant::new(self, request, scope).await?;
        let permit = match kind {
            ReadKind::Immediate => None,
            ReadKind::Waiting => Some(grant.acquire_stream_permit(self)?),
        };
        let grant_ended = grant.ended();
        // The future owns the permit, so the permit is released when the tool drops the future.
        let ended = Box::pin(async move {
            grant_ended.await;
            drop(permit);
        });
        Ok(ReadGrant {
            reader: grant.reader,
            spans_workspaces,
            ended,
        })
    }
}
