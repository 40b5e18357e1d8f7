//! The `--data-dir` flag, and `--config`, whose file may give the data folder too.

use std::path::PathBuf;

use anyhow::Context;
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
    /// Returns the flags that make another command use the same folder and file, from anywhere.
    pub fn to_flags(&self) -> anyhow::Result<Vec<String>> {
        let mut flags = Vec::new();
        for (flag, path) in [("--data-dir", &self.data_dir), ("--config", &self.config)] {
            if let Some(path) = path {
                let path = std::path::absolute(path)?.into_os_string().into_string();
                flags.extend([
                    flag.into(),
                    path.ok().with_context(|| format!("{flag} is not UTF-8"))?,
                ]);
            }
        }
        Ok(flags)
    }

    /// Returns the given folder, or the platform's default.
    pub fn resolve(&self) -> anyhow::Result<DataDir> {
        DataDir::new(self.data_dir.clone())
    }
}
