//! `loggia man` prints the manual page, or writes a page for every command.

use std::path::PathBuf;

use anyhow::Context;
use clap::Args;

#[derive(Args)]
pub(crate) struct ManCommand {
    /// Write a page for every command into this folder [default: print loggia(1)]
    folder: Option<PathBuf>,
}

impl ManCommand {
    /// `cli` is the definition of the whole command line.
    pub fn run(self, cli: clap::Command) -> anyhow::Result<()> {
        let Some(folder) = self.folder else {
            return Ok(clap_mangen::Man::new(cli).render(&mut std::io::stdout())?);
        };
        std::fs::create_dir_all(&folder)
            .and_then(|()| clap_mangen::generate_to(cli, &folder))
            .with_context(|| format!("cannot write to {}", folder.display()))
    }
}
