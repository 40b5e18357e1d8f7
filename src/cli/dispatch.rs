//! Parses the arguments, runs the chosen command, and reports a failure in one line.

use std::process::ExitCode;

use clap::FromArgMatches;

use super::{
    arguments::{Cli, Command},
    config, help,
    output::{is_closed_pipe, print_notice},
};
use crate::support::platform;

const STATUS_COMMAND_FAILED: u8 = 1;
const STATUS_BAD_ARGUMENTS: u8 = 2;

pub(crate) fn run() -> ExitCode {
    // `loggia hook` always exits with 0, even after a panic, because harnesses take other statuses
    // as a denial. The raw argument is read because parsing may be what fails.
    if std::env::args_os()
        .nth(1)
        .is_some_and(|command| command == "hook")
    {
        let _ = std::panic::catch_unwind(parse_and_run);
        return ExitCode::SUCCESS;
    }
    parse_and_run()
}

fn parse_and_run() -> ExitCode {
    let mut definition = help::command_line();
    let arguments = match config::add_flags(&definition, std::env::args_os().collect()) {
        Ok(arguments) => arguments,
        Err(error) => return fail(&format!("{error:#}"), STATUS_BAD_ARGUMENTS),
    };
    let matches = definition.try_get_matches_from_mut(arguments);
    let cli = match matches.and_then(|matches| Cli::from_arg_matches(&matches)) {
        Ok(cli) => cli,
        // clap reports `--help` and `--version` as errors that go to standard output.
        Err(help) if !help.use_stderr() => help.exit(),
        Err(error) => return fail(&summarize_argument_error(&error), STATUS_BAD_ARGUMENTS),
    };
    let command = cli.command.unwrap_or(Command::Serve(cli.serve));
    match run_on_new_runtime(command) {
        Ok(status) => status,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => fail(&format!("{error:#}"), STATUS_COMMAND_FAILED),
    }
}

/// Prints `message`, and returns the status to exit with.
fn fail(message: &str, status: u8) -> ExitCode {
    print_notice(message);
    ExitCode::from(status)
}

/// Returns the first paragraph of clap's message, on one line.
fn summarize_argument_error(error: &clap::Error) -> String {
    let message = error.to_string();
    let mut paragraphs = message.trim_start_matches("error: ").split("\n\n");
    let first_paragraph = paragraphs.next().unwrap_or_default();
    let words: Vec<_> = first_paragraph.split_whitespace().collect();
    format!("{} (see --help)", words.join(" "))
}

fn run_on_new_runtime(command: Command) -> anyhow::Result<ExitCode> {
    let mut builder = match command {
        Command::Serve(_) | Command::Gateway(_) => {
            platform::limit_retained_memory();
            tokio::runtime::Builder::new_multi_thread()
        }
        _ => tokio::runtime::Builder::new_current_thread(),
    };
    let runtime = builder.enable_all().build()?;
    let outcome = runtime.block_on(run_command(command));
    // The process is about to exit. Dropping the runtime would wait for blocking reads, and
    // shutting it down would make the background threads that use its timers panic.
    std::mem::forget(runtime);
    outcome
}

async fn run_command(command: Command) -> anyhow::Result<ExitCode> {
    let outcome = match command {
        Command::Status(status) => return status.run().await,
        Command::Wait(wait) => return wait.run().await,
        Command::Close(close) => close.run().await,
        Command::Setup(setup) => setup.run(),
        Command::Alert(alert) => alert.run().await,
        Command::Start(start) => start.run().await,
        Command::Stop(stop) => stop.run(),
        Command::Serve(serve) => serve.run().await,
        Command::Gateway(gateway) => gateway.run().await,
        Command::Push(push) => push.run().await,
        Command::Ls(ls) => ls.run().await,
        Command::Tail(tail) => tail.run().await,
        Command::Search(search) => search.run().await,
        Command::Blame(blame) => blame.run().await,
        Command::Export(export) => export.run().await,
        Command::Usage(usage) => usage.run().await,
        Command::Open(open) => open.run().await,
        Command::Doctor(doctor) => doctor.run().await,
        Command::Workspace(workspace) => workspace.run().await,
        Command::Token(token) => token.run().await,
        Command::Audit(audit) => audit.run().await,
        Command::Register(register) => register.run().await,
        Command::Hook(hook) => hook.run().await,
        Command::Mcp(mcp) => mcp.run().await,
        Command::Completions(completions) => completions.run(help::command_line()),
        Command::Man(man) => man.run(help::command_line()),
    };
    outcome.map(|()| ExitCode::SUCCESS)
}
