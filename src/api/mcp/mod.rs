//! MCP, over HTTP and on standard input and output. rmcp is used nowhere else.

mod reading;
mod registered;
mod stdio;
mod tools;
mod waiting;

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

use crate::{
    fleet::client::Client,
    model::Reader,
    node::Node,
    store::{
        access::{Caller, Name},
        audit::AuditDetails,
    },
    support::error,
};

/// Authorises a call as a route's read would be.
#[async_trait::async_trait]
pub(crate) trait Authorizer: Send + Sync {
    fn node(&self) -> &Option<Arc<Node>>;

    /// With no workspace, for all that the caller may see. One that `waits` counts as a stream.
    async fn open(
        &self,
        request: &Parts,
        workspace: Option<Name>,
        waits: bool,
    ) -> error::Result<ReadGrant>;
}

pub(crate) struct ReadGrant {
    pub reader: Arc<dyn Reader>,
    /// It is a gateway's view of its fleet, in which a transcript must first be found.
    pub spans_workspaces: bool,
    /// Resolves when the right to read does.
    pub ended: futures_util::future::BoxFuture<'static, ()>,
}

/// What a tool is given besides its arguments.
struct Call<'a> {
    authorizer: &'a dyn Authorizer,
    request: &'a Parts,
    caller: &'a Caller,
    note: &'a AuditDetails,
}

/// Where a tool call is answered.
#[derive(Clone)]
pub(crate) enum Server {
    Here(Arc<dyn Authorizer>),
    /// By a running service, which authorises and audits it as any other call.
    Relayed(Arc<dyn Fn() -> anyhow::Result<Client> + Send + Sync>),
}

pub(crate) fn http_service(
    authorizer: Arc<dyn Authorizer>,
    body_limit: usize,
) -> StreamableHttpService<Server, NeverSessionManager> {
    // The guard has already checked Host and Origin. Plain JSON answers mean that a tool has run,
    // and said what it read, before its event is committed.
    let config = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(body_limit);
    StreamableHttpService::new(
        move || Ok(Server::Here(authorizer.clone())),
        Arc::default(),
        config,
    )
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("loggia", env!("CARGO_PKG_VERSION")))
            .with_instructions(format!(
                "Reads coding agents' transcripts. {}",
                tools::UNTRUSTED
            ))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(
            tools::ALL.iter().map(tools::Tool::description).collect(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(tool) = tools::ALL.iter().find(|tool| tool.name == request.name) else {
            return Err(ErrorData::invalid_params(
                "There is no such tool; tools/list names them.",
                None,
            ));
        };
        let arguments = request.arguments.unwrap_or_default();
        let outcome = match self {
            Self::Relayed(connect) => stdio::relay(connect(), tool.name, arguments)
                .await
                .map_err(|error| format!("{error:#}")),
            Self::Here(authorizer) => {
                let call = context.extensions.get::<Parts>().and_then(|request| {
                    Some(Call {
                        authorizer: &**authorizer,
                        request,
                        caller: request.extensions.get()?,
                        note: request.extensions.get()?,
                    })
                });
                let call = call.ok_or_else(|| {
                    ErrorData::internal_error("The call did not pass the guard.", None)
                })?;
                let note = call.note;
                note.tool(tool.name);
                (tool.run)(call, arguments).await.map_err(|error| {
                    note.failed(error.code.status());
                    error.to_string()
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
