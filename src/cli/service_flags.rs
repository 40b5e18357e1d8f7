//! The flags that `serve` and `gateway` share.

use std::{
    net::{IpAddr, SocketAddr, ToSocketAddrs},
    path::PathBuf,
};

use clap::{Args, builder::FalseyValueParser};
use ipnet::IpNet;

use crate::{api::http::Origin, support::time::Period};

pub(super) const STUCK_AFTER: &str = "10m";

#[derive(Args)]
pub(super) struct ServiceFlags {
    /// The address to listen on. Port 0 picks a free one
    #[arg(long, env = "LOGGIA_LISTEN", value_name = "HOST:PORT", default_value = "127.0.0.1:5644", value_parser = socket_address)]
    pub listen: SocketAddr,
    /// Allow an address that is not loopback. Every caller then needs a token
    #[arg(long, env = "LOGGIA_EXPOSE", value_parser = FalseyValueParser::new())]
    pub expose: bool,
    /// Ask even local callers for a token: behind a proxy, or on a shared machine
    #[arg(long, env = "LOGGIA_REQUIRE_TOKEN", value_parser = FalseyValueParser::new())]
    pub require_token: bool,
    /// Let pages from this exact origin call the service
    #[arg(
        long,
        env = "LOGGIA_ALLOW_ORIGIN",
        value_name = "ORIGIN",
        value_delimiter = ','
    )]
    pub allow_origin: Vec<Origin>,
    /// Serve HTTPS with the certificate chain in this PEM file
    #[arg(
        long,
        env = "LOGGIA_TLS_CERT",
        value_name = "FILE",
        requires = "tls_key"
    )]
    pub tls_cert: Option<PathBuf>,
    /// The certificate's private key, in PEM
    #[arg(
        long,
        env = "LOGGIA_TLS_KEY",
        value_name = "FILE",
        requires = "tls_cert"
    )]
    pub tls_key: Option<PathBuf>,
    /// Also trust the authorities in this PEM file, for a gateway's or a node's certificate
    #[arg(long, env = "LOGGIA_CA_CERT", value_name = "FILE")]
    pub ca_cert: Option<PathBuf>,
    /// The most streams and waits that may be open at once
    #[arg(
        long,
        env = "LOGGIA_MAX_STREAMS",
        value_name = "N",
        default_value = "20000"
    )]
    pub max_streams: usize,
    /// Dial nodes at these loopback addresses, though the service does not listen there
    #[arg(long, env = "LOGGIA_ALLOW_UPSTREAM", value_name = "CIDR", value_delimiter = ',', value_parser = range)]
    pub allow_upstream: Vec<IpNet>,
    /// Dial no node at these addresses
    #[arg(long, env = "LOGGIA_DENY_UPSTREAM", value_name = "CIDR", value_delimiter = ',', value_parser = range)]
    pub deny_upstream: Vec<IpNet>,
    /// How long an open turn may be silent before it counts as stuck
    #[arg(long, env = "LOGGIA_STUCK_AFTER", value_name = "PERIOD", default_value = STUCK_AFTER)]
    pub stuck_after: Period,
    /// Keep no search index
    #[arg(long, env = "LOGGIA_NO_SEARCH", value_parser = FalseyValueParser::new())]
    pub no_search: bool,
    /// The most that a pushed workspace may store, in bytes or with kB, MB, GB or TB
    #[arg(long, env = "LOGGIA_QUOTA", value_name = "SIZE", default_value = "20GB", value_parser = size)]
    pub quota: u64,
    /// Remove a pushed or kept transcript this long after it last grew [default: never]
    #[arg(long, env = "LOGGIA_KEEP_DAYS", value_name = "DAYS", value_parser = clap::value_parser!(u32).range(1..))]
    pub keep_days: Option<u32>,
    /// How long audit events are kept
    #[arg(long, env = "LOGGIA_AUDIT_DAYS", value_name = "DAYS", default_value = "90", value_parser = clap::value_parser!(u32).range(1..))]
    pub audit_days: u32,
}

fn socket_address(text: &str) -> Result<SocketAddr, String> {
    let addresses = text
        .to_socket_addrs()
        .map_err(|error| format!("{error}; give one such as 127.0.0.1:5644"))?;
    addresses
        .min_by_key(SocketAddr::is_ipv6)
        .ok_or_else(|| "that name has no address".into())
}

fn size(text: &str) -> Result<u64, &'static str> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = unit.to_ascii_lowercase();
    let (base, prefix) = unit
        .strip_suffix("ib")
        .map_or((1000_f64, unit.trim_end_matches('b')), |prefix| {
            (1024.0, prefix)
        });
    let power = ["", "k", "m", "g", "t"]
        .iter()
        .position(|known| *known == prefix);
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
