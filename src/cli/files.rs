//! The flags that say which files a node reads, and how.

use std::sync::Arc;

use anyhow::ensure;
use clap::{Args, builder::FalseyValueParser};

use super::{service_flags::STUCK_AFTER, store::open_sqlite};
use crate::{
    ingest::{harness, roots::Root},
    node::{Node, Settings},
    store::{audit::Audit, data_dir::DataDir},
    support::tasks::Tasks,
};

#[derive(Args)]
pub(super) struct Files {
    /// Also read a harness's transcripts from DIR, such as claude-code=/mnt/box/.claude/projects
    #[arg(long, env = "LOGGIA_ROOT", value_name = "RUNTIME=DIR", value_parser = extra_root)]
    root: Vec<Root>,
    /// Use no filesystem events, and look for changes every second
    #[arg(long, env = "LOGGIA_POLL", value_parser = FalseyValueParser::new())]
    poll: bool,
}

impl Files {
    /// For a command that reads the files itself, and serves no one.
    pub async fn read_once(self, data_dir: &DataDir) -> anyhow::Result<Arc<Node>> {
        let (db, key) = open_sqlite(data_dir).await?;
        let tasks = Tasks::default();
        let audit = Audit::start(db.clone(), key, Audit::MAIN, &tasks);
        Ok(Node::start(db, audit, data_dir, self.settings()?, &tasks).await?)
    }

    pub fn settings(self) -> anyhow::Result<Settings> {
        let roots = harness::roots(self.root);
        ensure!(
            !roots.is_empty(),
            "cannot find a home folder; set HOME, or give --root"
        );
        Ok(Settings {
            roots,
            poll: self.poll,
            stuck_after: STUCK_AFTER.parse()?,
            search: false,
        })
    }
}

fn extra_root(text: &str) -> Result<Root, String> {
    let (runtime, folder) = text.split_once('=').ok_or("give RUNTIME=DIR")?;
    let harness = harness::canonical_runtime(runtime)
        .and_then(harness::for_runtime)
        .ok_or_else(|| format!("loggia reads {}", harness::runtimes().join(", ")))?;
    std::path::absolute(folder)
        .map(|path| Root::added(path, harness.layout()))
        .map_err(|error| error.to_string())
}
