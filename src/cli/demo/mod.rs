//! The invented sessions of `loggia serve --demo`.
//!
//! `sessions.json` has a script for each session. `player` writes a script to a temporary folder as
//! its harness would, and the node reads those files like any others.

mod player;
mod records;
mod script;

use anyhow::Context;
use player::Player;
use script::Script;
use tempfile::TempDir;
use tokio::task::JoinSet;

use crate::{
    ingest::{harness, roots::Root},
    node::{HarnessSession, Node, WorkRef},
    store::{audit::Actor, data_dir::DataDir},
};

/// A demo whose files have their past records, and are not growing yet.
pub(crate) struct Demo {
    pub roots: Vec<Root>,
    pub data_dir: DataDir,
    players: Vec<Player>,
    folder: TempDir,
}

/// A demo whose files are growing. Dropping it stops the sessions and removes their folder.
pub(crate) struct RunningDemo {
    _tasks: JoinSet<()>,
    _folder: TempDir,
}

impl Demo {
    pub fn set_up() -> anyhow::Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix("loggia-demo-")
            .tempdir()
            .context("cannot make a temporary folder for --demo")?;
        let scripts: Vec<Script> = serde_json::from_str(include_str!("sessions.json"))?;
        let (mut roots, mut players) = (Vec::<Root>::new(), Vec::new());
        for script in scripts {
            let runtime: &str = script.harness.into();
            let harness =
                harness::for_runtime(runtime).context("loggia reads the demo's harnesses")?;
            let root = Root::new(folder.path().join(runtime), harness.layout());
            players.push(Player::new(script, &root).context("cannot write the demo's files")?);
            if roots.iter().all(|known| known.path() != root.path()) {
                roots.push(root);
            }
        }
        Ok(Self {
            players,
            roots,
            data_dir: DataDir::new(Some(folder.path().join("data")))?,
            folder,
        })
    }

    /// Registers the sessions, and starts appending their live steps.
    pub async fn play(self, node: &Node) -> anyhow::Result<RunningDemo> {
        let mut tasks = JoinSet::new();
        for player in self.players {
            register_session(&player.script, node).await?;
            let playing = player.play(node.hooks.clone());
            tasks.spawn(async move {
                if let Err(error) = playing.await {
                    tracing::debug!(%error, "a session of the demo has stopped");
                }
            });
        }
        Ok(RunningDemo {
            _tasks: tasks,
            _folder: self.folder,
        })
    }
}

/// Registers the session to its work item, because a caller with no token sees only registered
/// sessions. A finished session also gets its pull request, and its registration is closed.
async fn register_session(script: &Script, node: &Node) -> anyhow::Result<()> {
    let actor = || Actor::named(Actor::COMMAND_LINE);
    let work_item: WorkRef = script.work_item.parse()?;
    let session = HarnessSession {
        harness: <&str>::from(script.harness).into(),
        harness_session_id: script.id.clone(),
        cwd: script.cwd.clone(),
    };
    node.registrations
        .register(actor(), work_item.clone(), session, false)
        .await?;
    if let Some(number) = &script.merged_as {
        let pull_request = work_item.pull_request(number)?;
        node.registrations
            .link(actor(), work_item.clone(), pull_request, None)
            .await?;
        node.registrations.close(actor(), work_item).await?;
    }
    Ok(())
}
