//! `loggia serve`

use anyhow::ensure;
use clap::{Args, builder::FalseyValueParser};

use super::{
    connection::DataDirFlag,
    join::Join,
    progress,
    service::{Records, ServiceFlags},
    store::open_sqlite,
};
use crate::{
    access::{Access, Admin, Role},
    audit::{Actor, Audit},
    error::Code,
    harness,
    node::{DataDir, Node, Settings},
    roots::Root,
};

#[derive(Args)]
pub(super) struct Serve {
    #[command(flatten)]
    service: ServiceFlags,
    #[command(flatten)]
    data_dir: DataDirFlag,
    /// Also read a harness's transcripts from DIR, such as claude-code=/mnt/box/.claude/projects
    #[arg(long, env = "LOGGIA_ROOT", value_name = "RUNTIME=DIR", value_parser = extra_root)]
    root: Vec<Root>,
    /// Use no filesystem events, and look for changes every second
    #[arg(long, env = "LOGGIA_POLL", value_parser = FalseyValueParser::new())]
    poll: bool,
    #[command(flatten)]
    joining: Join,
}

fn extra_root(text: &str) -> Result<Root, String> {
    let (runtime, folder) = text.split_once('=').ok_or("give RUNTIME=DIR")?;
    let harness = harness::runtime_named(runtime).and_then(harness::reading).ok_or_else(|| {
        format!("loggia reads {}", harness::ALL.map(|harness| harness.layout().runtime).join(", "))
    })?;
    std::path::absolute(folder)
        .map(|path| Root::new(path, harness.layout()))
        .map_err(|error| error.to_string())
}

impl Serve {
    pub async fn run(self) -> anyhow::Result<()> {
        let mut roots = harness::default_roots();
        ensure!(!roots.is_empty(), "cannot find a home folder; set HOME or CLAUDE_CONFIG_DIR");
        roots.extend(self.root);
        let data_dir = self.data_dir.get()?;
        let _lock = data_dir.lock()?;
        let bound = self.service.bind()?;
        let uplink = self.joining.uplink(bound.scheme, bound.address, bound.trust.clone())?;
        let records = bound.records(open_sqlite(&data_dir).await?, Audit::MAIN).await?;
        let Records { db, audit, access } = &records;
        ensure_owner_token(
            &data_dir,
            access,
            Admin {
                db: db.clone(),
                audit: audit.clone(),
                actor: Actor::named(Actor::COMMAND_LINE),
            },
        )
        .await?;
        let node = Node::start(
            db.clone(),
            audit.clone(),
            &data_dir,
            Settings { roots: roots.clone(), poll: self.poll },
        )
        .await?;
        let membership = uplink.map(|uplink| uplink.start(&node)).transpose()?;

        data_dir.announce(&bound.local_address())?;
        bound.announce();
        for root in &roots {
            let note = if root.path().is_dir() { "" } else { " (not there yet)" };
            tracing::info!(
                "reading {} transcripts from {}{note}",
                root.runtime(),
                root.path().display()
            );
        }
        tokio::spawn(progress::show(node.progress()));
        bound.serve(records, Some(node), membership).await;
        Ok(())
    }
}

/// An owner's token that was revoked or lost is replaced.
async fn ensure_owner_token(
    data_dir: &DataDir,
    access: &Access,
    admin: Admin,
) -> anyhow::Result<()> {
    if let Some(token) = data_dir.owner_token() {
        match access.authenticate(&token).await {
            Err(error) if error.code == Code::Unauthorized => {}
            outcome => return Ok(outcome.map(drop)?),
        }
    }
    data_dir.save_owner_token(&admin.create_token(Role::Admin, None, None).await?.token)
}
