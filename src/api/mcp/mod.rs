//! The MCP server, over HTTP and on standard input and output. No other module uses rmcp.
//!
//! `transport` connects a client to the `server`, which looks each call up in `tools`. In a running
//! service the tool runs at once, with a `call` through which it gets authorised readers. Under
//! `loggia mcp` the call is sent on to a running service by `relay`.
//!
//! The tools are in `registrations`, `reading` and `wait_for`, and share the checks in `arguments`
//! and `ids`. `cancellation` ends a call that its client no longer wants.
//! The doc comments on their argument structs are shown to clients in the tools' schemas.

mod arguments;
mod call;
mod cancellation;
mod ids;
mod reading;
mod registrations;
mod relay;
mod server;
mod tools;
mod transport;
mod wait_for;
mod wait_for_any;

pub(super) use call::{Authorizer, ReadGrant, ReadKind};
pub(super) use cancellation::Unrepeatable;
pub(super) use transport::http_route;
pub(crate) use transport::serve_stdio;
