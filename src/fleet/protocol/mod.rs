//! What nodes and gateways send each other.
//!
//! They are upgraded separately and in either order. So never rename or remove a field here, add
//! only optional ones, and ignore those that are unknown.
//!
//! `routes` has the paths. A node that pushes sends the messages in `push`. A node that the gateway
//! reads sends a `registration`, and then answers with the messages in `page` and `changes`. Its
//! other answers (lists, summaries, entries, hits, usage and memories) have the JSON form that the
//! public API promises. `tests` checks all of them against messages captured from each release.

mod changes;
mod page;
mod push;
mod registration;
pub(crate) mod routes;
#[cfg(test)]
mod tests;

pub(crate) use changes::{ChangeEvent, EVENT_SEPARATOR};
pub(crate) use page::NodePage;
pub(crate) use push::{MAX_PUSH_BYTES, PushReceipt, decode_push, encode_push};
pub(crate) use registration::{Registration, RegistrationAnswer};
pub(crate) use routes::VIA;
