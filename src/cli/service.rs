//! What `serve` and `gateway` share: their flags, and a service's life from binding to its exit.

use std::{
    io::Write,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, ensure};
use clap::{Args, builder::FalseyValueParser};
use ipnet::IpNet;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};
use tokio_util::sync::CancellationToken;
use tracing::Level;
use tracing_subscriber::{filter::Targets, prelude::*};

use crate::{
    access::Access,
    archive::{Archive, Policy},
    audit::{self, Audit, AuditKey},
    client::{Dialler, Trust, UpstreamRules},
    db::Db,
    gateway::Gateway,
    http::{self, Origin, Parts, Posture, Tls},
    node::{Address, Node},
    time::Period,
    uplink::Membership,
};

pub(super) const STUCK_AFTER: &str = "10m";

#[derive(Args)]
pub(super) struct ServiceFlags {
    /// The address to listen on. Port 0 picks a free one
    #[arg(long, env = "LOGGIA_LISTEN", value_name = "HOST:PORT", default_value = "127.0.0.1:5644", value_parser = socket_address)]
    listen: SocketAddr,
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
    /// Also trust the authorities in this PEM file, for a gateway's or a node's certificate
    #[arg(long, env = "LOGGIA_CA_CERT", value_name = "FILE")]
    ca_cert: Option<PathBuf>,
    /// The most streams and waits that may be open at once
    #[arg(long, env = "LOGGIA_MAX_STREAMS", value_name = "N", default_value = "20000")]
    max_streams: usize,
    /// Dial nodes at these loopback addresses, though the service does not listen there
    #[arg(long, env = "LOGGIA_ALLOW_UPSTREAM", value_name = "CIDR", value_delimiter = ',', value_parser = range)]
    allow_upstream: Vec<IpNet>,
    /// Dial no node at these addresses
    #[arg(long, env = "LOGGIA_DENY_UPSTREAM", value_name = "CIDR", value_delimiter = ',', value_parser = range)]
    deny_upstream: Vec<IpNet>,
    /// How long an open turn may be silent before it counts as stuck
    #[arg(long, env = "LOGGIA_STUCK_AFTER", value_name = "PERIOD", default_value = STUCK_AFTER)]
    stuck_after: Period,
    /// Keep no search index
    #[arg(long, env = "LOGGIA_NO_SEARCH", value_parser = FalseyValueParser::new())]
    no_search: bool,
    /// The most that a pushed workspace may store, in bytes or with kB, MB, GB or TB
    #[arg(long, env = "LOGGIA_QUOTA", value_name = "SIZE", default_value = "20GB", value_parser = size)]
    quota: u64,
    /// Remove a pushed or kept transcript this long after it last grew [default: never]
    #[arg(long, env = "LOGGIA_KEEP_DAYS", value_name = "DAYS", value_parser = clap::value_parser!(u32).range(1..))]
    keep_days: Option<u32>,
    /// How long audit events are kept
    #[arg(long, env = "LOGGIA_AUDIT_DAYS", value_name = "DAYS", default_value = "90", value_parser = clap::value_parser!(u32).range(1..))]
    audit_days: u32,
}

fn socket_address(text: &str) -> Result<SocketAddr, String> {
    let addresses = text
        .to_socket_addrs()
        .map_err(|error| format!("{error}; give one such as 127.0.0.1:5644"))?;
    addresses.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| "that name has no address".into())
}

fn size(text: &str) -> Result<u64, &'static str> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = unit.to_ascii_lowercase();
    let (base, prefix) = unit
        .strip_suffix("ib")
        .map_or((1000_f64, unit.trim_end_matches('b')), |prefix| (1024.0, prefix));
    let power = ["", "k", "m", "g", "t"].iter().position(|known| *known == prefix);
    let bytes = number
        .trim()
        .parse::<f64>()
        .ok()
        .zip(power)
        .map(|(number, power)| number * base.powi(power as i32));
    bytes
        .filter(|bytes| *bytes >= 1.0)
        .map(|bytes| bytes as u64)
        .ok_or("give a size such as 500MB or 20GB")
}

fn range(text: &str) -> Result<IpNet, &'static str> {
    text.parse()
        .or_else(|_| text.parse::<IpAddr>().map(IpNet::from))
        .map_err(|_| "give a range such as 10.0.0.0/8, or an address")
}

/// A service that holds its port, and does not answer yet.
pub(super) struct Bound {
    pub address: SocketAddr,
    pub scheme: &'static str,
    pub trust: Trust,
    pub policy: Policy,
    flags: ServiceFlags,
    listener: TcpListener,
    tls: Option<Tls>,
    dialler: Dialler,
    pub stop: CancellationToken,
}

/// What a node adds to a service.
#[derive(Default)]
pub(super) struct Local {
    pub node: Option<Arc<Node>>,
    pub membership: Option<Arc<Membership>>,
    pub is_joined: bool,
    pub keeps: bool,
    pub demo: bool,
    /// Each sends what is left once the service is told to stop.
    pub pushers: Vec<tokio::task::JoinHandle<()>>,
}

/// What a service keeps in its database.
pub(super) struct Records {
    pub db: Db,
    pub audit: Audit,
    pub access: Arc<Access>,
    pub archive: Arc<Archive>,
}

impl ServiceFlags {
    pub fn bind(self) -> anyhow::Result<Bound> {
        let listens_on_loopback = self.listen.ip().to_canonical().is_loopback();
        ensure!(
            self.expose || listens_on_loopback,
            "{} is not a loopback address; add --expose to let other machines in, with tokens",
            self.listen.ip()
        );
        start_logging();
        allow_many_connections();
        let stop = stop_on_signal()?;
        let tls = self
            .tls_cert
            .as_ref()
            .zip(self.tls_key.as_ref())
            .map(|(certificates, key)| Tls::load(certificates, key))
            .transpose()?;
        let trust = self.ca_cert.clone().map_or(Trust::System, Trust::Authority);
        let rules = UpstreamRules {
            listens_on_loopback,
            allow: self.allow_upstream.clone(),
            deny: self.deny_upstream.clone(),
        };
        let dialler = Dialler::new(rules, trust.clone())?;
        let listener = http::bind(self.listen).with_context(|| {
            format!("cannot listen on {} (choose another with --listen)", self.listen)
        })?;
        let scheme = if tls.is_some() { "https" } else { "http" };
        Ok(Bound {
            address: listener.local_addr()?,
            scheme,
            trust,
            policy: Policy {
                quota: self.quota,
                keep_days: self.keep_days,
                stuck_after: self.stuck_after,
                search: !self.no_search,
            },
            flags: self,
            listener,
            tls,
            dialler,
            stop,
        })
    }
}

impl Bound {
    /// `writer` names the audit chain.
    pub async fn records(
        &self,
        (db, key): (Db, AuditKey),
        writer: &str,
    ) -> anyhow::Result<Records> {
        tokio::spawn(audit::keep_pruned(db.clone(), key.clone(), self.flags.audit_days));
        let audit = Audit::start(db.clone(), key, writer);
        Ok(Records {
            archive: Archive::start(db.clone(), audit.clone(), self.policy),
            audit,
            access: Access::start(db.clone()).await?,
            db,
        })
    }

    /// How this machine reaches the service.
    pub fn local_address(&self) -> Address {
        let reachable = match self.address {
            address if !address.ip().is_unspecified() => address,
            SocketAddr::V4(address) => (Ipv4Addr::LOCALHOST, address.port()).into(),
            SocketAddr::V6(address) => (Ipv6Addr::LOCALHOST, address.port()).into(),
        };
        Address {
            url: format!("{}://{reachable}", self.scheme),
            certificate: self.tls.as_ref().map(|tls| tls.fingerprint.clone()),
        }
    }

    pub fn announce(&self) {
        // Whoever started the service need not be reading.
        let _ = writeln!(std::io::stdout(), "listening on {}://{}", self.scheme, self.address);
    }

    /// Answers until a signal comes.
    pub async fn serve(
        self,
        Records { db, audit, access, archive }: Records,
        Local { node, membership, is_joined, keeps, demo, pushers }: Local,
    ) {
        let Self { flags, scheme, .. } = self;
        let require_token = flags.expose || flags.require_token || node.is_none() || is_joined;
        let router = http::router(Parts {
            gateway: Gateway::start(access.clone(), node.clone(), self.dialler, archive, keeps),
            node: node.clone(),
            membership,
            db: db.clone(),
            access,
            audit: audit.clone(),
            posture: Posture { require_token, allowed_origins: flags.allow_origin, scheme },
            max_streams: flags.max_streams,
            demo,
            stop: self.stop.clone(),
        });
        let last_pushes = async {
            self.stop.cancelled().await;
            tokio::time::timeout(Duration::from_secs(2), futures_util::future::join_all(pushers))
                .await
        };
        let _ = tokio::join!(
            http::serve(self.listener, self.tls, router, self.stop.clone()),
            last_pushes
        );
        let flush = async {
            audit.flush().await;
            tokio::join!(
                db.close(),
                futures_util::future::join_all(node.iter().map(|node| node.save_indexes()))
            );
        };
        let _ = tokio::time::timeout(Duration::from_secs(2), flush).await;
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
