//! Everything that crosses machines.
//!
//! - `protocol` defines what nodes and gateways send each other.
//! - `client` has the HTTP clients with which they send it.
//! - `gateway` is the gateway's side: it reads workspaces and receives pushes.
//! - `uplink` is the node's side: it registers with a gateway, or pushes entries to one.

pub(crate) mod client;
pub(crate) mod gateway;
pub(crate) mod protocol;
pub(crate) mod uplink;
