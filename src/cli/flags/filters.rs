//! The flags that limit a command to some of the transcripts.

use std::path::PathBuf;

use clap::Args;

use super::cwd::resolve_cwd;

#[derive(Args)]
pub(crate) struct FilterFlags {
    /// Only transcripts of this harness, such as claude-code
    #[arg(long, env = "LOGGIA_RUNTIME")]
    runtime: Option<String>,
    /// Only transcripts that started in this directory or below
    #[arg(long, env = "LOGGIA_CWD", value_name = "DIR")]
    cwd: Option<PathBuf>,
}

impl FilterFlags {
    /// Returns the filters as query parameters.
    pub fn to_query(&self) -> anyhow::Result<Vec<(&'static str, String)>> {
        let mut query = Vec::new();
        if let Some(runtime) = &self.runtime {
            query.push(("runtime", runtime.clone()));
        }
        if let Some(cwd) = &self.cwd {
            query.push(("cwd", resolve_cwd(cwd)?));
        }
        Ok(query)
    }
}
