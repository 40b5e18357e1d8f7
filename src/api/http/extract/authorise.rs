//! The extractors that check a caller's rights. Each gives its handler the thing that it protects,
//! so a handler cannot forget the check.

use std::sync::Arc;

use axum::{
    extract::{FromRequestParts, MatchedPath, RawPathParams},
    http::request::Parts,
};

use super::grant::{Grant, ReadScope, from_guard};
use crate::{
    api::http::{app::App, stream_permits::StreamPermit},
    ingest::roots::SessionId,
    model::Reader,
    node::Node,
    store::{
        access::{Admin, Caller, Name},
        audit::{Actor, AuditDetails},
    },
    support::{
        error::{Code, Error, Result},
        memory_budget::Account,
    },
};

/// The node, for a caller who may read its registrations.
pub(in crate::api::http) struct NodeToRead(pub Arc<Node>);

impl FromRequestParts<Arc<App>> for NodeToRead {
    type Rejection = Error;

    async fn from_request_parts(request: &mut Parts, app: &Arc<App>) -> Result<Self> {
        from_guard::<Caller>(request)?.require_node_read()?;
        Node::require(&app.parts.node).map(Self)
    }
}

/// The node, for a caller who may change its registrations.
pub(in crate::api::http) struct NodeToWrite(pub Arc<Node>);

impl FromRequestParts<Arc<App>> for NodeToWrite {
    type Rejection = Error;

    async fn from_request_parts(request: &mut Parts, app: &Arc<App>) -> Result<Self> {
        from_guard::<Caller>(request)?.require_node_write()?;
        Node::require(&app.parts.node).map(Self)
    }
}

/// The node and the session that the path names, for a caller who may answer the node's agents.
pub(in crate::api::http) struct NodeToAnswer {
    pub node: Arc<Node>,
    pub session: SessionId,
}

impl NodeToAnswer {
    pub const ASK_THE_NODE: &str = "Only a session's own node can answer or close it; send this \
        there, under /api/v1/transcripts.";
}

impl FromRequestParts<Arc<App>> for NodeToAnswer {
    type Rejection = Error;

    async fn from_request_parts(request: &mut Parts, app: &Arc<App>) -> Result<Self> {
        let path = PathParams::extract(request).await?;
        let node = app.parts.node.clone();
        let node = node.ok_or_else(|| Code::NotImplemented.with(Self::ASK_THE_NODE))?;
        from_guard::<Caller>(request)?.require_node_answer()?;
        let session = path.get("id").unwrap_or_default().parse::<SessionId>();
        let session = session.map_err(|error| error.for_field("id"))?;
        from_guard::<AuditDetails>(request)?.set_session(&session);
        Ok(Self { node, session })
    }
}

/// The administrative operations of the org that the path names, for an admin of that org.
pub(in crate::api::http) struct OrgAdmin {
    pub admin: Admin,
    /// The id of the workspace or token that the path names. It is empty if the path names none.
    pub id: String,
}

impl FromRequestParts<Arc<App>> for OrgAdmin {
    type Rejection = Error;

    async fn from_request_parts(request: &mut Parts, app: &Arc<App>) -> Result<Self> {
        let path = PathParams::extract(request).await?;
        let caller = from_guard::<Caller>(request)?;
        caller.require_admin(path.get("org").unwrap_or_default())?;
        let actor = from_guard::<Actor>(request)?.clone();
        let admin = Admin::new(
            &app.parts.db,
            app.parts.audit.clone(),
            actor,
            caller.token()?.expires_at,
        );
        Ok(Self {
            admin,
            id: path.get("id").unwrap_or_default().into(),
        })
    }
}

/// A reader of the transcripts that the route covers, for a caller who may read them.
///
/// A route under `/api/` covers all that the caller may see. One under `/workspaces/` covers the
/// workspace that it names. Any other covers the workspace that this node has joined a gateway as.
pub(in crate::api::http) struct ReadAccess {
    grant: Grant,
    audit_details: AuditDetails,
    memory_account: Account,
    path: PathParams,
    app: Arc<App>,
}

impl FromRequestParts<Arc<App>> for ReadAccess {
    type Rejection = Error;

    async fn from_request_parts(request: &mut Parts, app: &Arc<App>) -> Result<Self> {
        let path = PathParams::extract(request).await?;
        let route = request.extensions.get::<MatchedPath>();
        let is_under_api = route.is_some_and(|route| route.as_str().starts_with("/api/"));
        let scope = match path.get("workspace") {
            Some(id) => ReadScope::Workspace(id.parse::<Name>()?),
            None if is_under_api => ReadScope::Everything,
            None => ReadScope::JoinedWorkspace,
        };
        let grant = Grant::new(app, request, scope).await?;
        Ok(Self {
            grant,
            audit_details: from_guard::<AuditDetails>(request)?.clone(),
            memory_account: from_guard::<Account>(request)?.clone(),
            path,
            app: app.clone(),
        })
    }
}

impl ReadAccess {
    pub fn reader(&self) -> &Arc<dyn Reader> {
        &self.grant.reader
    }

    /// Returns the transcript id in the path, and adds it to the request's audit event.
    pub fn transcript_id(&self) -> Result<String> {
        self.check_and_audit_id(self.path.get("id").unwrap_or_default())
            .map_err(|error| error.for_field("id"))
    }

    /// Checks that a transcript id is well formed, and adds it to the request's audit event.
    pub fn check_and_audit_id(&self, id: &str) -> Result<String> {
        self.audit_details.set_session(id.parse::<SessionId>()?);
        Ok(id.into())
    }

    /// Returns the path parameter `name`, which must be a whole number.
    pub fn path_number(&self, name: &str) -> Result<u64> {
        let number = self.path.get(name).and_then(|text| text.parse().ok());
        number.ok_or_else(|| {
            Code::BadRequest
                .with("Give a whole number of 0 or more.")
                .for_field(name)
        })
    }

    /// Takes a permit, which the handler must hold for as long as its stream or wait is open.
    pub fn acquire_stream_permit(&self) -> Result<StreamPermit> {
        self.grant.acquire_stream_permit(&self.app)
    }

    /// Returns the account that the memory for the caller's answers is charged to.
    pub fn memory_account(&self) -> &Account {
        &self.memory_account
    }

    /// Resolves when the caller may no longer read, so that an open stream or wait can be ended.
    pub fn ended(&self) -> impl Future<Output = ()> + Send + use<> {
        self.grant.ended()
    }
}

/// The parameters in a request's path. They are looked up by name, because one handler may be
/// mounted under several prefixes that have different parameters.
struct PathParams(RawPathParams);

impl PathParams {
    async fn extract(request: &mut Parts) -> Result<Self> {
        RawPathParams::from_request_parts(request, &())
            .await
            .map(Self)
            .map_err(|rejection| Code::BadRequest.with(format!("{rejection}.")))
    }

    fn get(&self, name: &str) -> Option<&str> {
        let (_, value) = self.0.iter().find(|(key, _)| *key == name)?;
        Some(value)
    }
}
