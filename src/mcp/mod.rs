//! MCP, over HTTP and on standard input and output. rmcp is used nowhere else.

mod stdio;
mod tools;

use std::sync::Arc;

use axum::http::request::Parts;
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
        ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
    },
    service::RequestContext,
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
    },
};
pub(crate) use stdio::serve_stdio;

use crate::{access::Caller, audit::Note, client::Client, node::Node};

/// Where a tool call is answered.
#[derive(Clone)]
pub(crate) enum Server {
    Here(Option<Arc<Node>>),
    /// By a running service, which authorises and audits it as any other call.
    Relayed(Arc<dyn Fn() -> anyhow::Result<Client> + Send + Sync>),
}

pub(crate) fn http_service(
    node: Option<Arc<Node>>,
    body_limit: usize,
) -> StreamableHttpService<Server, NeverSessionManager> {
    // The guard has already checked Host and Origin. Plain JSON answers mean that a tool has run,
    // and said what it read, before its event is committed.
    let config = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(body_limit);
    StreamableHttpService::new(move || Ok(Server::Here(node.clone())), Arc::default(), config)
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("loggia", env!("CARGO_PKG_VERSION")))
            .with_instructions(format!("Reads coding agents' transcripts. {}", tools::UNTRUSTED))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools::descriptions()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(tool) = tools::Name::of(&request.name) else {
            return Err(ErrorData::invalid_params(
                "There is no such tool; tools/list names them.",
                None,
            ));
        };
        let arguments = request.arguments.unwrap_or_default();
        let outcome = match self {
            Self::Relayed(connect) => {
                stdio::relay(connect(), tool, arguments).await.map_err(|error| format!("{error:#}"))
            }
            Self::Here(node) => {
                let request = context.extensions.get::<Parts>().map(|parts| &parts.extensions);
                let admitted =
                    request.and_then(|request| request.get::<Note>().zip(request.get::<Caller>()));
                let (note, caller) = admitted.ok_or_else(|| {
                    ErrorData::internal_error("The call did not pass the guard.", None)
                })?;
                note.tool(tool.as_str());
                tools::call(node, caller, note, tool, arguments).await.map_err(|error| {
                    note.failed(error.code.status());
                    error.detail
                })
            }
        };
        Ok(outcome
            .map_or_else(
                |why| CallToolResult::error(vec![ContentBlock::text(why)]),
                CallToolResult::structured,
            )
            .into())
    }
}
