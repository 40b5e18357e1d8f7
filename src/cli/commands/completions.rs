//! `loggia completions` prints a shell's completion script.

use std::io::Write;

use clap::Args;
use clap_complete::Shell;

#[derive(Args)]
pub(crate) struct CompletionsCommand {
    /// The shell that the script is for
    shell: Shell,
}

impl CompletionsCommand {
    /// `cli` is the definition of the whole command line.
    pub fn run(self, mut cli: clap::Command) -> anyhow::Result<()> {
        // The script goes to a buffer first, because the generator panics if its output closes.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut cli, "loggia", &mut script);
        Ok(std::io::stdout().write_all(&script)?)
    }
}
