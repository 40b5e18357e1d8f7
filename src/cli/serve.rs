//! `loggia serve`

use std::{
    io::Write,
    net::{SocketAddr, ToSocketAddrs},
    path::Path,
};

use anyhow::{Context, ensure};
use clap::{Args, builder::FalseyValueParser};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing::Level;
use tracing_subscriber::{filter::Targets, prelude::*};

use super::connection::DataDirFlag;
use crate::{
    audit::Audit,
    db::Db,
    harness,
    http::{self, Origin, Posture},
    node::{Address, Node},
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
}

fn socket_address(text: &str) -> Result<SocketAddr, String> {
    let addresses = text
        .to_socket_addrs()
        .map_err(|error| format!("{error}; give one such as 127.0.0.1:5644"))?;
    addresses.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| "that name has no address".into())
}

fn extra_root(text: &str) -> Result<Root, String> {
    let (runtime, folder) = text.split_once('=').ok_or("give RUNTIME=DIR")?;
    if harness::runtime_named(runtime) != Some(harness::CLAUDE_CODE) {
        return Err(format!("the runtime that loggia reads is {}", harness::CLAUDE_CODE));
    }
    std::path::absolute(Path::new(folder)).map(Root::new).map_err(|error| error.to_string())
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
        let mut roots = vec![
            harness::default_root()
                .context("cannot find a home folder; set HOME or CLAUDE_CONFIG_DIR")?,
        ];
        roots.extend(self.root);
        let data_dir = self.data_dir.get()?;
        let _lock = data_dir.lock()?;
        let listener = http::bind(self.listen).with_context(|| {
            format!("cannot listen on {} (choose another with --listen)", self.listen)
        })?;
        let db = Db::open(&data_dir.database()?).await?;
        let audit = Audit::start(db.clone());
        let node = Node::start(db.clone(), audit.clone(), roots.clone()).await?;
        let posture = Posture {
            require_token: self.expose || self.require_token,
            allowed_origins: self.allow_origin,
        };
        let router = http::router(node, audit.clone(), posture);

        let url = format!("http://{}", listener.local_addr()?);
        data_dir.announce(&Address { url: url.clone() })?;
        // Whoever started the service need not be reading.
        let _ = writeln!(std::io::stdout(), "listening on {url}");
        for root in &roots {
            let note = if root.path().is_dir() { "" } else { " (not there yet)" };
            tracing::info!(
                "reading {} transcripts from {}{note}",
                harness::CLAUDE_CODE,
                root.path().display()
            );
        }
        http::serve(listener, router, stop).await;
        let flush = async {
            audit.flush().await;
            db.close().await;
        };
        let _ = tokio::time::timeout(std::time::Duration::from_secs(2), flush).await;
        Ok(())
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
