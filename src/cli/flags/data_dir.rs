//! The `--data-dir` flag, and `--config`, whose file may give the data folder too.

use std::path::PathBuf;

use clap::Args;

use crate::store::data_dir::DataDir;

#[derive(Args, Clone)]
pub(crate) struct DataDirFlag {
    /// The folder where loggia keeps its own data [default: the platform's data folder]
    #[arg(long, env = "LOGGIA_DATA_DIR", value_name = "DIR", global = true)]
    data_dir: Option<PathBuf>,
    /// The configuration file [default: ~/.config/loggia/config.toml, or on Windows
    /// %APPDATA%\loggia\config.toml]
    #[arg(long, env = "LOGGIA_CONFIG", value_name = "FILE", global = true)]
    pub config: Option<PathBuf>,
}

impl DataDirFlag {
    /// Returns the given folder, or the platform's default.
    pub fn resolve(&self) -> anyhow::Result<DataDir> {
        DataDir::new(self.data_dir.clone())
    }
}
