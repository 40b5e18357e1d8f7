//! `loggia serve`

use std::{
    io::Write,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs},
    path::PathBuf,
};

use anyhow::{Context, ensure};
use clap::{Args, builder::FalseyValueParser};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing::Level;
use tracing_subscriber::{filter::Targets, prelude::*};

use super::{connection::DataDirFlag, progress};
use crate::{
    access::{Access, Admin, Role},
    audit::{Actor, Audit},
    db::Db,
    error::Code,
    gateway::Gateway,
    harness,
    http::{self, Origin, Parts, Posture, Tls},
    node::{Address, DataDir, Node, Settings},
    roots::Root,
};

#[derive(Args)]
pub(super) struct Serve {
    /// The address to listen on. Port 0 picks a free one
    #[arg(long, env = "LOGGIA_LISTEN", value_name = "HOST:PORT", default_value = "127.0.0.1:5644", value_parser = socket_address)]
    listen: SocketAddr,
    #[command(flatten)]
    data_dir: DataDirFlag,
    /// Also read a harness's transcripts from DIR, such as claude-code=/mnt/box/.claude/projects
    #[arg(long, env = "LOGGIA_ROOT", value_name = "RUNTIME=DIR", value_parser = extra_root)]
    root: Vec<Root>,
    /// Allow an address that is not loopback. Every caller then needs a token
    #[arg(long, env = "LOGGIA_EXPOSE", value_parser = FalseyValueParser::new())]
    expose: bool,
    /// Ask even local callers for a token: behind a proxy, or on a shared machine
    #[arg(long, env = "LOGGIA_REQUIRE_TOKEN", value_parser = FalseyValueParser::new())]
    require_token: bool,
    /// Let pages from this exact origin call the service
    #[arg(long, env = "LOGGIA_ALLOW_ORIGIN", value_name = "ORIGIN", value_delimiter = ',')]
    allow_origin: Vec<Origin>,
    /// Serve HTTPS with the certificate chain in this PEM file
    #[arg(long, env = "LOGGIA_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key, in PEM
    #[arg(long, env = "LOGGIA_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// The most streams and waits that may be open at once
    #[arg(long, env = "LOGGIA_MAX_STREAMS", value_name = "N", default_value = "20000")]
    max_streams: usize,
    /// Use no filesystem events, and look for changes every second
    #[arg(long, env = "LOGGIA_POLL", value_parser = FalseyValueParser::new())]
    poll: bool,
}

fn socket_address(text: &str) -> Result<SocketAddr, String> {
    let addresses = text
        .to_socket_addrs()
        .map_err(|error| format!("{error}; give one such as 127.0.0.1:5644"))?;
    addresses.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| "that name has no address".into())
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
        ensure!(
            self.expose || self.listen.ip().to_canonical().is_loopback(),
            "{} is not a loopback address; add --expose to let other machines in, with tokens",
            self.listen.ip()
        );
        start_logging();
        allow_many_connections();
        let stop = stop_on_signal()?;
        let tls = self
            .tls_cert
            .zip(self.tls_key)
            .map(|(certificates, key)| Tls::load(&certificates, &key))
            .transpose()?;
        let mut roots = harness::default_roots();
        ensure!(!roots.is_empty(), "cannot find a home folder; set HOME or CLAUDE_CONFIG_DIR");
        roots.extend(self.root);
        let data_dir = self.data_dir.get()?;
        let _lock = data_dir.lock()?;
        let listener = http::bind(self.listen).with_context(|| {
            format!("cannot listen on {} (choose another with --listen)", self.listen)
        })?;
        let db = Db::open(&data_dir.database()?).await?;
        let audit = Audit::start(db.clone());
        let access = Access::start(db.clone()).await?;
        ensure_owner_token(
            &data_dir,
            &access,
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
        let scheme = if tls.is_some() { "https" } else { "http" };
        let router = http::router(Parts {
            node: node.clone(),
            gateway: Gateway::start(access.clone(), node.clone()),
            access,
            audit: audit.clone(),
            posture: Posture {
                require_token: self.expose || self.require_token,
                allowed_origins: self.allow_origin,
                scheme,
            },
            max_streams: self.max_streams,
            stop: stop.clone(),
        });

        let address = listener.local_addr()?;
        let url = format!("{scheme}://{address}");
        data_dir.announce(&Address {
            url: format!("{scheme}://{}", reachable(address)),
            certificate: tls.as_ref().map(|tls| tls.fingerprint.clone()),
        })?;
        // Whoever started the service need not be reading.
        let _ = writeln!(std::io::stdout(), "listening on {url}");
        for root in &roots {
            let note = if root.path().is_dir() { "" } else { " (not there yet)" };
            tracing::info!(
                "reading {} transcripts from {}{note}",
                root.runtime(),
                root.path().display()
            );
        }
        tokio::spawn(progress::show(node.progress()));
        http::serve(listener, tls, router, stop).await;
        let flush = async {
            audit.flush().await;
            tokio::join!(db.close(), node.save_indexes());
        };
        let _ = tokio::time::timeout(std::time::Duration::from_secs(2), flush).await;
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

/// Where this machine reaches a service that listens on `address`.
fn reachable(address: SocketAddr) -> SocketAddr {
    match address {
        _ if !address.ip().is_unspecified() => address,
        SocketAddr::V4(_) => (Ipv4Addr::LOCALHOST, address.port()).into(),
        SocketAddr::V6(_) => (Ipv6Addr::LOCALHOST, address.port()).into(),
    }
}

fn start_logging() {
    let format = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_target(false)
        .log_internal_errors(false);
    // Libraries' messages may quote requests, and so tokens or transcript text.
    tracing_subscriber::registry()
        .with(format)
        .with(Targets::new().with_target("loggia", Level::INFO))
        .init();
}

/// The usual soft limit of 1,024 open files is far below what followers need.
fn allow_many_connections() {
    let most = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most });
}

fn stop_on_signal() -> std::io::Result<CancellationToken> {
    let stop = CancellationToken::new();
    for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
        let (mut signal, stop) = (signal(kind)?, stop.clone());
        tokio::spawn(async move {
            signal.recv().await;
            stop.cancel();
        });
    }
    Ok(stop)
}
