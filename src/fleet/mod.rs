//! Everything that crosses machines: the gateway, a node's connection to it, and their protocol.

pub(crate) mod client;
pub(crate) mod gateway;
pub(crate) mod protocol;
pub(crate) mod uplink;
