//! The flags that `serve` and `gateway` share.

use std::{
    net::{IpAddr, SocketAddr, ToSocketAddrs},
    path::PathBuf,
};

use clap::{Args, builder::FalseyValueParser};
use ipnet::IpNet;

use super::{alerts::AlertFlags, path::absolute_path, prices::PricesFlag, sign_on::SignOnFlags};
use crate::{api::http::Origin, support::time::Period};

pub(super) const DEFAULT_STUCK_AFTER: &str = "10m";

#[derive(Args)]
pub(crate) struct ServiceFlags {
    /// The address to listen on. Port 0 picks a free one
    #[arg(long, env = "LOGGIA_LISTEN", value_name = "HOST:PORT", default_value = "127.0.0.1:5644", value_parser = parse_socket_address)]
    pub listen: SocketAddr,
    /// Allow an address that is not loopback. Every caller then needs a token
    #[arg(long, env = "LOGGIA_EXPOSE", value_parser = FalseyValueParser::new())]
    pub expose: bool,
    /// Require a token even from local callers. Use it behind a proxy or on a shared machine
    #[arg(long, env = "LOGGIA_REQUIRE_TOKEN", value_parser = FalseyValueParser::new())]
    pub require_token: bool,
    /// Let web pages from this exact origin call the service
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
    /// Also trust the certificate authorities in this PEM file for every HTTPS request
    #[arg(long, env = "LOGGIA_CA_CERT", value_name = "FILE", value_parser = absolute_path())]
    pub ca_cert: Option<PathBuf>,
    /// The maximum number of streams and waiting requests that may be open at once
    #[arg(
        long,
        env = "LOGGIA_MAX_STREAMS",
        value_name = "N",
        default_value = "20000"
    )]
    pub max_streams: usize,
    /// Allow connections to nodes at these loopback addresses, even if the service itself does not
    /// listen on loopback
    #[arg(long, env = "LOGGIA_ALLOW_UPSTREAM", value_name = "CIDR", value_delimiter = ',', value_parser = parse_ip_range)]
    pub allow_upstream: Vec<IpNet>,
    /// Never connect to a node at these addresses
    #[arg(long, env = "LOGGIA_DENY_UPSTREAM", value_name = "CIDR", value_delimiter = ',', value_parser = parse_ip_range)]
    pub deny_upstream: Vec<IpNet>,
    /// How long an open turn may be silent before it counts as stuck
    #[arg(long, env = "LOGGIA_STUCK_AFTER", value_name = "PERIOD", default_value = DEFAULT_STUCK_AFTER)]
    pub stuck_after: Period,
    /// Keep no search index, so that only regular expressions can be searched for
    #[arg(long, env = "LOGGIA_NO_SEARCH", value_parser = FalseyValueParser::new())]
    pub no_search: bool,
    /// The most that a pushed workspace may store, in bytes or with kB, MB, GB or TB
    #[arg(long, env = "LOGGIA_QUOTA", value_name = "SIZE", default_value = "20GB", value_parser = parse_size)]
    pub quota: u64,
    /// Remove a pushed or kept transcript this long after it last grew [default: never]
    #[arg(long, env = "LOGGIA_KEEP_DAYS", value_name = "DAYS", value_parser = clap::value_parser!(u32).range(1..))]
    pub keep_days: Option<u32>,
    /// How long audit events are kept
    #[arg(long, env = "LOGGIA_AUDIT_DAYS", value_name = "DAYS", default_value = "90", value_parser = clap::value_parser!(u32).range(1..))]
    pub audit_days: u32,
    #[command(flatten)]
    pub prices: PricesFlag,
    #[command(flatten)]
    pub alerts: AlertFlags,
    #[command(flatten)]
    pub sign_on: SignOnFlags,
}

/// Resolves `HOST:PORT`, preferring IPv4 if the host has addresses of both kinds.
fn parse_socket_address(text: &str) -> Result<SocketAddr, String> {
    let addresses = text
        .to_socket_addrs()
        .map_err(|error| format!("{error}; give one such as 127.0.0.1:5644"))?;
    addresses
        .min_by_key(SocketAddr::is_ipv6)
        .ok_or_else(|| "that name has no address".into())
}

/// Parses a number of bytes with an optional decimal unit (`20GB`) or binary unit (`20GiB`).
fn parse_size(text: &str) -> Result<u64, &'static str> {
    const INVALID: &str = "give a size such as 500MB or 20GB";
    let unit_start = text.find(char::is_alphabetic).unwrap_or(text.len());
    let (number, unit) = text.split_at(unit_start);
    let number: f64 = number.trim().parse().map_err(|_| INVALID)?;
    let unit = unit.to_ascii_lowercase();
    let (base, prefix) = match unit.strip_suffix("ib") {
        Some(prefix) => (1024_f64, prefix),
        None => (1000_f64, unit.trim_end_matches('b')),
    };
    let exponent = match prefix {
        "" => 0,
        "k" => 1,
        "m" => 2,
        "g" => 3,
        "t" => 4,
        _ => return Err(INVALID),
    };
    let bytes = number * base.powi(exponent);
    if bytes >= 1.0 {
        Ok(bytes as u64)
    } else {
        Err(INVALID)
    }
}

/// Parses a CIDR range, or a single address as a range of one.
fn parse_ip_range(text: &str) -> Result<IpNet, &'static str> {
    text.parse()
        .or_else(|_| text.parse::<IpAddr>().map(IpNet::from))
        .map_err(|_| "give a range such as 10.0.0.0/8, or an address")
}
