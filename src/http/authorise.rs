//! The extractors that stand between a handler and what it reads.

use std::sync::Arc;

use axum::{
    extract::{FromRequestParts, RawPathParams},
    http::request::Parts,
};
use futures_util::future::select_all;
use tokio_util::sync::CancellationToken;

use super::{App, seats::Seat};
use crate::{
    access::{Caller, Name},
    audit::Note,
    error::{Code, Error, Result},
    node::Node,
    roots::SessionId,
    transcript::Reader,
};

fn admitted(parts: &Parts) -> Result<(Caller, Note)> {
    let found = parts.extensions.get().cloned().zip(parts.extensions.get().cloned());
    found.ok_or_else(|| Code::Internal.with("The request did not pass the guard."))
}

/// The node, for a caller who may read its registrations.
pub(super) struct ReadsNode(pub Arc<Node>);

impl FromRequestParts<Arc<App>> for ReadsNode {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        admitted(parts)?.0.may_read_node().map(|()| Self(app.parts.node.clone()))
    }
}

/// The node, for a caller who may change them.
pub(super) struct WritesNode(pub Arc<Node>);

impl FromRequestParts<Arc<App>> for WritesNode {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        admitted(parts)?.0.may_write_node().map(|()| Self(app.parts.node.clone()))
    }
}

/// A reader of the workspace that the path names, else of what the caller may see on this node.
pub(super) struct Reading {
    pub reader: Arc<dyn Reader>,
    note: Note,
    path: RawPathParams,
    app: Arc<App>,
    /// The workspace's uid.
    workspace: Option<String>,
    /// The right to read lasts until any of these is cancelled.
    leases: Vec<CancellationToken>,
}

impl FromRequestParts<Arc<App>> for Reading {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        let (caller, note) = admitted(parts)?;
        let path = RawPathParams::from_request_parts(parts, app)
            .await
            .map_err(|rejection| Code::BadRequest.with(format!("{rejection}.")))?;
        let mut leases = vec![app.parts.stop.clone()];
        leases.extend(caller.token().map(|token| token.ended.clone()));
        let (reader, workspace): (Arc<dyn Reader>, _) = match (segment(&path, "workspace"), &caller)
        {
            (Some(id), _) => {
                let id: Name = id.parse()?;
                note.workspace(&id);
                let workspace = app.parts.access.workspace(caller.token()?, &id).await?;
                leases.push(workspace.ended.clone());
                (app.parts.gateway.reader(&workspace)?, Some(workspace.uid.clone()))
            }
            (None, Caller::Local) => (Arc::new(app.parts.node.read_registered()), None),
            (None, Caller::Token(_)) => {
                (caller.may_read_node().map(|()| Arc::new(app.parts.node.read_everything()))?, None)
            }
        };
        Ok(Self { reader, note, path, app: app.clone(), workspace, leases })
    }
}

fn segment<'a>(path: &'a RawPathParams, name: &str) -> Option<&'a str> {
    path.iter().find(|(key, _)| *key == name).map(|(_, value)| value)
}

impl Reading {
    /// The transcript that the path names.
    pub fn id(&self) -> Result<String> {
        self.session(segment(&self.path, "id").unwrap_or_default())
            .map_err(|error| error.about("id"))
    }

    /// Checks a transcript's id, and adds it to the request's event.
    pub fn session(&self, id: &str) -> Result<String> {
        self.note.session(id.parse::<SessionId>()?);
        Ok(id.into())
    }

    pub fn number(&self, name: &str) -> Result<u64> {
        let number = segment(&self.path, name).and_then(|text| text.parse().ok());
        number.ok_or_else(|| Code::BadRequest.with("Give a whole number of 0 or more.").about(name))
    }

    /// Held for as long as a stream or a wait is open.
    pub fn take_seat(&self) -> Result<Seat> {
        self.app.seats.take(self.workspace.clone())
    }

    /// Resolves when the token is revoked or expires, the workspace changes, or the service stops.
    pub fn ended(&self) -> impl Future<Output = ()> + Send + use<> {
        // Children, so that thousands of streams do not queue on one token's lock.
        let first = select_all(
            self.leases.iter().map(|lease| Box::pin(lease.child_token().cancelled_owned())),
        );
        async { drop(first.await) }
    }
}
