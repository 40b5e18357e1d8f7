//! `loggia workspace`

use std::path::PathBuf;

use clap::{Args, Subcommand};

use super::{
    real_path,
    store::Store,
    terminal::{plain, print_json, print_table},
};
use crate::store::access::{Name, Workspace, WorkspaceKind};

#[derive(Args)]
pub(super) struct Workspaces {
    #[command(subcommand)]
    verb: Verb,
    #[command(flatten)]
    store: Store,
}

#[derive(Subcommand)]
enum Verb {
    /// Add a workspace, and print its token
    Add {
        id: Name,
        /// Hold this node's transcripts that start in DIR or below [default: a remote node's]
        #[arg(long, env = "LOGGIA_CWD", value_name = "DIR")]
        cwd: Option<PathBuf>,
        /// Store what its nodes push, so that they need no open port and may go away
        #[arg(long, env = "LOGGIA_PUSH", value_parser = clap::builder::FalseyValueParser::new())]
        push: bool,
        /// Hold only this harness's transcripts
        #[arg(long, env = "LOGGIA_RUNTIME")]
        runtime: Option<Name>,
    },
    /// List the org's workspaces
    List,
    /// Revoke a workspace's token, and print a new one
    Rotate { id: Name },
    /// Remove a workspace, and revoke every token that names it
    Remove { id: Name },
}

impl Workspaces {
    pub async fn run(self) -> anyhow::Result<()> {
        let Self { verb, store } = self;
        let is_local = matches!(verb, Verb::Add { cwd: Some(_), .. });
        anyhow::ensure!(
            !is_local || store.database.url.is_none(),
            "a local workspace is in its node's own data folder; leave out --cwd or --database"
        );
        store
            .administer(async |admin| match verb {
                Verb::Add { id, cwd, push, runtime } => {
    let kind = match (&cwd, push) {
        (Some(_), true) => anyhow::bail!("--cwd and --push do not go together; a pushed workspace's node chooses its directory"),
        (Some(_), false) => WorkspaceKind::Local,
        (None, true) => WorkspaceKind::Pushed,
        (None, false) => WorkspaceKind::Remote,
    };
    store.print(
                        &admin
                            .add_workspace(
                                &id,
                                kind,
                                cwd.as_deref().map(real_path).transpose()?,
                                runtime,
                            )
                            .await?,
                    )
                }
                Verb::List if store.format.json => {
                    admin.workspaces().await?.iter().try_for_each(print_json)
                }
                Verb::List => {
                    let row = |Workspace { id, kind, runtime, cwd, url, .. }| {
                        vec![
                            plain(id),
                            plain(kind.name()),
                            plain(runtime.unwrap_or("any".into())),
                            plain(cwd.or(url).unwrap_or_default()),
                        ]
                    };
                    print_table(
                        &["ID", "KIND", "RUNTIME", "WHERE"],
                        admin.workspaces().await?.into_iter().map(row).collect(),
                    )
                }
                Verb::Rotate { id } => store.print(&admin.rotate_workspace(&id).await?),
                Verb::Remove { id } => Ok(admin.remove_workspace(&id).await?),
            })
            .await
    }
}
