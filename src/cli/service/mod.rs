//! Runs the HTTP service for `loggia serve` and `loggia gateway`.
//!
//! `lifecycle` takes a service from binding its port to shutting down. `stopping` tells it when
//! to shut down.

mod lifecycle;
mod stopping;

pub(super) use lifecycle::{BoundService, RunningNode, Stores};
