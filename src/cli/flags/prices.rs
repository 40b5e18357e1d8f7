//! The flag that names a file of prices.
#![expect(clippy::disallowed_methods, reason = "the user names this file")]

use std::path::PathBuf;

use anyhow::Context;
use clap::Args;

use super::path::absolute_path;
use crate::model::Prices;

#[derive(Args)]
pub(crate) struct PricesFlag {
    /// Newer or private prices of models, in the JSON form of genai-prices
    #[arg(long, env = "LOGGIA_PRICES", value_name = "FILE", value_parser = absolute_path())]
    prices: Option<PathBuf>,
}

impl PricesFlag {
    /// Call this before any transcript is read.
    pub fn install(&self) -> anyhow::Result<()> {
        let Some(path) = &self.prices else {
            return Ok(());
        };
        let install = || Prices::install(&std::fs::read_to_string(path)?);
        install().with_context(|| format!("cannot read the prices in {}", path.display()))
    }
}
