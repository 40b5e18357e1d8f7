//! The extractors that stand between a handler and what it reads.

use std::sync::Arc;

use async_trait::async_trait;
use axum::{
    extract::{FromRequestParts, MatchedPath, RawPathParams},
    http::{header, request::Parts},
};
use futures_util::future::select_all;
use tokio_util::sync::CancellationToken;

use super::{App, stream_permits::StreamPermit};
use crate::{
    api::mcp::{Authorizer, ReadGrant},
    fleet::gateway::VIA,
    ingest::roots::SessionId,
    model::Reader,
    node::Node,
    store::{
        access::{Admin, Caller, Name, WorkspaceKind, for_another_workspace},
        audit::{Actor, AuditDetails},
    },
    support::error::{Code, Error, Result},
};

fn admitted(parts: &Parts) -> Result<(Caller, AuditDetails)> {
    let found = parts
        .extensions
        .get()
        .cloned()
        .zip(parts.extensions.get().cloned());
    found.ok_or_else(|| Code::Internal.with("The request did not pass the guard."))
}

/// The node, for a caller who may read its registrations.
pub(super) struct ReadsNode(pub Arc<Node>);

impl FromRequestParts<Arc<App>> for ReadsNode {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        admitted(parts)?
            .0
            .may_read_node()
            .and_then(|()| Node::of(&app.parts.node))
            .map(Self)
    }
}

/// The node, for a caller who may change them.
pub(super) struct WritesNode(pub Arc<Node>);

impl FromRequestParts<Arc<App>> for WritesNode {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        admitted(parts)?
            .0
            .may_write_node()
            .and_then(|()| Node::of(&app.parts.node))
            .map(Self)
    }
}

/// An admin of the org that the path names.
pub(super) struct Administers {
    pub admin: Admin,
    /// The workspace or token that the path names, if it does.
    pub id: String,
}

impl FromRequestParts<Arc<App>> for Administers {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        let ((caller, _), path) = (admitted(parts)?, path_of(parts).await?);
        caller.may_administer(segment(&path, "org").unwrap_or_default())?;
        let actor = parts
            .extensions
            .get::<Actor>()
            .cloned()
            .unwrap_or_else(|| caller.actor());
        let admin = Admin {
            db: app.parts.db.clone(),
            audit: app.parts.audit.clone(),
            actor,
        };
        Ok(Self {
            admin,
            id: segment(&path, "id").unwrap_or_default().into(),
        })
    }
}

/// A reader of the workspace that the path names, else of all that the caller may see here.
pub(super) struct Reading {
    pub reader: Arc<dyn Reader>,
    note: AuditDetails,
    path: RawPathParams,
    app: Arc<App>,
    grant: Grant,
}

struct Grant {
    reader: Arc<dyn Reader>,
    /// The workspace's uid.
    workspace: Option<String>,
    /// The right to read lasts until any of these is cancelled.
    leases: Vec<CancellationToken>,
}

impl FromRequestParts<Arc<App>> for Reading {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        let (note, path) = (admitted(parts)?.1, path_of(parts).await?);
        let named = segment(&path, "workspace")
            .map(str::parse::<Name>)
            .transpose()?;
        let under_api = parts
            .extensions
            .get::<MatchedPath>()
            .is_some_and(|route| route.as_str().starts_with("/api/"));
        let grant = app.grant(parts, named, under_api).await?;
        Ok(Self {
            reader: grant.reader.clone(),
            note,
            path,
            app: app.clone(),
            grant,
        })
    }
}

impl App {
    /// With `wants_all`, for all that the caller may see here. Otherwise for the workspace named, or joined as.
    async fn grant(&self, parts: &Parts, named: Option<Name>, wants_all: bool) -> Result<Grant> {
        let ((caller, note), service) = (admitted(parts)?, &self.parts);
        let mut leases: Vec<_> = [service.stop.clone()]
            .into_iter()
            .chain(caller.lease())
            .collect();
        named.iter().for_each(|id| note.workspace(id));
        let (reader, workspace): (Arc<dyn Reader>, _) = match (&caller, &service.membership, named)
        {
            _ if wants_all => (everything(self, parts, &caller)?, None),
            (Caller::Member(member), Some(membership), named) => {
                if named.is_some_and(|id| id != member.workspace) {
                    return Err(for_another_workspace());
                }
                note.workspace(&member.workspace);
                (
                    service.gateway.local((*membership.reader).clone()),
                    Some(member.workspace.to_string()),
                )
            }
            (_, _, Some(id)) => {
                let workspace = service.access.workspace(caller.token()?, &id).await?;
                if workspace.kind == WorkspaceKind::Remote {
                    refuse_a_second_hop(parts)?;
                }
                leases.push(workspace.ended.clone());
                (
                    service.gateway.reader(&workspace, &caller)?,
                    Some(workspace.uid.clone()),
                )
            }
            _ => {
                return Err(Code::Unauthorized.with("This route takes the token of the workspace that this node has joined a gateway as."));
            }
        };
        Ok(Grant {
            reader,
            workspace,
            leases,
        })
    }
}

#[async_trait]
impl Authorizer for App {
    fn node(&self) -> &Option<Arc<Node>> {
        &self.parts.node
    }

    async fn open(
        &self,
        request: &Parts,
        workspace: Option<Name>,
        waits: bool,
    ) -> Result<ReadGrant> {
        let workspace = workspace.or(admitted(request)?.0.only_workspace());
        let grant = self
            .grant(request, workspace.clone(), workspace.is_none())
            .await?;
        let (permit, ended) = (
            waits
                .then(|| self.stream_permits.take(grant.workspace.clone()))
                .transpose()?,
            grant.ended(),
        );
        let ended = Box::pin(async move {
            ended.await;
            drop(permit);
        });
        Ok(ReadGrant {
            reader: grant.reader,
            spans_workspaces: workspace.is_none() && self.parts.node.is_none(),
            ended,
        })
    }
}

fn everything(app: &App, parts: &Parts, caller: &Caller) -> Result<Arc<dyn Reader>> {
    match (&app.parts.node, caller) {
        (Some(node), Caller::Local) => Ok(app.parts.gateway.local(node.read_registered())),
        (Some(node), _) => caller
            .may_read_node()
            .map(|()| app.parts.gateway.local(node.read_everything())),
        (None, _) => refuse_a_second_hop(parts).map(|()| app.parts.gateway.fleet(caller.clone())),
    }
}

/// Or a workspace that registered a gateway's URL would make a loop.
fn refuse_a_second_hop(parts: &Parts) -> Result<()> {
    let mut hops = parts
        .headers
        .get_all(header::VIA)
        .iter()
        .filter_map(|hops| hops.to_str().ok());
    if hops.any(|hops| hops.split(',').any(|hop| hop.trim() == VIA)) {
        return Err(Code::BadGateway
            .with("This request has passed a gateway already; register the node's own URL."));
    }
    Ok(())
}

async fn path_of(parts: &mut Parts) -> Result<RawPathParams> {
    RawPathParams::from_request_parts(parts, &())
        .await
        .map_err(|rejection| Code::BadRequest.with(format!("{rejection}.")))
}

fn segment<'a>(path: &'a RawPathParams, name: &str) -> Option<&'a str> {
    path.iter()
        .find(|(key, _)| *key == name)
        .map(|(_, value)| value)
}

impl Reading {
    /// The transcript that the path names.
    pub fn id(&self) -> Result<String> {
        self.session(segment(&self.path, "id").unwrap_or_default())
            .map_err(|error| error.for_field("id"))
    }

    /// Checks a transcript's id, and adds it to the request's event.
    pub fn session(&self, id: &str) -> Result<String> {
        self.note.session(id.parse::<SessionId>()?);
        Ok(id.into())
    }

    pub fn number(&self, name: &str) -> Result<u64> {
        let number = segment(&self.path, name).and_then(|text| text.parse().ok());
        number.ok_or_else(|| {
            Code::BadRequest
                .with("Give a whole number of 0 or more.")
                .for_field(name)
        })
    }

    /// Held for as long as a stream or a wait is open.
    pub fn acquire_stream_permit(&self) -> Result<StreamPermit> {
        self.app.stream_permits.take(self.grant.workspace.clone())
    }

    pub fn ended(&self) -> impl Future<Output = ()> + Send + use<> {
        self.grant.ended()
    }
}

impl Grant {
    /// Resolves when the token is revoked or expires, the workspace changes, or the service stops.
    fn ended(&self) -> impl Future<Output = ()> + Send + use<> {
        // Children, so that thousands of streams do not queue on one token's lock.
        let first = select_all(
            self.leases
                .iter()
                .map(|lease| Box::pin(lease.child_token().cancelled_owned())),
        );
        async { drop(first.await) }
    }
}
