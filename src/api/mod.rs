//! The interfaces that callers use.
//!
//! `http` holds the server and its routes. `mcp` holds the MCP tools, which `http` mounts at `/mcp`
//! so that they pass the same checks as any route. Both report their failures to `failure_log`.
//! `sign_on` signs people in through an OpenID provider.

mod failure_log;
pub(crate) mod http;
pub(crate) mod mcp;
pub(crate) mod sign_on;
