//! `loggia start` runs a node in the background.

use std::io::Write;

use anyhow::ensure;
use clap::Args;

use super::{open::new_sign_in_link, serve::ServeCommand};
use crate::cli::{
    background::{Started, start_requested},
    flags::{local_client, report_if_older},
    output::{open_in_browser, print_notice},
};

#[derive(Args)]
pub(crate) struct StartCommand {
    #[command(flatten)]
    serve: ServeCommand,
}

impl StartCommand {
    pub async fn run(self) -> anyhow::Result<()> {
        ensure!(
            !self.serve.demo,
            "the demo runs only in the foreground; run `loggia --demo`"
        );
        let data_dir = self.serve.data_dir.resolve()?;
        // The first two arguments are the program and `start`.
        let flags = std::env::args_os().skip(2);
        let Started { address, is_new } = start_requested(&data_dir, flags).await?;
        ensure!(
            !data_dir.belongs_to_gateway(),
            "a gateway is running on {}; stop it, or choose another --data-dir",
            data_dir.path().display()
        );
        if !is_new {
            print_notice(
                "a node was already running, and keeps its settings; to change them, run \
                 `loggia stop` first",
            );
            report_if_older(&address);
        }
        let link = new_sign_in_link(&local_client(&data_dir, &address)?).await?;
        writeln!(
            std::io::stdout(),
            "listening on {}\ndashboard at {link}",
            address.url
        )?;
        if self.serve.open {
            open_in_browser(&link);
        }
        Ok(())
    }
}
