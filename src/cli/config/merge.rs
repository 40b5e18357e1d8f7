//! Adds to a command's arguments the file's settings that no flag or variable has overridden.

use std::{ffi::OsString, path::PathBuf};

use clap::{Arg, ArgMatches, Command, parser::ValueSource};

use super::file;
use crate::cli::background::Launch;

/// Commands that run no service take only these keys, if they have such a flag. Their `--cwd` and
/// `--workspace` mean something else than those of `serve`.
const KEYS_FOR_EVERY_COMMAND: [&str; 4] = ["data-dir", "database", "root", "prices"];

/// A node that is started on demand takes only these keys. The others would let more callers in,
/// contact a gateway, or delete what is stored.
const KEYS_ON_DEMAND: [&str; 13] = [
    "data-dir",
    "root",
    "poll",
    "keep",
    "stuck-after",
    "no-search",
    "prices",
    "max-streams",
    "quota",
    "ca-cert",
    "allow-upstream",
    "deny-upstream",
    "log-level",
];

/// `--join` needs exactly one of these, so giving either overrides both.
const ALTERNATIVES: [&str; 2] = ["cwd", "all"];

/// Returns the arguments with the file's flags added. If the arguments are wrong by themselves,
/// they are returned for the real parser to report.
pub(crate) fn add_flags(
    cli: &Command,
    mut arguments: Vec<OsString>,
) -> anyhow::Result<Vec<OsString>> {
    // Errors are ignored, because the file may supply a flag that another flag requires.
    let Ok(matches) = cli
        .clone()
        .ignore_errors(true)
        .try_get_matches_from(&arguments)
    else {
        return Ok(arguments);
    };
    let subcommand = matches
        .subcommand()
        .and_then(|(name, matches)| Some((cli.find_subcommand(name)?, matches)));
    let (command, matches) = subcommand.unwrap_or((cli, &matches));
    let given = Given { command, matches };

    let wanted = given.wanted_keys();
    let is_demo = matches!(matches.try_get_one("demo"), Ok(Some(true)));
    if wanted.is_empty() || is_demo {
        return Ok(arguments);
    }
    let chosen = matches.try_get_one::<PathBuf>("config").ok().flatten();
    let Some(path) = chosen.cloned().or_else(file::default_path) else {
        return Ok(arguments);
    };

    let known: Vec<&Arg> = ["serve", "gateway"]
        .into_iter()
        .filter_map(|name| cli.find_subcommand(name))
        .flat_map(Command::get_arguments)
        .filter(|flag| !flag.is_hide_set() && !matches!(flag.get_long(), Some("config" | "demo")))
        .collect();
    let flags = file::read_flags(&path, &known, &wanted)?;
    // The flags go first, because an argument after `--` would not be read as a flag.
    let start = if subcommand.is_some() { 2 } else { 1 };
    arguments.splice(start..start, flags);
    Ok(arguments)
}

/// A command, and what its flags and variables gave.
struct Given<'a> {
    command: &'a Command,
    matches: &'a ArgMatches,
}

impl<'a> Given<'a> {
    fn wanted_keys(&self) -> Vec<&'a str> {
        self.command
            .get_arguments()
            .filter_map(Arg::get_long)
            .filter(|key| self.takes(key) && !self.overrides(key))
            .collect()
    }

    fn takes(&self, key: &str) -> bool {
        if matches!(
            self.matches.try_get_one("background"),
            Ok(Some(Launch::OnDemand))
        ) {
            return KEYS_ON_DEMAND.contains(&key);
        }
        self.runs_service() || KEYS_FOR_EVERY_COMMAND.contains(&key)
    }

    fn runs_service(&self) -> bool {
        matches!(
            self.command.get_name(),
            "loggia" | "serve" | "start" | "gateway"
        )
    }

    fn overrides(&self, key: &str) -> bool {
        if ALTERNATIVES.contains(&key) {
            return ALTERNATIVES.iter().any(|key| self.has(key));
        }
        // Whoever names a data folder to administer does not mean the gateway's database.
        let names_folder = key == "database" && !self.runs_service() && self.has("data-dir");
        names_folder || self.has(key)
    }

    fn has(&self, key: &str) -> bool {
        self.command
            .get_arguments()
            .filter(|flag| flag.get_long() == Some(key))
            .filter_map(|flag| self.matches.value_source(flag.get_id().as_str()))
            .any(|source| source != ValueSource::DefaultValue)
    }
}
