//! The handlers, with a file for each group of routes.
//!
//! `table` says where each group is mounted. The groups in `transcripts`, `lists`, `search` and
//! `review` are mounted several times: under `/api/v1`, under each workspace, and under
//! `/internal/v1`.
//!
//! Four files hold no routes, but code that several groups share: `pages` for pages of entries,
//! `records` for a file's raw records, and `streams` and `sse` for event streams.
//!
//! The doc comments on handlers, and on the types that they take and return, are shown to users in
//! the OpenAPI description. A handler's name is its operation id there, so it must not change.

mod admin;
mod attention;
mod events;
mod hooks;
mod identity;
mod internal;
mod lists;
mod pages;
mod push;
mod records;
mod registrations;
mod registry;
mod review;
mod search;
mod service;
mod sign_in;
mod sse;
mod stored;
mod streams;
mod table;
mod transcripts;
mod workspaces;

pub(super) use table::{internal_routes, public_routes};
