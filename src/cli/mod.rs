//! The `loggia` command line, which connects the other layers to each other.
//!
//! Each module uses only those listed after it:
//!
//! - `dispatch` runs the chosen command and turns its result into an exit status.
//! - `help` groups the commands for `--help`, and gives each an example.
//! - `config` adds the flags in `config.toml` to the arguments.
//! - `arguments` lists the commands for the argument parser.
//! - `commands` has a file for each command.
//! - `service` starts and stops the HTTP service, for `serve` and `gateway`.
//! - `setup` changes the harnesses' settings, and `hook` is what their hooks then do.
//! - `watch` waits for the list of sessions to change.
//! - `demo` writes the invented sessions of `serve --demo`.
//! - `flags` has the groups of flags that several commands share.
//! - `background` starts a node in a process of its own.
//! - `output` prints to the terminal.

mod arguments;
mod background;
mod commands;
mod config;
mod demo;
mod dispatch;
mod flags;
mod help;
mod hook;
mod output;
mod service;
mod setup;
mod watch;

pub(crate) use dispatch::run;
