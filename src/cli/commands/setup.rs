//! `loggia setup` adds loggia's hooks to each harness's settings, or removes them.

use std::io::Write;

use anyhow::{Context, ensure};
use clap::Args;

use crate::{
    cli::{
        flags::DataDirFlag,
        output::{count_with_noun, print_notice, sanitized_line},
        setup::{Action, Created, Invocation, Item},
    },
    ingest::harness::{self, Settings},
    store::data_dir::DataDir,
};

#[derive(Args)]
pub(crate) struct SetupCommand {
    /// The harnesses to set up [default: each whose folder exists]
    #[arg(value_name = "RUNTIME", value_parser = parse_runtime)]
    runtimes: Vec<&'static str>,
    /// Also add loggia's MCP server, with which agents can read every session
    #[arg(long)]
    mcp: bool,
    /// Also have the system start a node when you log in
    #[arg(long)]
    at_login: bool,
    /// Take out all that was added. With --mcp or --at-login, take out only that
    #[arg(long)]
    remove: bool,
    /// Print the changes, and make none
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    data_dir: DataDirFlag,
}

/// The progress of one run.
struct Run {
    action: Action,
    is_dry: bool,
    data_dir: DataDir,
    created: Created,
    changes: usize,
    failures: usize,
}

impl SetupCommand {
    pub fn run(self) -> anyhow::Result<()> {
        let loggia = Invocation::new(&self.data_dir)?;
        let data_dir = self.data_dir.resolve()?;
        let mut run = Run {
            action: if self.remove {
                Action::Remove
            } else {
                Action::Add
            },
            is_dry: self.dry_run,
            created: Created::load(&data_dir),
            data_dir,
            changes: 0,
            failures: 0,
        };
        let removes_all = self.remove && !self.mcp && !self.at_login;
        let harnesses = self.harnesses()?;
        ensure!(
            !harnesses.is_empty() || self.remove || self.at_login,
            "found no harness's folder; name one of {}",
            runtimes_with_setup().join(", ")
        );
        for (runtime, settings) in &harnesses {
            if !self.remove || removes_all {
                let has_changed = run.apply(runtime, &Item::hooks(runtime, settings, &loggia)?)?;
                if has_changed && !self.remove {
                    print_line(&format!("{runtime}: {}", settings.advice))?;
                }
            }
            if (self.mcp || removes_all)
                && let Some(server) = Item::mcp_server(settings, &loggia)?
            {
                run.apply(runtime, &server)?;
            }
        }
        if self.at_login || (removes_all && self.runtimes.is_empty()) {
            run.apply("loggia", &Item::login(&loggia)?)?;
        }
        if run.changes + run.failures == 0 {
            print_line("Nothing needs to change.")?;
        }
        if !self.remove {
            self.print_next_steps(&run.data_dir, &harnesses)?;
        }
        let files = count_with_noun(run.failures, "file was", "files were");
        ensure!(run.failures == 0, "{files} left unchanged");
        Ok(())
    }

    fn harnesses(&self) -> anyhow::Result<Vec<(&'static str, Settings)>> {
        let mut chosen = Vec::new();
        for harness in harness::ALL {
            let (runtime, Some(setup)) = (harness.layout().runtime, harness.features().setup)
            else {
                continue;
            };
            let settings = setup.settings().context("cannot find a home folder")?;
            if self.runtimes.contains(&runtime)
                || (self.runtimes.is_empty() && settings.folder.is_dir())
            {
                chosen.push((runtime, settings));
            }
        }
        Ok(chosen)
    }

    fn print_next_steps(
        &self,
        data_dir: &DataDir,
        harnesses: &[(&str, Settings)],
    ) -> anyhow::Result<()> {
        if self.mcp {
            for (runtime, _) in harnesses
                .iter()
                .filter(|(_, settings)| settings.mcp.is_none())
            {
                print_line(&format!(
                    "{runtime}: add `loggia mcp` to its MCP servers yourself."
                ))?;
            }
            print_line(
                "With the MCP server, these agents can read every session on this machine.",
            )?;
        }
        if data_dir.running_service().is_none() {
            print_line("Hooks never start a node. Run `loggia start` to start one now.")?;
        }
        Ok(())
    }
}

impl Run {
    /// Returns whether the item's file changed. A file that cannot be changed is reported, and does
    /// not stop the others.
    fn apply(&mut self, owner: &str, item: &Item) -> anyhow::Result<bool> {
        let path = item.path.display();
        match self.change(item) {
            Ok(false) => return Ok(false),
            Ok(true) => self.changes += 1,
            Err(error) => {
                self.failures += 1;
                print_notice(&format!("cannot change {path}: {error:#}"));
                return Ok(false);
            }
        }
        let (verb, preposition) = match (self.action, self.is_dry) {
            (Action::Add, false) => ("added", "to"),
            (Action::Add, true) => ("would add", "to"),
            (Action::Remove, false) => ("removed", "from"),
            (Action::Remove, true) => ("would remove", "from"),
        };
        print_line(&format!(
            "{owner}: {verb} {} {preposition} {path}",
            item.description
        ))?;
        Ok(true)
    }

    fn change(&mut self, item: &Item) -> anyhow::Result<bool> {
        let mut created = self.created.clone();
        let Some(change) = item.plan(self.action, &mut created)? else {
            return Ok(false);
        };
        if !self.is_dry {
            change.write()?;
            if created != self.created
                && let Err(error) = created.save(&self.data_dir)
            {
                print_notice(&format!("{error:#}"));
            }
        }
        self.created = created;
        Ok(true)
    }
}

fn print_line(text: &str) -> std::io::Result<()> {
    writeln!(std::io::stdout(), "{}", sanitized_line(text))
}

fn parse_runtime(name: &str) -> Result<&'static str, String> {
    harness::canonical_runtime(name)
        .filter(|runtime| runtimes_with_setup().contains(runtime))
        .ok_or_else(|| format!("give one of {}", runtimes_with_setup().join(", ")))
}

fn runtimes_with_setup() -> Vec<&'static str> {
    let with_setup = harness::ALL
        .iter()
        .filter(|harness| harness.features().setup.is_some());
    with_setup.map(|harness| harness.layout().runtime).collect()
}
