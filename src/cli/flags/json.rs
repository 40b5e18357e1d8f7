//! The `--json` flag.

use clap::{Args, builder::FalseyValueParser};

#[derive(Args, Clone, Copy)]
pub(crate) struct JsonFlag {
    /// Print one JSON object per line
    #[arg(long, env = "LOGGIA_JSON", global = true, value_parser = FalseyValueParser::new())]
    pub json: bool,
}
