//! The state that the middleware and the handlers share.

use std::sync::Arc;

use bytes::Bytes;
use tokio_util::sync::CancellationToken;
use utoipa::openapi::OpenApi;
use utoipa_axum::router::OpenApiRouter;

use super::{AccessPolicy, metrics::Metrics, readiness::Readiness, stream_permits::StreamPermits};
use crate::{
    alerts::Alerts,
    api::sign_on::SignOn,
    fleet::{gateway::Gateway, uplink::Membership},
    node::Node,
    store::{access::Access, audit::Audit, db::Db},
    support::tasks::Tasks,
};

/// The components and settings that the command line hands to the HTTP service.
pub(crate) struct ServiceParts {
    /// This is `None` under `loggia gateway`, which has no transcripts of its own.
    pub node: Option<Arc<Node>>,
    /// This is set if the node has joined a gateway.
    pub membership: Option<Arc<Membership>>,
    pub gateway: Arc<Gateway>,
    pub alerts: Arc<Alerts>,
    /// The id of the token in a node's data folder, which is the only one that hooks may use.
    pub owner_token_id: Option<String>,
    pub db: Db,
    pub access: Arc<Access>,
    pub audit: Audit,
    pub access_policy: AccessPolicy,
    /// This is set if people sign in through an OpenID provider.
    pub sign_on: Option<SignOn>,
    /// How many streams and waits may be open at once.
    pub max_streams: usize,
    /// Whether the service shows invented sessions, as it does with `--demo`.
    pub demo: bool,
    /// This is cancelled when the service is told to stop.
    pub stop: CancellationToken,
    pub tasks: Tasks,
}

/// The router's state. A handler must not read transcripts from it directly, but through one of
/// the extractors that authorise the caller.
pub(super) struct App {
    pub parts: ServiceParts,
    pub stream_permits: StreamPermits,
    pub metrics: Metrics,
    pub readiness: Readiness,
    /// The description is kept as JSON, which takes a tenth of the memory of its tree.
    pub openapi: Bytes,
}

/// A set of routes together with their OpenAPI description.
pub(super) type Routes = OpenApiRouter<Arc<App>>;

impl App {
    pub fn new(parts: ServiceParts, openapi: &OpenApi) -> Self {
        Self {
            stream_permits: StreamPermits::new(parts.max_streams),
            metrics: Metrics::new(),
            readiness: Readiness::new(parts.db.clone(), parts.tasks.clone()),
            openapi: serde_json::to_vec(openapi)
                .expect("JSON is written to memory")
                .into(),
            parts,
        }
    }
}
