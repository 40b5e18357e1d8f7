//! `loggia mcp`: speaks MCP on standard input and output, and relays each call to a service.

use std::sync::Arc;

use anyhow::{Context, bail};
use rmcp::{ServiceExt, model::JsonObject, service::ServerInitializeError};
use serde_json::{Value, json};

use super::Server;
use crate::fleet::client::Client;

/// `connect` runs at each call, so the service may start later, or restart on another port.
pub(crate) async fn serve_stdio(
    connect: impl Fn() -> anyhow::Result<Client> + Send + Sync + 'static,
) -> anyhow::Result<()> {
    match Server::Relayed(Arc::new(connect))
        .serve(rmcp::transport::stdio())
        .await
    {
        Ok(service) => Ok(service.waiting().await.map(drop)?),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(error).context("the MCP client did not open its session properly"),
    }
}

pub(super) async fn relay(
    client: anyhow::Result<Client>,
    tool: &str,
    arguments: JsonObject,
) -> anyhow::Result<Value> {
    let call = json!({
        "jsonrpc": "2.0", "id": 1, "method": "tools/call",
        "params": {"name": tool, "arguments": arguments},
    });
    let mut answer: Value = client?.post("/mcp", &call).await?;
    if let Some(content) = answer.pointer_mut("/result/structuredContent") {
        return Ok(content.take());
    }
    let why = answer
        .pointer("/result/content/0/text")
        .or(answer.pointer("/error/message"));
    bail!(
        "{}",
        why.and_then(Value::as_str)
            .unwrap_or("The service's answer is not a tool's result.")
    )
}
