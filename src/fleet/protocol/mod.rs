//! What nodes and gateways send each other.
//!
//! They are upgraded separately and in either order. So never rename or remove a field here, add only
//! optional ones, and ignore those that are unknown.

mod push;

pub(crate) use push::{PUSH_LIMIT, PushReceipt, decode_push, encode_push};
