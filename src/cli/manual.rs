//! `loggia completions` and `loggia man`

use std::{io::Write, path::PathBuf};

use anyhow::Context;
use clap::{Args, CommandFactory};
use clap_complete::Shell;

use super::Cli;

#[derive(Args)]
pub(super) struct Completions {
    shell: Shell,
}

#[derive(Args)]
pub(super) struct Man {
    /// Write a page for every command into this folder [default: print loggia(1)]
    folder: Option<PathBuf>,
}

impl Completions {
    pub fn run(self) -> anyhow::Result<()> {
        // The generator panics if its output closes.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "loggia", &mut script);
        Ok(std::io::stdout().write_all(&script)?)
    }
}

impl Man {
    pub fn run(self) -> anyhow::Result<()> {
        let Some(folder) = self.folder else {
            return Ok(clap_mangen::Man::new(Cli::command()).render(&mut std::io::stdout())?);
        };
        std::fs::create_dir_all(&folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &folder))
            .with_context(|| format!("cannot write to {}", folder.display()))
    }
}
