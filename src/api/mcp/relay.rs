//! Sends a tool call on to a running service, which authorises and audits it like any other call.

use anyhow::bail;
use rmcp::model::JsonObject;
use serde_json::{Value, json};

use crate::fleet::client::Client;

/// Returns the tool's structured result, or fails with the service's own error message.
pub(super) async fn relay(
    client: Client,
    tool: &str,
    arguments: JsonObject,
) -> anyhow::Result<Value> {
    let request = json!({
        "jsonrpc": "2.0", "id": 1, "method": "tools/call",
        "params": {"name": tool, "arguments": arguments},
    });
    let mut response: Value = client.post("/mcp", &request).await?;
    if let Some(content) = response.pointer_mut("/result/structuredContent") {
        return Ok(content.take());
    }
    let tool_error = response.pointer("/result/content/0/text");
    let protocol_error = response.pointer("/error/message");
    let message = tool_error
        .or(protocol_error)
        .and_then(Value::as_str)
        .unwrap_or("The service's answer is not a tool's result.");
    bail!("{message}")
}
