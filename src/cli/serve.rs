//! `loggia serve`

use std::io::Write;

use anyhow::ensure;
use clap::{Args, builder::FalseyValueParser};

use super::{
    connection::DataDirFlag,
    files::Files,
    join::Join,
    open::{in_browser, sign_in_link},
    progress,
    service::{Local, Stores},
    service_flags::ServiceFlags,
    store::open_sqlite,
};
use crate::{
    cli::demo::Demo,
    fleet::uplink::{Destination, Pusher},
    node::{LocalReader, Node},
    store::{
        access::{
            Access, Admin, Role, Token, {self},
        },
        audit::{Actor, Audit},
        data_dir::DataDir,
    },
    support::error::Code,
};

#[derive(Args)]
pub(super) struct Serve {
    #[command(flatten)]
    service: ServiceFlags,
    #[command(flatten)]
    data_dir: DataDirFlag,
    #[command(flatten)]
    files: Files,
    /// Store entries in the data folder too, and go on serving a transcript after its file is deleted
    #[arg(long, env = "LOGGIA_KEEP", value_parser = FalseyValueParser::new())]
    keep: bool,
    /// Open the dashboard in a browser, signed in
    #[arg(long, env = "LOGGIA_OPEN", value_parser = FalseyValueParser::new())]
    open: bool,
    /// Play invented sessions in a temporary folder, and touch nothing of your own
    #[arg(long, env = "LOGGIA_DEMO", value_parser = FalseyValueParser::new())]
    demo: bool,
    #[command(flatten)]
    joining: Join,
    /// Where the gateway reaches this node [default: where it listens]
    #[arg(long, env = "LOGGIA_ADVERTISE", value_name = "URL")]
    advertise: Option<String>,
    /// Send entries to the gateway, which then needs no way in
    #[arg(long, env = "LOGGIA_PUSH", value_parser = FalseyValueParser::new())]
    push: bool,
}

impl Serve {
    pub async fn run(self) -> anyhow::Result<()> {
        let demo = self.demo.then(Demo::set_up).transpose()?;
        let mut settings = self.files.settings()?;
        let data_dir = match &demo {
            Some(demo) => {
                settings.roots = vec![demo.root.clone()];
                demo.data_dir.clone()
            }
            None => self.data_dir.get()?,
        };
        let roots = settings.roots.clone();
        let _lock = data_dir.lock()?;
        let bound = self.service.bind()?;
        (settings.search, settings.stuck_after) = (bound.policy.search, bound.policy.stuck_after);
        if !settings.search {
            data_dir.remove_search_cache();
        }
        let uplink = self.joining.uplink(bound.trust.clone())?;
        ensure!(uplink.is_some() || !self.push, "--push needs --join URL");
        let is_dialled = uplink.is_some() && !self.push && self.advertise.is_none();
        ensure!(
            !is_dialled || !bound.address.ip().is_unspecified(),
            "a gateway cannot dial {}; give --advertise URL",
            bound.address.ip()
        );
        let stores = bound
            .stores(open_sqlite(&data_dir).await?, Audit::MAIN)
            .await?;
        let Stores {
            db,
            audit,
            access,
            archive,
        } = &stores;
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
        let node =
            Node::start(db.clone(), audit.clone(), &data_dir, settings, &bound.tasks).await?;
        let mut local = Local {
            node: Some(node.clone()),
            is_joined: uplink.is_some(),
            keeps: self.keep,
            demo: self.demo,
            ..Local::default()
        };
        let push = |name, reader: LocalReader, destination: Destination| {
            let stop = bound.stop.clone();
            bound.tasks.spawn(name, move || {
                Pusher::keep_up(reader.clone(), destination.clone(), stop.clone())
            })
        };
        local.pushers.extend(self.keep.then(|| {
            push(
                "keeping",
                node.read_everything(),
                Destination::Kept(archive.clone()),
            )
        }));
        match uplink {
            Some(uplink) if self.push => {
                tracing::info!("pushing to {} as {}", uplink.gateway, uplink.workspace);
                local.pushers.push(push(
                    "pushing",
                    node.read_selected(uplink.selection()),
                    Destination::Gateway(uplink, None),
                ));
            }
            Some(uplink) => {
                let url = self
                    .advertise
                    .unwrap_or_else(|| format!("{}://{}", bound.scheme, bound.address));
                local.membership = Some(uplink.register_at(url, &node, &bound.tasks)?);
            }
            None => {}
        }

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
        tokio::spawn(progress::show(node.progress()));
        bound.serve(stores, local).await;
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
