//! A service's life, from binding its port to its exit.

use std::{
    io::Write,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, ensure};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::{
    process::{allow_many_connections, start_logging, stop_on_signal},
    service_flags::ServiceFlags,
};
use crate::{
    api::http::{
        AccessPolicy, Parts, Tls, {self},
    },
    fleet::{
        client::{Trust, UpstreamClient, UpstreamRules},
        gateway::Gateway,
        uplink::Membership,
    },
    node::Node,
    store::{
        access::Access,
        archive::{Archive, ArchivePolicy},
        audit::{
            Audit, AuditKey, {self},
        },
        data_dir::Address,
        db::Db,
    },
    support::tasks::Tasks,
};

/// A service that holds its port, and does not answer yet.
pub(super) struct Bound {
    pub address: SocketAddr,
    pub scheme: &'static str,
    pub trust: Trust,
    pub policy: ArchivePolicy,
    flags: ServiceFlags,
    listener: TcpListener,
    tls: Option<Tls>,
    upstream_client: UpstreamClient,
    pub stop: CancellationToken,
    pub tasks: Tasks,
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
pub(super) struct Stores {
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
        let upstream_client = UpstreamClient::new(rules, trust.clone())?;
        let listener = http::bind(self.listen).with_context(|| {
            format!(
                "cannot listen on {} (choose another with --listen)",
                self.listen
            )
        })?;
        let scheme = if tls.is_some() { "https" } else { "http" };
        Ok(Bound {
            address: listener.local_addr()?,
            scheme,
            trust,
            policy: ArchivePolicy {
                quota: self.quota,
                keep_days: self.keep_days,
                stuck_after: self.stuck_after,
                search: !self.no_search,
            },
            flags: self,
            listener,
            tls,
            upstream_client,
            stop,
            tasks: Tasks::default(),
        })
    }
}

impl Bound {
    /// `writer` names the audit chain.
    pub async fn stores(&self, (db, key): (Db, AuditKey), writer: &str) -> anyhow::Result<Stores> {
        let (pruned_db, pruned_key, days) = (db.clone(), key.clone(), self.flags.audit_days);
        self.tasks.spawn("audit-pruning", move || {
            audit::keep_pruned(pruned_db.clone(), pruned_key.clone(), days)
        });
        let audit = Audit::start(db.clone(), key, writer, &self.tasks);
        Ok(Stores {
            archive: Archive::start(db.clone(), audit.clone(), self.policy, &self.tasks),
            audit,
            access: Access::start(db.clone(), &self.tasks).await?,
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
        let _ = writeln!(
            std::io::stdout(),
            "listening on {}://{}",
            self.scheme,
            self.address
        );
    }

    /// Answers until a signal comes.
    pub async fn serve(
        self,
        Stores {
            db,
            audit,
            access,
            archive,
        }: Stores,
        Local {
            node,
            membership,
            is_joined,
            keeps,
            demo,
            pushers,
        }: Local,
    ) {
        let Self { flags, scheme, .. } = self;
        let require_token = flags.expose || flags.require_token || node.is_none() || is_joined;
        let router = http::router(Parts {
            gateway: Gateway::start(
                access.clone(),
                node.clone(),
                self.upstream_client,
                archive,
                keeps,
                &self.tasks,
            ),
            node: node.clone(),
            membership,
            db: db.clone(),
            access,
            audit: audit.clone(),
            access_policy: AccessPolicy {
                require_token,
                allowed_origins: flags.allow_origin,
                scheme,
            },
            max_streams: flags.max_streams,
            demo,
            stop: self.stop.clone(),
            tasks: self.tasks.clone(),
        });
        let last_pushes = async {
            self.stop.cancelled().await;
            tokio::time::timeout(
                Duration::from_secs(2),
                futures_util::future::join_all(pushers),
            )
            .await
        };
        let _ = tokio::join!(
            http::serve(self.listener, self.tls, router, self.stop.clone()),
            last_pushes
        );
        let flush = async {
            audit.flush().await;
            self.tasks.stop();
            tokio::join!(
                db.close(),
                futures_util::future::join_all(node.iter().map(|node| node.save_indexes()))
            );
        };
        let _ = tokio::time::timeout(Duration::from_secs(2), flush).await;
    }
}
