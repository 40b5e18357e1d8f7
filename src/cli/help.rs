//! Arranges `--help`: the commands grouped by task, and an example for each.

use std::fmt::Write;

use clap::{Command, CommandFactory};

use super::arguments::Cli;

/// Each task's heading, with an example of each of its commands. An example starts with the name of
/// its command.
const TASKS: [(&str, &[&str]); 7] = [
    (
        "See what your agents are doing",
        &["ls --state waiting", "tail -f", "open"],
    ),
    (
        "Be told when one needs you",
        &[
            "setup --mcp --at-login",
            "wait --timeout 1h",
            "alert test",
            "close 0f1c",
        ],
    ),
    (
        "Review what they did",
        &[
            "search overflow --cwd ~/shop",
            "blame src/cart.py -L 10,20",
            "export --format html 0f1c",
            "usage --days 7 --by model",
        ],
    ),
    (
        "Run a node",
        &[
            "start --keep",
            "status --json",
            "stop",
            "serve --listen 127.0.0.1:8000",
            "doctor",
        ],
    ),
    (
        "Connect agents and scripts",
        &[
            "mcp",
            "register github:octo/shop#35 --session FULL_ID",
            "hook --ref github:octo/shop#35",
        ],
    ),
    (
        "Share transcripts and run a fleet",
        &[
            "workspace add shop --cwd ~/shop",
            "token create --role read --name ci --expires 30d",
            "gateway --listen 0.0.0.0:5644 --expose",
            "push --join https://loggia.example --workspace shop --all",
            "audit verify",
        ],
    ),
    (
        "Set up your shell",
        &["completions zsh", "man ~/.local/share/man/man1"],
    ),
];

const CLOSING_ADVICE: &str = "\
Start with `loggia ls`. Commands that read transcripts start a node if none is running.
`loggia COMMAND --help` lists a command's flags, and `loggia --version` prints the version.
With no command, loggia takes the flags of `serve`.";

/// Returns the definition of the whole command line.
pub(super) fn command_line() -> Command {
    let mut cli = Cli::command();
    let header = *cli.get_styles().get_header();
    let literal = *cli.get_styles().get_literal();
    // clap can list commands under only one heading, so the list is written into its template.
    let mut template = String::from("{about}\n\n{usage-heading} loggia [COMMAND] [OPTIONS]\n");
    for (task, examples) in TASKS {
        let _ = writeln!(template, "\n{header}{task}:{header:#}");
        for example in examples {
            let name = command_name(example);
            cli = cli.mut_subcommand(name, |command| {
                let about = command.get_about().cloned().unwrap_or_default();
                let _ = writeln!(template, "  {literal}{name:12}{literal:#} {about}");
                command.after_help(format!("{header}Example:{header:#}\n  loggia {example}"))
            });
        }
    }
    cli.help_template(format!("{template}\n{CLOSING_ADVICE}"))
}

fn command_name(example: &str) -> &str {
    example.split_once(' ').map_or(example, |(name, _)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_has_an_example_that_parses() {
        let examples = TASKS.iter().flat_map(|(_, examples)| *examples);
        let mut listed = Vec::new();
        for example in examples {
            let arguments = ["loggia"].into_iter().chain(example.split(' '));
            if let Err(error) = command_line().try_get_matches_from(arguments) {
                panic!("{example}: {error}");
            }
            listed.push(command_name(example));
        }
        let cli = Cli::command();
        let mut defined: Vec<_> = cli.get_subcommands().map(Command::get_name).collect();
        listed.sort_unstable();
        defined.sort_unstable();
        assert_eq!(listed, defined);
    }
}
