//! The audit log, a tamper-evident record of requests and changes.
//!
//! A handler describes its request through `details`, and the resulting `event` goes to [`Audit`]
//! (`log`). That queues it for the `writer`, which links events into a keyed hash `chain` and
//! commits them in groups, so no request pays for a transaction of its own. `refusal_limiter` keeps
//! unauthenticated callers from flooding the log. The event of a change is instead committed in the
//! change's own transaction.
//!
//! `store` reads and writes the rows, and `query` filters them for the API. `verify` checks the
//! chains and `prune` removes old events; both read a chain through `walk`.

mod chain;
mod details;
mod event;
mod log;
mod prune;
mod query;
mod refusal_limiter;
mod store;
mod verify;
mod walk;
mod writer;

pub(crate) use chain::{AuditKey, Link};
pub(crate) use details::AuditDetails;
pub(crate) use event::{Actor, Event, REQUEST, Subject};
pub(crate) use log::Audit;
pub(crate) use prune::run_pruning;
pub(crate) use query::{Filter, Visibility};
pub(crate) use verify::{has_foreign_chain, verify};
