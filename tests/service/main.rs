//! Tests through the real binary, each in a scratch home with an empty environment.
#![expect(
    clippy::disallowed_methods,
    reason = "tests read the files that they wrote"
)]

mod access;
mod audit;
mod boundary;
mod catalog;
mod claude_code;
mod codex;
mod dashboard;
mod examples;
mod exports;
mod faults;
mod feed;
mod fleet;
mod following;
mod gemini_cli;
mod harnesses;
mod kept;
mod lifecycle;
mod limits;
mod logging;
mod mcp;
mod model;
mod pages;
mod posture;
mod proxy;
mod push_faults;
mod push_limits;
mod pushed;
mod raw_tail;
mod readiness;
mod registrations;
mod routes;
mod search;
mod soak;
mod states;
mod storage;
mod stored_data;
mod supervising;
mod support;
mod terminal;
mod usage;
