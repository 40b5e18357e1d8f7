//! The commands, each in the file of its name.
//!
//! A command is a struct of its arguments with a `run` method. The doc comments of its fields are
//! its `--help` text. To add a command, also list it in `arguments.rs`, `help.rs` and
//! `dispatch.rs`.

pub(super) mod alert;
pub(super) mod audit;
pub(super) mod blame;
pub(super) mod close;
pub(super) mod completions;
pub(super) mod doctor;
pub(super) mod export;
pub(super) mod gateway;
pub(super) mod hook;
pub(super) mod ls;
pub(super) mod man;
pub(super) mod mcp;
pub(super) mod open;
pub(super) mod push;
pub(super) mod register;
pub(super) mod search;
pub(super) mod serve;
pub(super) mod setup;
pub(super) mod start;
pub(super) mod status;
pub(super) mod stop;
pub(super) mod tail;
pub(super) mod token;
pub(super) mod usage;
pub(super) mod wait;
pub(super) mod workspace;
