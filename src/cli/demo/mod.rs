//! Invented sessions, written as Claude Code would write them and read like any others.

mod player;

use std::{sync::Arc, time::Duration};

use anyhow::Context;
use player::{Player, Script};
use tempfile::TempDir;
use tokio_util::task::AbortOnDropHandle;

use crate::{
    ingest::{
        harness::{
            CLAUDE_CODE, {self},
        },
        roots::Root,
    },
    node::{Node, WorkRef},
    store::{audit::Actor, data_dir::DataDir},
};

const STEP_EVERY: Duration = Duration::from_millis(1800);

pub(crate) struct Demo {
    pub root: Root,
    pub data_dir: DataDir,
    players: Vec<Player>,
    folder: TempDir,
}

/// Dropping it stops the sessions, and removes their folder.
pub(crate) struct Playing {
    _task: AbortOnDropHandle<()>,
    _folder: TempDir,
}

impl Demo {
    pub fn set_up() -> anyhow::Result<Self> {
        let folder = tempfile::Builder::new().prefix("loggia-demo-").tempdir();
        let folder = folder.context("cannot make a temporary folder for --demo")?;
        let harness = harness::for_runtime(CLAUDE_CODE).expect("loggia reads Claude Code");
        let root = Root::new(folder.path().join("projects"), harness.layout());
        let scripts: Vec<Script> = serde_json::from_str(include_str!("sessions.json"))?;
        let players = scripts
            .into_iter()
            .map(|script| Player::begin(script, &root));
        Ok(Self {
            players: players
                .collect::<anyhow::Result<_>>()
                .context("cannot write the demo's files")?,
            root,
            data_dir: DataDir::new(Some(folder.path().join("data")))?,
            folder,
        })
    }

    /// Each session is registered, which is what lets a caller with no token see it.
    pub async fn play(self, node: &Arc<Node>) -> anyhow::Result<Playing> {
        let (mut players, actor) = (self.players, || Actor::named(Actor::COMMAND_LINE));
        for player in &players {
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
        }
        let task = tokio::spawn(async move {
            while players.iter_mut().try_for_each(Player::step).is_ok() {
                tokio::time::sleep(STEP_EVERY).await;
            }
        });
        Ok(Playing {
            _task: AbortOnDropHandle::new(task),
            _folder: self.folder,
        })
    }
}
