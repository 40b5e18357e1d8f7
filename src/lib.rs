//! Serves coding agents' transcripts, live. `docs/architecture.md` is the map of the code.

mod alerts;
mod api;
mod cli;
mod fleet;
mod ingest;
mod model;
mod node;
mod store;
mod support;

/// Runs the `loggia` command with this process's arguments.
pub fn run() -> std::process::ExitCode {
    cli::run()
}
