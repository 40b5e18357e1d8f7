//! The flags that say which folders a node reads transcripts from, and how it watches them.

use std::sync::Arc;

use anyhow::ensure;
use clap::{Args, builder::FalseyValueParser};

use super::{database::open_sqlite, service::DEFAULT_STUCK_AFTER};
use crate::{
    ingest::{
        harness::{self, Harness},
        roots::Root,
    },
    node::{CatalogOptions, Node, NodeSettings},
    store::{audit::Audit, data_dir::DataDir},
    support::tasks::Tasks,
};

#[derive(Args)]
pub(crate) struct RootFlags {
    /// Also read a harness's transcripts from DIR, such as claude-code=/mnt/box/.claude/projects
    #[arg(long, env = "LOGGIA_ROOT", value_name = "RUNTIME=DIR", value_parser = parse_root)]
    root: Vec<Root>,
    /// Use no filesystem events, and check for changes every second
    #[arg(long, env = "LOGGIA_POLL", value_parser = FalseyValueParser::new())]
    poll: bool,
}

impl RootFlags {
    /// Starts a node with no HTTP service, for a command that reads the files itself.
    pub async fn start_standalone_node(self, data_dir: &DataDir) -> anyhow::Result<Arc<Node>> {
        let (db, key) = open_sqlite(data_dir).await?;
        let tasks = Tasks::default();
        let audit = Audit::start(db.clone(), key, Audit::MAIN_WRITER, &tasks);
        Ok(Node::start(db, audit, data_dir, self.node_settings()?, &tasks).await?)
    }

    /// Returns settings with search and answers off and the default `--stuck-after`, which `serve`
    /// overrides.
    pub fn node_settings(self) -> anyhow::Result<NodeSettings> {
        let roots = harness::roots(self.root, &|settings| {
            settings.read_small_file().ok().flatten()
        });
        ensure!(
            !roots.is_empty(),
            "cannot find a home folder; set HOME, or give --root"
        );
        Ok(NodeSettings {
            roots,
            catalog: CatalogOptions {
                poll: self.poll,
                keeps_orphans: false,
            },
            stuck_after: DEFAULT_STUCK_AFTER.parse()?,
            search: false,
            allows_answers: false,
        })
    }
}

fn parse_root(text: &str) -> Result<Root, String> {
    let (runtime, folder) = text.split_once('=').ok_or("give RUNTIME=DIR")?;
    let harness = parse_harness(runtime)?;
    std::path::absolute(folder)
        .map(|path| Root::added(path, harness.layout()))
        .map_err(|error| error.to_string())
}

pub(super) fn parse_harness(runtime: &str) -> Result<&'static dyn Harness, String> {
    harness::canonical_runtime(runtime)
        .and_then(harness::for_runtime)
        .ok_or_else(|| format!("loggia reads {}", harness::runtimes().join(", ")))
}
