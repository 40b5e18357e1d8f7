//! Answers MCP's requests: it describes the server, lists the tools, and dispatches calls to them.

use std::{panic::AssertUnwindSafe, sync::Arc, time::Instant};

use axum::http::request::Parts;
use futures_util::{FutureExt, future::BoxFuture};
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
        JsonObject, ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
    },
    service::RequestContext,
};
use serde_json::Value;
use tokio_util::sync::CancellationToken;
use tracing::{Instrument, Span};

use super::{
    call::{Authorizer, Call},
    cancellation::Abandoned,
    relay::relay,
    tools::{TOOLS, Tool, UNTRUSTED_TEXT_WARNING},
};
use crate::{api::failure_log::log_server_error, fleet::client::Client, support::error::Code};

const CANCELLED: &str = "The call was cancelled.";

/// Makes a client of the service that is running now.
pub(super) type Connect = Arc<dyn Fn() -> BoxFuture<'static, anyhow::Result<Client>> + Send + Sync>;

#[derive(Clone)]
pub(crate) enum Server {
    /// Runs the tools in this process.
    Local {
        authorizer: Arc<dyn Authorizer>,
        /// rmcp runs a tool in a task of its own, which would be outside the HTTP request's span.
        request_span: Span,
    },
    /// Sends each call on to a running service.
    Relay { connect: Connect },
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("loggia", env!("CARGO_PKG_VERSION")))
            .with_instructions(format!(
                "Reads coding agents' transcripts. {UNTRUSTED_TEXT_WARNING}"
            ))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let definitions = TOOLS.iter().map(Tool::definition).collect();
        Ok(ListToolsResult::with_all_items(definitions))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(tool) = TOOLS.iter().find(|tool| tool.name == request.name) else {
            return Err(ErrorData::invalid_params(
                "There is no such tool; tools/list names them.",
                None,
            ));
        };
        let arguments = request.arguments.unwrap_or_default();
        let outcome = match self {
            Self::Local {
                authorizer,
                request_span,
            } => {
                let http_request = context.extensions.get::<Parts>();
                let call = http_request
                    .and_then(|http_request| Call::new(&**authorizer, http_request))
                    .ok_or_else(|| {
                        ErrorData::internal_error("The call did not pass the guard.", None)
                    })?;
                let abandoned = http_request.and_then(|request| request.extensions.get());
                let abandoned = abandoned.map_or(&context.ct, |Abandoned(signal)| signal);
                run_tool(tool, call, arguments, abandoned)
                    .instrument(request_span.clone())
                    .await
            }
            Self::Relay { connect } => {
                let relayed = async { relay(connect().await?, tool.name, arguments).await };
                // Dropping the request closes its connection, which ends the call in the service.
                match context.ct.run_until_cancelled(relayed).await {
                    Some(outcome) => outcome.map_err(|error| format!("{error:#}")),
                    None => Err(CANCELLED.into()),
                }
            }
        };
        let result = match outcome {
            Ok(content) => CallToolResult::structured(content),
            Err(message) => CallToolResult::error(vec![ContentBlock::text(message)]),
        };
        Ok(result.into())
    }
}

/// Runs a tool and notes it in the request's audit event. An error is the message for the client.
async fn run_tool(
    tool: &Tool,
    call: Call<'_>,
    arguments: JsonObject,
    abandoned: &CancellationToken,
) -> Result<Value, String> {
    let started = Instant::now();
    let audit_details = call.audit_details;
    audit_details.set_tool(tool.name);
    // rmcp would leave the client waiting for ever after a panic.
    let running = AssertUnwindSafe((tool.run)(call, arguments)).catch_unwind();
    let outcome = match abandoned.run_until_cancelled(running).await {
        Some(Ok(outcome)) => outcome,
        Some(Err(_panic)) => {
            Err(Code::Internal.with("loggia failed while answering; its log has the cause."))
        }
        None => Err(Code::Timeout.with(CANCELLED)),
    };
    let elapsed = started.elapsed();
    tracing::debug!(
        tool = tool.name,
        succeeded = outcome.is_ok(),
        ?elapsed,
        "ran a tool"
    );
    outcome.map_err(|error| {
        log_server_error(&error);
        // The HTTP status is 200 even when a tool fails, so the event is given the tool's own.
        audit_details.set_failure_status(error.code.status());
        error.to_string()
    })
}
