//! The flags that limit a command to some of the transcripts.

use std::path::PathBuf;

use clap::Args;

use super::cwd::resolve_cwd;
use crate::model::project_from_path;

#[derive(Args)]
pub(crate) struct FilterFlags {
    /// Only transcripts of this harness, such as claude-code
    #[arg(long, env = "LOGGIA_RUNTIME")]
    runtime: Option<String>,
    /// Only transcripts that started in this directory or below
    #[arg(long, env = "LOGGIA_CWD", value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// Only transcripts of the project in this directory, in any of its worktrees
    #[arg(long, env = "LOGGIA_PROJECT", value_name = "DIR")]
    project: Option<PathBuf>,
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
        if let Some(project) = &self.project {
            query.push(("project", project_from_path(&resolve_cwd(project)?)));
        }
        Ok(query)
    }
}
