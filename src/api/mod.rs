//! The interfaces that callers use: HTTP routes and MCP tools.

pub(crate) mod http;
pub(crate) mod mcp;
