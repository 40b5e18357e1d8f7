//! `loggia stop` ends the service that runs on the data folder, and waits until it has ended.

use anyhow::{bail, ensure};
use clap::Args;

use crate::cli::{flags::DataDirFlag, output::print_notice};

#[derive(Args)]
pub(crate) struct StopCommand {
    #[command(flatten)]
    data_dir: DataDirFlag,
}

impl StopCommand {
    pub fn run(self) -> anyhow::Result<()> {
        let data_dir = self.data_dir.resolve()?;
        let folder = data_dir.path().display();
        if !data_dir.is_in_use() {
            print_notice(&format!("no loggia is running on {folder}"));
            return Ok(());
        }
        let address = data_dir.running_service();
        ensure!(
            address
                .as_ref()
                .is_none_or(|address| address.version.is_some()),
            "the running service is older than `loggia stop`; end it with Ctrl-C or SIGTERM"
        );
        if data_dir.stop_service()? {
            print_notice("stopped");
            return Ok(());
        }
        match address.and_then(|address| address.pid) {
            Some(pid) => bail!("the service has not stopped; it is safe to kill process {pid}"),
            None => {
                bail!("{folder} is still in use, by a node that is starting or by `loggia push`")
            }
        }
    }
}
