//! The connection settings that both HTTP clients share.

use std::time::Duration;

use reqwest::{ClientBuilder, redirect};
use url::{Host, Url};

use super::trust::Trust;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A service closes a connection that is idle for 10 s. The client drops it sooner, so that it
/// never sends a request on a connection that is being closed.
const IDLE_TIMEOUT: Duration = Duration::from_secs(8);

/// Starts a client that follows no redirect. Unless told otherwise, it follows the proxy variables.
///
/// Pass `None` for plain HTTP. That skips loading the system's certificates, which takes time and
/// fails on a machine that has none.
pub(super) fn client_builder(trust: Option<&Trust>) -> anyhow::Result<ClientBuilder> {
    let builder = reqwest::Client::builder()
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        .pool_idle_timeout(IDLE_TIMEOUT);
    match trust {
        Some(trust) => trust.apply(builder),
        None => Ok(builder.tls_certs_only([])),
    }
}

/// Makes a client for requests to `url`. A proxy is never used for this machine's own services.
pub(crate) fn client_builder_for(url: &Url, trust: &Trust) -> anyhow::Result<ClientBuilder> {
    let builder = client_builder((url.scheme() == "https").then_some(trust))?;
    Ok(if is_loopback(url) {
        builder.no_proxy()
    } else {
        builder
    })
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        None => false,
    }
}
