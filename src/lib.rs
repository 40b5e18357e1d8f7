//! Serves coding agents' transcripts, live. `docs/architecture.md` is the map.

mod access;
mod archive;
mod audit;
mod cli;
mod client;
mod db;
mod demo;
mod error;
mod gateway;
mod harness;
mod http;
mod jsonl;
mod mcp;
mod node;
mod random;
mod roots;
mod search;
mod time;
mod transcript;
mod uplink;

/// Runs the `loggia` command with this process's arguments.
pub fn run() -> std::process::ExitCode {
    cli::run()
}
