//! `loggia workspace` adds, lists and removes workspaces, and rotates their tokens. It opens the
//! database itself, so no service needs to be running.

use std::path::PathBuf;

use anyhow::{bail, ensure};
use clap::{Args, Subcommand};

use crate::{
    cli::{
        flags::{AdminFlags, resolve_cwd},
        output::{Cell, print_json, print_table},
    },
    store::access::{Admin, Name, Workspace, WorkspaceKind},
};

#[derive(Args)]
pub(crate) struct WorkspaceCommand {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    flags: AdminFlags,
}

#[derive(Subcommand)]
enum Action {
    /// Add a workspace, and print its token
    Add {
        /// The new workspace's id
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

impl WorkspaceCommand {
    pub async fn run(self) -> anyhow::Result<()> {
        let Self { action, flags } = self;
        let adds_local_workspace = matches!(action, Action::Add { cwd: Some(_), .. });
        ensure!(
            !adds_local_workspace || flags.database.url.is_none(),
            "a local workspace is in its node's own data folder; leave out --cwd or --database"
        );
        flags
            .with_admin(async |admin| action.run(admin, &flags).await)
            .await
    }
}

impl Action {
    async fn run(self, admin: &Admin, flags: &AdminFlags) -> anyhow::Result<()> {
        match self {
            Self::Add {
                id,
                cwd,
                push,
                runtime,
            } => {
                let kind = match (&cwd, push) {
                    (Some(_), true) => bail!(
                        "--cwd and --push do not go together; \
                         a pushed workspace's node chooses its directory"
                    ),
                    (Some(_), false) => WorkspaceKind::Local,
                    (None, true) => WorkspaceKind::Pushed,
                    (None, false) => WorkspaceKind::Remote,
                };
                let cwd = cwd.as_deref().map(resolve_cwd).transpose()?;
                flags.print_token(&admin.add_workspace(&id, kind, cwd, runtime).await?)
            }
            Self::List => {
                let workspaces = admin.workspaces().await?;
                if flags.output.json {
                    return workspaces.iter().try_for_each(print_json);
                }
                let rows = workspaces.into_iter().map(table_row).collect();
                print_table(&["ID", "KIND", "RUNTIME", "WHERE"], rows)
            }
            Self::Rotate { id } => flags.print_token(&admin.rotate_workspace(&id).await?),
            Self::Remove { id } => Ok(admin.remove_workspace(&id).await?),
        }
    }
}

fn table_row(workspace: Workspace) -> Vec<Cell> {
    let mut place = workspace.cwd.or(workspace.url).unwrap_or_default();
    if let Some(other) = workspace.conflict {
        place += &format!(" (conflict: the node at {other} claims it too)");
    }
    vec![
        Cell::plain(workspace.id),
        Cell::plain(workspace.kind.name()),
        Cell::plain(workspace.runtime.unwrap_or("any".into())),
        Cell::plain(place),
    ]
}
