//! `loggia serve`

use std::io::Write;

use anyhow::ensure;
use clap::{Args, builder::FalseyValueParser};

use super::{
    connection::DataDirFlag,
    join::Join,
    open::{in_browser, sign_in_link},
    progress,
    service::{Records, ServiceFlags},
    store::open_sqlite,
};
use crate::{
    access::{self, Access, Admin, Role, Token},
    audit::{Actor, Audit},
    demo::Demo,
    error::Code,
    harness,
    node::{DataDir, Node, Settings},
    roots::Root,
    time::Period,
};

#[derive(Args)]
pub(super) struct Serve {
    #[command(flatten)]
    service: ServiceFlags,
    #[command(flatten)]
    data_dir: DataDirFlag,
    #[command(flatten)]
    files: Files,
    /// Keep no search index, and remove any that there is
    #[arg(long, env = "LOGGIA_NO_SEARCH", value_parser = FalseyValueParser::new())]
    no_search: bool,
    /// Open the dashboard in a browser, signed in
    #[arg(long, env = "LOGGIA_OPEN", value_parser = FalseyValueParser::new())]
    open: bool,
    /// Play invented sessions in a temporary folder, and touch nothing of your own
    #[arg(long, env = "LOGGIA_DEMO", value_parser = FalseyValueParser::new())]
    demo: bool,
    #[command(flatten)]
    joining: Join,
}

/// Which files a node reads, and how.
#[derive(Args)]
pub(super) struct Files {
    /// Also read a harness's transcripts from DIR, such as claude-code=/mnt/box/.claude/projects
    #[arg(long, env = "LOGGIA_ROOT", value_name = "RUNTIME=DIR", value_parser = extra_root)]
    root: Vec<Root>,
    /// Use no filesystem events, and look for changes every second
    #[arg(long, env = "LOGGIA_POLL", value_parser = FalseyValueParser::new())]
    poll: bool,
    /// How long an open turn may be silent before it counts as stuck
    #[arg(long, env = "LOGGIA_STUCK_AFTER", value_name = "PERIOD", default_value = "10m")]
    stuck_after: Period,
}

impl Files {
    pub fn settings(self) -> anyhow::Result<Settings> {
        let roots = harness::roots(self.root);
        ensure!(!roots.is_empty(), "cannot find a home folder; set HOME, or give --root");
        Ok(Settings { roots, poll: self.poll, stuck_after: self.stuck_after, search: false })
    }
}

fn extra_root(text: &str) -> Result<Root, String> {
    let (runtime, folder) = text.split_once('=').ok_or("give RUNTIME=DIR")?;
    let harness = harness::runtime_named(runtime)
        .and_then(harness::reading)
        .ok_or_else(|| format!("loggia reads {}", harness::runtimes().join(", ")))?;
    std::path::absolute(folder)
        .map(|path| Root::added(path, harness.layout()))
        .map_err(|error| error.to_string())
}

impl Serve {
    pub async fn run(self) -> anyhow::Result<()> {
        let demo = self.demo.then(Demo::set_up).transpose()?;
        let mut settings = Settings { search: !self.no_search, ..self.files.settings()? };
        let data_dir = match &demo {
            Some(demo) => {
                settings.roots = vec![demo.root.clone()];
                demo.data_dir.clone()
            }
            None => self.data_dir.get()?,
        };
        let roots = settings.roots.clone();
        let _lock = data_dir.lock()?;
        let mut bound = self.service.bind()?;
        bound.demo = self.demo;
        let uplink = self.joining.uplink(bound.scheme, bound.address, bound.trust.clone())?;
        let records = bound.records(open_sqlite(&data_dir).await?, Audit::MAIN).await?;
        let Records { db, audit, access } = &records;
        let owner = ensure_owner_token(
            &data_dir,
            access,
            Admin {
                db: db.clone(),
                audit: audit.clone(),
                actor: Actor::named(Actor::COMMAND_LINE),
            },
        )
        .await?;
        let node = Node::start(db.clone(), audit.clone(), &data_dir, settings).await?;
        let membership = uplink.map(|uplink| uplink.start(&node)).transpose()?;

        let _playing = match demo {
            Some(demo) => Some(demo.play(&node).await?),
            None => None,
        };
        let address = bound.local_address();
        let link = sign_in_link(&address.url, &access::make_code(db, &owner).await?);
        data_dir.announce(&address)?;
        bound.announce();
        let _ = writeln!(std::io::stdout(), "dashboard at {link}");
        if self.open {
            in_browser(&link);
        }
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
) -> anyhow::Result<Token> {
    if let Some(token) = data_dir.owner_token() {
        match access.authenticate(&token).await {
            Ok(token) if token.role == Role::Admin => return Ok(Token::clone(&token)),
            Err(error) if error.code != Code::Unauthorized => return Err(error.into()),
            _ => {}
        }
    }
    let token = admin.create_token(Role::Admin, None, None).await?.token;
    data_dir.save_owner_token(&token)?;
    Ok(Token::clone(&*access.authenticate(&token).await?))
}
