//! The list of commands, as the argument parser sees it. The doc comments are the `--help` text.

use clap::{Parser, Subcommand};

use super::commands::{
    alert, audit, blame, close, completions, doctor, export, gateway, hook, ls, man, mcp, open,
    push, register, search, serve, setup, start, status, stop, tail, token, usage, wait, workspace,
};

/// Serves coding agents' transcripts, live. With no command, it runs `serve`.
#[derive(Parser)]
#[command(name = "loggia", version, args_conflicts_with_subcommands = true)]
pub(super) struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub serve: serve::ServeCommand,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Run a node in the background, and print its dashboard's link
    Start(start::StartCommand),
    /// Stop the node that is running
    Stop(stop::StopCommand),
    /// Say whether a node is running, where, and what its sessions are doing
    Status(status::StatusCommand),
    /// Run a node in this terminal
    Serve(serve::ServeCommand),
    /// Serve a fleet's workspaces, with no transcripts of its own
    Gateway(gateway::GatewayCommand),
    /// Send the chosen transcripts to a gateway, wait until they are stored, and exit
    Push(push::PushCommand),
    /// List transcripts, the latest activity first
    Ls(ls::LsCommand),
    /// Print a session once it, or any, needs you or is in another state
    Wait(wait::WaitCommand),
    /// Make a session count as ended until its next entry
    Close(close::CloseCommand),
    /// Add loggia's hooks to each harness's settings, so that prompts and exits are seen
    Setup(setup::SetupCommand),
    /// Send a test alert
    Alert(alert::AlertCommand),
    /// Print a transcript's last entries, or follow it
    Tail(tail::TailCommand),
    /// Find entries by their words, the newest first
    Search(search::SearchCommand),
    /// Say which session and prompt added each line of a file
    Blame(blame::BlameCommand),
    /// Print a transcript as Markdown, HTML, JSONL or ATIF
    Export(export::ExportCommand),
    /// Add up tokens and list prices by day, project, model or session
    Usage(usage::UsageCommand),
    /// Open the dashboard in a browser, signed in
    Open(open::OpenCommand),
    /// Report which folders were found and which records are unknown
    Doctor(doctor::DoctorCommand),
    /// Add, list, rotate and remove workspaces
    Workspace(workspace::WorkspaceCommand),
    /// Create, list and revoke tokens
    Token(token::TokenCommand),
    /// Verify the audit log
    Audit(audit::AuditCommand),
    /// Link a work item to a session
    Register(register::RegisterCommand),
    /// Take an event from a harness's hook, and register a session that starts
    Hook(hook::HookCommand),
    /// Serve MCP on standard input and output
    Mcp(mcp::McpCommand),
    /// Print a shell's completion script
    Completions(completions::CompletionsCommand),
    /// Print the manual page
    Man(man::ManCommand),
}
