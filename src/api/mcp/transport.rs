//! The two ways in which a client reaches the MCP server: HTTP, and standard input and output.

use std::sync::Arc;

use anyhow::Context;
use axum::{
    middleware::from_fn_with_state,
    routing::{MethodRouter, any_service},
};
use rmcp::{
    ServiceExt,
    service::ServerInitializeError,
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
    },
};
use tracing::Span;

use super::{
    call::Authorizer,
    cancellation::{RunningCalls, track_calls},
    server::{Connect, Server},
};

/// Returns the route to mount at `/mcp`. It must be mounted behind the HTTP guard.
pub(crate) fn http_route<S: Clone + Send + Sync + 'static>(
    authorizer: Arc<dyn Authorizer>,
    max_body_bytes: usize,
) -> MethodRouter<S> {
    let config = StreamableHttpServerConfig::default()
        // The guard has already checked the Host and Origin headers.
        .disable_allowed_hosts()
        .with_legacy_session_mode(false)
        // With a plain JSON response, a tool has finished and noted what it read before the guard
        // commits the audit event. An event stream would start before that.
        .with_json_response(true)
        .with_max_request_body_bytes(max_body_bytes);
    // There are no sessions, so rmcp calls this for each request.
    let new_server = move || {
        Ok(Server::Local {
            authorizer: authorizer.clone(),
            request_span: Span::current(),
        })
    };
    let service =
        StreamableHttpService::new(new_server, Arc::new(NeverSessionManager::default()), config);
    any_service(service).layer(from_fn_with_state(RunningCalls::default(), track_calls))
}

/// Runs `loggia mcp` until its client disconnects. `connect` is called for each tool call, so the
/// service may start later, or restart on another port.
pub(crate) async fn serve_stdio(connect: Connect) -> anyhow::Result<()> {
    let server = Server::Relay { connect };
    match server.serve(rmcp::transport::stdio()).await {
        Ok(session) => {
            session.waiting().await?;
            Ok(())
        }
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(error).context("the MCP client did not open its session properly"),
    }
}
