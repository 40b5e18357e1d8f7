//! `loggia serve` runs a node, which serves this machine's transcripts and may join a gateway.

use std::{io::Write, sync::Arc};

use anyhow::{Context, ensure};
use clap::{Args, builder::FalseyValueParser};
use tokio::task::JoinHandle;

use crate::{
    cli::{
        background::Launch,
        demo::Demo,
        flags::{DataDirFlag, JoinFlags, LogFlag, RootFlags, ServiceFlags, open_sqlite},
        output::{open_in_browser, show_indexing_progress, sign_in_link},
        service::{BoundService, RunningNode, Stores},
    },
    fleet::uplink::{Destination, Pusher, Uplink},
    ingest::roots::Root,
    model::Prices,
    node::{LocalReader, Node},
    store::{
        access::{self, Admin, NewToken, Role, Token},
        audit::{self, Actor, Audit},
        data_dir::{Claim, DataDir},
    },
    support::{error::Code, platform},
};

#[derive(Args)]
pub(crate) struct ServeCommand {
    #[command(flatten)]
    service: ServiceFlags,
    #[command(flatten)]
    pub data_dir: DataDirFlag,
    #[command(flatten)]
    roots: RootFlags,
    #[command(flatten)]
    log: LogFlag,
    /// Store entries in the data folder too, and keep serving a transcript after its file is
    /// deleted
    #[arg(long, env = "LOGGIA_KEEP", value_parser = FalseyValueParser::new())]
    keep: bool,
    /// Let an answer or admin token answer agents' prompts, and so let their commands run
    #[arg(long, env = "LOGGIA_ALLOW_ANSWERS", value_parser = FalseyValueParser::new())]
    allow_answers: bool,
    /// Open the dashboard in a browser, signed in
    #[arg(long, env = "LOGGIA_OPEN", value_parser = FalseyValueParser::new())]
    pub open: bool,
    /// Play invented sessions in a temporary folder, and touch nothing of your own
    #[arg(long, env = "LOGGIA_DEMO", value_parser = FalseyValueParser::new())]
    pub demo: bool,
    #[command(flatten)]
    join: JoinFlags,
    /// The URL at which the gateway reaches this node [default: where it listens]
    #[arg(long, env = "LOGGIA_ADVERTISE", value_name = "URL")]
    advertise: Option<String>,
    /// Send entries to the gateway, so that it never needs to connect to this node
    #[arg(long, env = "LOGGIA_PUSH", value_parser = FalseyValueParser::new())]
    push: bool,
    /// loggia passes this to the process that it starts in the background
    #[arg(long, hide = true)]
    background: Option<Launch>,
}

/// How a node's entries get to the gateway that it joined.
enum GatewayMode {
    /// The node sends them.
    Push,
    /// The gateway requests them from the node, at this URL.
    Pull { node_url: String },
}

impl ServeCommand {
    pub async fn run(self) -> anyhow::Result<()> {
        if self.background.is_some() {
            platform::enter_background();
        } else {
            self.log.start_logging();
        }
        let demo = self.demo.then(Demo::set_up).transpose()?;
        let mut settings = self.roots.node_settings()?;
        let data_dir = match &demo {
            Some(demo) => {
                settings.roots = demo.roots.clone();
                demo.data_dir.clone()
            }
            None => self.data_dir.resolve()?,
        };
        let roots = settings.roots.clone();
        if roots.iter().any(|root| root.path().is_dir()) {
            Prices::start_loading();
        }
        let is_on_demand = self.background == Some(Launch::OnDemand);
        settings.catalog.keeps_orphans = is_on_demand;
        if !is_on_demand {
            data_dir.ensure_claimable()?;
        }

        let service = BoundService::bind(self.service, self.background)?;
        settings.search = service.policy.search;
        settings.allows_answers = self.allow_answers || self.demo;
        settings.stuck_after = service.policy.stuck_after;
        let uplink = self.join.uplink(service.trust.clone())?;
        ensure!(uplink.is_some() || !self.push, "--push needs --join URL");
        let gateway = match uplink {
            Some(uplink) if self.push => Some((uplink, GatewayMode::Push)),
            Some(uplink) => {
                let node_url = advertised_url(self.advertise, &service)?;
                Some((uplink, GatewayMode::Pull { node_url }))
            }
            None => None,
        };

        // The flags are checked first, so that a start which must fail stops no running node.
        let Some(_claim) = claim(&data_dir, self.background)? else {
            return Ok(());
        };
        if self.background.is_some() {
            // Only the holder of the claim may write the log.
            self.log.start_logging_to(&data_dir.log_file())?;
        }
        if !settings.search {
            data_dir.remove_search_cache();
        }
        let (db, audit_key) = open_sqlite(&data_dir).await?;
        ensure!(
            !is_on_demand || !audit::has_foreign_chain(&db, &audit_key).await?,
            "the audit log was written with a key from LOGGIA_AUDIT_KEY, which a node that a \
             command starts would not have; run `loggia start` with that key"
        );
        let stores = service
            .start_stores(db, audit_key, Audit::MAIN_WRITER)
            .await?;
        let owner = ensure_owner_token(&data_dir, &stores).await?;
        let node = Node::start(
            stores.db.clone(),
            stores.audit.clone(),
            &data_dir,
            settings,
            &service.tasks,
        )
        .await?;
        let mut parts = RunningNode {
            node: Some(node.clone()),
            is_joined: gateway.is_some(),
            keeps_transcripts: self.keep,
            is_demo: self.demo,
            owner_token_id: Some(owner.id.clone()),
            ..RunningNode::default()
        };
        if self.keep {
            let destination = Destination::Kept(stores.archive.clone());
            let pusher = spawn_pusher(&service, "keeping", node.read_everything(), destination);
            parts.pushers.push(pusher);
        }
        if let Some((uplink, mode)) = gateway {
            join_gateway(uplink, mode, &node, &service, &mut parts)?;
        }
        let _running_demo = match demo {
            Some(demo) => Some(demo.play(&node).await?),
            None => None,
        };

        data_dir.mark_as_node();
        if self.background.is_some() {
            // Staying in the caller's directory would keep it from being unmounted or, on Windows,
            // deleted. Every path that is used from here on is absolute.
            let top = data_dir.path().ancestors().last();
            std::env::set_current_dir(top.context("the data folder has no path")?)?;
            service.announce(&data_dir)?;
            tracing::info!("listening on {}", service.url());
        } else {
            let code = access::create_sign_in_code(&stores.db, &owner).await?;
            let link = sign_in_link(&service.local_address().url, &code);
            service.announce(&data_dir)?;
            service.print_listening_line();
            // A failed write is ignored, because whoever started the service may not be reading.
            let _ = writeln!(std::io::stdout(), "dashboard at {link}");
            if self.open {
                open_in_browser(&link);
            }
        }
        log_roots(&roots);
        tokio::spawn(show_indexing_progress(node.progress()));
        service.serve(stores, parts).await;
        Ok(())
    }
}

/// Returns `None` if a node that was started on demand is not needed after all.
fn claim(data_dir: &DataDir, launch: Option<Launch>) -> anyhow::Result<Option<Claim>> {
    match launch {
        Some(Launch::OnDemand) => data_dir.claim_on_demand(),
        Some(Launch::Requested) | None => data_dir.claim().map(Some),
    }
}

/// Returns the URL at which a gateway can reach this node: `--advertise`, or else where it listens.
fn advertised_url(advertise: Option<String>, service: &BoundService) -> anyhow::Result<String> {
    if let Some(url) = advertise {
        return Ok(url);
    }
    let ip = service.address.ip();
    ensure!(
        !ip.is_unspecified(),
        "a gateway cannot connect to {ip}; give --advertise URL"
    );
    Ok(service.url())
}

/// Starts pushing to the gateway or registering with it, and records which in `parts`.
fn join_gateway(
    uplink: Uplink,
    mode: GatewayMode,
    node: &Arc<Node>,
    service: &BoundService,
    parts: &mut RunningNode,
) -> anyhow::Result<()> {
    tracing::info!("{}", uplink.describe_runtimes());
    match mode {
        GatewayMode::Push => {
            tracing::info!("pushing to {} as {}", uplink.gateway, uplink.workspace);
            let reader = node.read_selected(uplink.selection());
            let destination = Destination::Gateway(uplink, None);
            parts
                .pushers
                .push(spawn_pusher(service, "pushing", reader, destination));
        }
        GatewayMode::Pull { node_url } => {
            parts.membership = Some(uplink.start_registration(node_url, node, &service.tasks)?);
        }
    }
    Ok(())
}

/// Starts a task that copies the entries of `reader` to `destination` until the service stops.
fn spawn_pusher(
    service: &BoundService,
    task_name: &'static str,
    reader: LocalReader,
    destination: Destination,
) -> JoinHandle<()> {
    let stop = service.stop.clone();
    service.tasks.spawn(task_name, move || {
        Pusher::run(reader.clone(), destination.clone(), stop.clone())
    })
}

/// Most people have few of the harnesses, so a default root is named only if it exists.
fn log_roots(roots: &[Root]) {
    for root in roots
        .iter()
        .filter(|root| root.is_added() || root.path().is_dir())
    {
        let note = if root.path().is_dir() {
            ""
        } else {
            " (not there yet)"
        };
        tracing::info!(
            "reading {} transcripts from {}{note}",
            root.runtime(),
            root.path().display()
        );
    }
}

/// Returns the admin token that is saved in the data folder for its owner's commands. If that token
/// is missing or no longer valid, a new one is created and saved.
async fn ensure_owner_token(data_dir: &DataDir, stores: &Stores) -> anyhow::Result<Token> {
    if let Some(secret) = data_dir.owner_token() {
        match stores.access.authenticate(&secret).await {
            Ok(token) if token.role == Role::Admin => return Ok(Token::clone(&token)),
            Err(error) if error.code != Code::Unauthorized => return Err(error.into()),
            _ => tracing::debug!("replacing the owner's token, which is not a valid admin token"),
        }
    }
    let actor = Actor::named(Actor::COMMAND_LINE);
    let admin = Admin::new(&stores.db, stores.audit.clone(), actor, None);
    let owner = NewToken {
        name: Some("owner".into()),
        ..NewToken::with_role(Role::Admin)
    };
    let secret = admin.create_token(owner).await?.token;
    data_dir.save_owner_token(&secret)?;
    Ok(Token::clone(&*stores.access.authenticate(&secret).await?))
}
