//! Tests through the real binary, each in a scratch home with an empty environment.
#![expect(clippy::disallowed_methods, reason = "tests read the files that they wrote")]

mod audit;
mod boundary;
mod lifecycle;
mod mcp;
mod posture;
mod raw_tail;
mod registrations;
mod support;
