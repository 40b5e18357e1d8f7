//! The steps of a service's life: bind the port, start the stores, answer requests, and shut down.

use std::{
    io::Write,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use futures_util::future::join_all;
use tokio::{net::TcpListener, task::JoinHandle, time::timeout};
use tokio_util::sync::CancellationToken;

use super::stopping::{stop_on_request, stop_on_signal};
use crate::{
    alerts::{self, AlertSettings, Alerts},
    api::{
        http::{self, AccessPolicy, ServiceParts, Tls},
        sign_on::SignOn,
    },
    cli::{background::Launch, flags::ServiceFlags},
    fleet::{
        client::{Trust, UpstreamClient, UpstreamRules},
        gateway::Gateway,
        uplink::Membership,
    },
    node::Node,
    store::{
        access::{Access, Caller},
        archive::{Archive, ArchivePolicy},
        audit::{self, Audit, AuditKey},
        data_dir::{Address, DataDir},
        db::Db,
    },
    support::{platform, tasks::Tasks, time::Time},
};

/// How long a stopping service waits for its pushers to send their remaining entries.
const FINAL_PUSH_TIMEOUT: Duration = Duration::from_secs(2);
/// How long a stopping service waits for its audit events and indexes to be saved.
const FINAL_SAVE_TIMEOUT: Duration = Duration::from_secs(2);

/// A service that has bound its port but does not answer requests yet.
pub(crate) struct BoundService {
    pub address: SocketAddr,
    /// Either `http` or `https`.
    pub scheme: &'static str,
    /// The certificate authorities that are trusted when this service calls another.
    pub trust: Trust,
    pub policy: ArchivePolicy,
    /// This token is cancelled when the service is told to stop.
    pub stop: CancellationToken,
    pub tasks: Tasks,
    flags: ServiceFlags,
    launch: Option<Launch>,
    listener: TcpListener,
    tls: Option<Tls>,
    upstream_client: UpstreamClient,
    sign_on: Option<SignOn>,
    alerts: AlertSettings,
    /// This is before the service announces itself, so a turn that ends from then on gives an alert.
    started: Time,
}

/// What a service has only when it reads this machine's transcripts. A gateway uses the default.
#[derive(Default)]
pub(crate) struct RunningNode {
    pub node: Option<Arc<Node>>,
    /// The node's registration with a gateway that connects to it. A node that pushes has none.
    pub membership: Option<Arc<Membership>>,
    /// Whether `--join` was given.
    pub is_joined: bool,
    /// Whether `--keep` was given.
    pub keeps_transcripts: bool,
    pub is_demo: bool,
    /// The id of the token that is saved in the data folder.
    pub owner_token_id: Option<String>,
    /// The tasks that push entries. Each sends its remaining entries when the service stops.
    pub pushers: Vec<JoinHandle<()>>,
}

/// A service's database, and the stores that are kept in it.
pub(crate) struct Stores {
    pub db: Db,
    pub audit: Audit,
    pub access: Arc<Access>,
    pub archive: Arc<Archive>,
}

impl BoundService {
    /// Checks the flags, prepares the process, and binds the port. `launch` is `None` for a service
    /// in the foreground.
    pub fn bind(flags: ServiceFlags, launch: Option<Launch>) -> anyhow::Result<Self> {
        let listens_on_loopback = flags.listen.ip().to_canonical().is_loopback();
        ensure!(
            flags.expose || listens_on_loopback,
            "{} is not a loopback address; add --expose to let other machines in, with tokens",
            flags.listen.ip()
        );
        flags.prices.install()?;
        platform::raise_open_file_limit();
        let stop = stop_on_signal()?;
        let tls = match (&flags.tls_cert, &flags.tls_key) {
            (Some(certificates), Some(key)) => Some(Tls::load(certificates, key)?),
            _ => None,
        };
        let trust = flags
            .ca_cert
            .clone()
            .map_or(Trust::System, Trust::Authority);
        let rules = UpstreamRules {
            listens_on_loopback,
            allow: flags.allow_upstream.clone(),
            deny: flags.deny_upstream.clone(),
        };
        let upstream_client = UpstreamClient::new(rules, trust.clone())?;
        let sign_on = flags.sign_on.sign_on(trust.clone())?;
        let listener = http::bind(flags.listen).with_context(|| {
            format!(
                "cannot listen on {} (choose another with --listen)",
                flags.listen
            )
        })?;
        let address = listener.local_addr()?;
        let scheme = if tls.is_some() { "https" } else { "http" };
        let dashboard_url = match &flags.sign_on.public_url {
            Some(url) => url.to_string(),
            None => local_url(scheme, address),
        };
        Ok(Self {
            address,
            scheme,
            alerts: flags.alerts.settings(dashboard_url, &trust)?,
            started: Time::now(),
            trust,
            policy: ArchivePolicy {
                quota: flags.quota,
                keep_days: flags.keep_days,
                stuck_after: flags.stuck_after,
                search: !flags.no_search,
            },
            stop,
            tasks: Tasks::default(),
            flags,
            launch,
            listener,
            tls,
            upstream_client,
            sign_on,
        })
    }

    /// Starts the stores and their background tasks. Audit events are appended to `audit_chain`.
    pub async fn start_stores(
        &self,
        db: Db,
        audit_key: AuditKey,
        audit_chain: &str,
    ) -> anyhow::Result<Stores> {
        let started = Instant::now();
        // A node that was started on demand does not know the user's usual `--audit-days`.
        if self.launch != Some(Launch::OnDemand) {
            self.start_audit_pruning(db.clone(), audit_key.clone());
        }
        let audit = Audit::start(db.clone(), audit_key, audit_chain, &self.tasks);
        let archive = Archive::start(db.clone(), audit.clone(), self.policy, &self.tasks);
        let access = Access::start(db.clone(), &self.tasks).await?;
        tracing::debug!(audit_chain, elapsed = ?started.elapsed(), "started the stores");
        Ok(Stores {
            db,
            audit,
            access,
            archive,
        })
    }

    fn start_audit_pruning(&self, db: Db, key: AuditKey) {
        let days = self.flags.audit_days;
        self.tasks.spawn("audit-pruning", move || {
            audit::run_pruning(db.clone(), key.clone(), days)
        });
    }

    /// Returns the URL of the address that the service listens on.
    pub fn url(&self) -> String {
        format!("{}://{}", self.scheme, self.address)
    }

    /// Returns the address at which commands on this machine can reach the service.
    pub fn local_address(&self) -> Address {
        Address {
            url: local_url(self.scheme, self.address),
            certificate: self.tls.as_ref().map(|tls| tls.fingerprint.clone()),
            pid: Some(std::process::id()),
            version: Some(env!("CARGO_PKG_VERSION").into()),
        }
    }

    /// Lets other commands find the service, and stop it, through its data folder.
    pub fn announce(&self, data_dir: &DataDir) -> anyhow::Result<()> {
        data_dir.save_address(&self.local_address())?;
        stop_on_request(
            data_dir.clone(),
            self.launch,
            self.stop.clone(),
            &self.tasks,
        );
        Ok(())
    }

    pub fn print_listening_line(&self) {
        // A failed write is ignored, because whoever started the service may not be reading.
        let _ = writeln!(std::io::stdout(), "listening on {}", self.url());
    }

    /// Answers requests until it is told to stop, and then shuts down.
    pub async fn serve(self, stores: Stores, parts: RunningNode) {
        let flags = self.flags;
        let is_gateway = parts.node.is_none();
        let require_token = flags.expose || flags.require_token || is_gateway || parts.is_joined;
        let gateway = Gateway::start(
            stores.access.clone(),
            parts.node.clone(),
            self.upstream_client,
            stores.archive,
            parts.keeps_transcripts,
            &self.tasks,
        );
        let alerts = Arc::new(Alerts::new(
            self.alerts,
            stores.db.clone(),
            stores.audit.clone(),
        ));
        let sessions = match &parts.node {
            Some(node) => Arc::new(node.read_everything()),
            None => gateway.fleet_reader(Caller::internal(alerts::ACTOR)),
        };
        alerts::start_watching(alerts.clone(), sessions, self.started, &self.tasks);
        let router = http::router(ServiceParts {
            alerts,
            owner_token_id: parts.owner_token_id,
            gateway,
            node: parts.node.clone(),
            membership: parts.membership,
            db: stores.db.clone(),
            access: stores.access,
            audit: stores.audit.clone(),
            access_policy: AccessPolicy {
                require_token,
                allowed_origins: flags.allow_origin,
                public_origin: flags.sign_on.public_url,
                scheme: self.scheme,
            },
            sign_on: self.sign_on,
            max_streams: flags.max_streams,
            demo: parts.is_demo,
            stop: self.stop.clone(),
            tasks: self.tasks.clone(),
        });
        tokio::join!(
            http::serve(self.listener, self.tls, router, self.stop.clone()),
            wait_for_final_pushes(&self.stop, parts.pushers)
        );
        let save = save_and_close(&stores.audit, &stores.db, parts.node.as_ref(), &self.tasks);
        if timeout(FINAL_SAVE_TIMEOUT, save).await.is_err() {
            tracing::debug!("exiting before the audit log and the indexes were all saved");
        }
    }
}

fn local_url(scheme: &str, listening_on: SocketAddr) -> String {
    let reachable = match listening_on {
        address if !address.ip().is_unspecified() => address,
        SocketAddr::V4(address) => (Ipv4Addr::LOCALHOST, address.port()).into(),
        SocketAddr::V6(address) => (Ipv6Addr::LOCALHOST, address.port()).into(),
    };
    format!("{scheme}://{reachable}")
}

async fn wait_for_final_pushes(stop: &CancellationToken, pushers: Vec<JoinHandle<()>>) {
    stop.cancelled().await;
    if timeout(FINAL_PUSH_TIMEOUT, join_all(pushers))
        .await
        .is_err()
    {
        tracing::debug!("exiting before the remaining entries were all pushed");
    }
}

async fn save_and_close(audit: &Audit, db: &Db, node: Option<&Arc<Node>>, tasks: &Tasks) {
    // The audit log is written by a background task, so it is flushed before the tasks stop.
    audit.flush_refusal_counts().await;
    tasks.stop();
    let save_indexes = async {
        if let Some(node) = node {
            node.save_indexes().await;
        }
    };
    tokio::join!(db.close(), save_indexes);
}
