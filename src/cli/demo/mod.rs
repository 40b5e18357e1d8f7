//! The invented sessions of `loggia serve --demo`.
//!
//! `sessions.json` has a script for each session. `player` writes a script to a temporary folder as
//! Claude Code would, and the node reads those files like any others.

mod player;

use std::time::Duration;

use anyhow::Context;
use player::{Player, Script};
use tempfile::TempDir;
use tokio_util::task::AbortOnDropHandle;

use crate::{
    ingest::{
        harness::{self, CLAUDE_CODE},
        roots::Root,
    },
    node::{Node, WorkRef},
    store::{audit::Actor, data_dir::DataDir},
};

const STEP_INTERVAL: Duration = Duration::from_millis(1800);

/// A demo whose files have their past records, and are not growing yet.
pub(crate) struct Demo {
    pub root: Root,
    pub data_dir: DataDir,
    players: Vec<Player>,
    folder: TempDir,
}

/// A demo whose files are growing. Dropping it stops the sessions and removes their folder.
pub(crate) struct RunningDemo {
    _task: AbortOnDropHandle<()>,
    _folder: TempDir,
}

impl Demo {
    pub fn set_up() -> anyhow::Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix("loggia-demo-")
            .tempdir()
            .context("cannot make a temporary folder for --demo")?;
        let harness = harness::for_runtime(CLAUDE_CODE).expect("loggia reads Claude Code");
        let root = Root::new(folder.path().join("projects"), harness.layout());
        let scripts: Vec<Script> = serde_json::from_str(include_str!("sessions.json"))?;
        let players = scripts
            .into_iter()
            .map(|script| Player::new(script, &root))
            .collect::<anyhow::Result<_>>()
            .context("cannot write the demo's files")?;
        Ok(Self {
            players,
            root,
            data_dir: DataDir::new(Some(folder.path().join("data")))?,
            folder,
        })
    }

    /// Registers the sessions, and starts appending their live steps.
    pub async fn play(self, node: &Node) -> anyhow::Result<RunningDemo> {
        let mut players = self.players;
        for player in &players {
            register_session(player, node).await?;
        }
        let task = tokio::spawn(async move {
            loop {
                if let Err(error) = players
                    .iter_mut()
                    .try_for_each(Player::write_next_live_step)
                {
                    tracing::debug!(%error, "the demo has stopped, because it cannot write");
                    return;
                }
                tokio::time::sleep(STEP_INTERVAL).await;
            }
        });
        Ok(RunningDemo {
            _task: AbortOnDropHandle::new(task),
            _folder: self.folder,
        })
    }
}

/// Registers the session to its work item, because a caller with no token sees only registered
/// sessions. A finished session also gets its pull request, and its registration is closed.
async fn register_session(player: &Player, node: &Node) -> anyhow::Result<()> {
    let actor = || Actor::named(Actor::COMMAND_LINE);
    let work_item: WorkRef = player.script.work_item.parse()?;
    node.registrations
        .register(actor(), work_item.clone(), player.session(), false)
        .await?;
    if let Some(number) = &player.script.merged_as {
        let pull_request = work_item.pull_request(number)?;
        node.registrations
            .link(actor(), work_item.clone(), pull_request, None)
            .await?;
        node.registrations.close(actor(), work_item).await?;
    }
    Ok(())
}
