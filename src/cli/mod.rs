//! The `loggia` command line, which connects the other layers to each other.
//!
//! Each module uses only those listed after it:
//!
//! - `dispatch` runs the chosen command and turns its result into an exit status.
//! - `arguments` lists the commands for the argument parser.
//! - `commands` has a file for each command.
//! - `service` starts and stops the HTTP service, for `serve` and `gateway`.
//! - `demo` writes the invented sessions of `serve --demo`.
//! - `flags` has the groups of flags that several commands share.
//! - `output` prints to the terminal.

mod arguments;
mod commands;
mod demo;
mod dispatch;
mod flags;
mod output;
mod service;

pub(crate) use dispatch::run;
