//! The commands with which other programs run loggia.

use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::Args;

use crate::{cli::flags::DataDirFlag, ingest::harness::Shell};

/// This flag does nothing. It tells what `loggia setup` added from what a user wrote.
pub(super) const MARKER: &str = "--from-setup";

#[derive(Args)]
pub(crate) struct MarkerFlag {
    #[arg(long, hide = true)]
    from_setup: bool,
}

pub(crate) struct Invocation {
    pub(super) program: String,
    /// The flags that name the data folder.
    pub(super) flags: Vec<String>,
}

impl Invocation {
    pub fn new(data_dir: &DataDirFlag) -> anyhow::Result<Self> {
        let own = std::env::current_exe().context("cannot find loggia's own program")?;
        let program = link_in_path(&own)
            .unwrap_or(own)
            .into_os_string()
            .into_string();
        Ok(Self {
            program: program
                .ok()
                .context("the path of loggia's program is not UTF-8")?,
            flags: data_dir.to_flags()?,
        })
    }

    /// Returns the arguments of a command, without the program.
    pub(super) fn arguments(&self, command: &[&str]) -> Vec<String> {
        let flags = self.flags.iter().map(String::as_str);
        command
            .iter()
            .copied()
            .chain(flags)
            .chain([MARKER])
            .map(Into::into)
            .collect()
    }

    /// Returns a shell's command that succeeds in silence even if loggia has been removed.
    pub(super) fn shell_command(&self, shell: Shell, command: &[&str]) -> anyhow::Result<String> {
        let words = [vec![self.program.clone()], self.arguments(command)].concat();
        let words = words.iter().map(String::as_str);
        Ok(match shell {
            Shell::Posix => format!("{} 2>/dev/null || true", shlex::try_join(words)?),
            Shell::PowerShell => {
                let quoted: Vec<_> = words.map(quote_for_powershell).collect();
                format!(
                    "try {{ & {} 2>$null }} catch {{}}; exit 0",
                    quoted.join(" ")
                )
            }
        })
    }
}

/// PowerShell ends a string at a typographic quote too, and takes any doubled quote as one.
fn quote_for_powershell(word: &str) -> String {
    let mut quoted = String::from("'");
    for character in word.chars() {
        if matches!(character, '\'' | '\u{2018}'..='\u{201b}') {
            quoted.push(character);
        }
        quoted.push(character);
    }
    quoted + "'"
}

/// Returns the entry of `PATH` that leads to this program. A package manager keeps that in place,
/// whereas the program's own path may change with each version.
fn link_in_path(program: &Path) -> Option<PathBuf> {
    let (name, target) = (program.file_name()?, program.canonicalize().ok()?);
    std::env::split_paths(&std::env::var_os("PATH")?)
        .filter(|folder| folder.is_absolute())
        .map(|folder| folder.join(name))
        .find(|candidate| candidate.canonicalize().is_ok_and(|path| path == target))
}
