//! The command line: a file for each verb.

mod audit;
mod connection;
mod conversation;
mod demo;
mod doctor;
mod export;
mod files;
mod gateway;
mod hook;
mod join;
mod ls;
mod manual;
mod open;
mod process;
mod progress;
mod push;
mod register;
mod search;
mod serve;
mod service;
mod service_flags;
mod source;
mod store;
mod tail;
mod terminal;
mod token;
mod usage;
mod workspace;

use std::{path::Path, process::ExitCode};

use anyhow::Context;
use clap::{Parser, Subcommand};
use connection::Connection;

/// Serves coding agents' transcripts, live. With no command, it runs `serve`.
#[derive(Parser)]
#[command(name = "loggia", version, args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    serve: serve::Serve,
}

#[derive(Subcommand)]
enum Command {
    /// Serve this machine's transcripts
    Serve(serve::Serve),
    /// Serve a fleet's workspaces, with no transcripts of its own
    Gateway(gateway::RunGateway),
    /// Send every transcript to a gateway, wait until it is stored, and exit
    Push(push::PushOnce),
    /// List transcripts, the latest activity first
    Ls(ls::Ls),
    /// Print a transcript's last entries, or follow it
    Tail(tail::Tail),
    /// Find entries by their words, the newest first
    Search(search::Search),
    /// Print a transcript as Markdown, HTML, JSONL or ATIF
    Export(export::Export),
    /// Add up tokens by day, project and model
    Usage(usage::ShowUsage),
    /// Open the dashboard in a browser, signed in
    Open(open::Open),
    /// Say which roots were found and which records are unknown, with no transcript text
    Doctor(doctor::Doctor),
    /// Add, list, rotate and remove workspaces
    Workspace(workspace::Workspaces),
    /// Create, list and revoke tokens
    Token(token::Tokens),
    /// Verify the audit log
    Audit(audit::AuditLog),
    /// Tie a work item to a session
    Register(register::Register),
    /// Register the session in a Claude Code SessionStart payload on standard input
    Hook(hook::Hook),
    /// Speak MCP on standard input and output, as a client of a running service
    Mcp(Connection),
    /// Print a shell's completion script
    Completions(manual::Completions),
    /// Print the manual page
    Man(manual::Man),
}

pub(crate) fn run() -> ExitCode {
    // A hook that fails shows an error in the harness, and status 2 can block it.
    let is_hook = std::env::args_os()
        .nth(1)
        .is_some_and(|verb| verb == "hook");
    let (problem, status) = match Cli::try_parse() {
        Err(usage) if !usage.use_stderr() => usage.exit(),
        Err(usage) => (first_paragraph(&usage.to_string()), 2),
        Ok(cli) => match execute(cli.command.unwrap_or(Command::Serve(cli.serve))) {
            Ok(()) => return ExitCode::SUCCESS,
            Err(error) if terminal::is_closed_pipe(&error) => return ExitCode::SUCCESS,
            Err(error) => (format!("{error:#}"), 1),
        },
    };
    terminal::remark(&problem);
    ExitCode::from(if is_hook { 0 } else { status })
}

fn first_paragraph(usage: &str) -> String {
    let paragraph = usage
        .trim_start_matches("error: ")
        .split("\n\n")
        .next()
        .unwrap_or_default();
    format!(
        "{} (see --help)",
        paragraph.split_whitespace().collect::<Vec<_>>().join(" ")
    )
}

fn execute(command: Command) -> anyhow::Result<()> {
    let mut runtime = match command {
        Command::Serve(_) | Command::Gateway(_) => tokio::runtime::Builder::new_multi_thread(),
        _ => tokio::runtime::Builder::new_current_thread(),
    };
    let runtime = runtime.enable_all().build()?;
    let outcome = runtime.block_on(async {
        match command {
            Command::Serve(serve) => serve.run().await,
            Command::Gateway(gateway) => gateway.run().await,
            Command::Audit(audit) => audit.run().await,
            Command::Ls(ls) => ls.run().await,
            Command::Open(open) => open.run().await,
            Command::Doctor(doctor) => doctor.run().await,
            Command::Search(search) => search.run().await,
            Command::Export(export) => export.run().await,
            Command::Usage(usage) => usage.run().await,
            Command::Push(push) => push.run().await,
            Command::Tail(tail) => tail.run().await,
            Command::Workspace(workspaces) => workspaces.run().await,
            Command::Token(tokens) => tokens.run().await,
            Command::Register(register) => register.run().await,
            Command::Hook(hook) => hook.run().await,
            Command::Completions(completions) => completions.run(),
            Command::Man(man) => man.run(),
            Command::Mcp(connection) => {
                crate::api::mcp::serve_stdio(move || connection.client()).await
            }
        }
    });
    // The process is about to exit. Dropping the runtime would wait for blocking reads, and shutting
    // it down would make the background threads that use its timers panic.
    std::mem::forget(runtime);
    outcome
}

/// A `--cwd` as a harness records it: with links resolved, if it exists here.
fn real_path(directory: &Path) -> anyhow::Result<String> {
    let path = directory
        .canonicalize()
        .or_else(|_| std::path::absolute(directory))
        .context("--cwd")?;
    Ok(path.display().to_string())
}
