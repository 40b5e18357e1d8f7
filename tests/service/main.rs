//! Tests that run the real loggia binary, each in a scratch home with an empty environment.
//!
//! `support` has the helpers that every test uses, so read it first. `readers` checks the reading
//! interface against every kind of reader. Each other module covers one feature.
#![expect(
    clippy::disallowed_methods,
    reason = "tests read the files that they wrote"
)]
#![cfg_attr(
    not(target_os = "linux"),
    allow(
        dead_code,
        reason = "some helpers serve only the tests that need Linux"
    )
)]

mod access;
mod administration;
mod alerts;
mod answers;
mod audit;
mod audit_of_readers;
mod background;
mod cases;
mod catalog;
mod claude_code;
mod codex;
#[cfg(unix)]
mod codex_daemon;
mod configuration;
mod dashboard;
mod database_faults;
mod database_model;
mod databases;
mod documents;
mod edits;
mod epochs;
#[cfg(unix)]
mod examples;
mod exports;
mod fairness;
#[cfg(unix)]
mod faults;
mod feed;
mod file_boundary;
mod fleet;
mod following;
mod gemini_cli;
mod harnesses;
mod hooks;
mod keep;
mod lifecycle;
mod limits;
mod logging;
mod mass_deletion;
mod mcp;
mod mcp_watching;
mod memory;
mod newer_nodes;
#[cfg(unix)]
mod nginx;
mod outbound_proxy;
mod postgres_setups;
#[cfg(target_os = "linux")]
mod processes;
mod proxy;
mod push_faults;
mod push_limits;
mod pushed;
mod random_actions;
mod raw_tail;
mod readers;
mod readiness;
mod recorded_states;
mod registrations;
mod released_binary;
mod request_guards;
mod review;
mod revocation;
mod rewritten_files;
mod route_access;
mod search;
#[cfg(unix)]
mod setup;
mod soak;
mod states;
mod stored_data;
mod support;
mod terminal;
mod tokens;
mod unserved;
mod upgrades;
mod usage;
mod waiting;
