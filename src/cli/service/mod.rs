//! Runs the HTTP service for `loggia serve` and `loggia gateway`.
//!
//! `lifecycle` takes a service from binding its port to shutting down. `process` prepares the
//! operating system's process for it.

mod lifecycle;
mod process;

pub(super) use lifecycle::{BoundService, RunningNode, Stores};
