//! The connection settings that both HTTP clients share.

use std::time::Duration;

use reqwest::{ClientBuilder, redirect};

use super::trust::Trust;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A service closes a connection that is idle for 10 s. The client drops it sooner, so that it
/// never sends a request on a connection that is being closed.
const IDLE_TIMEOUT: Duration = Duration::from_secs(8);

/// Starts a client that uses no proxy and follows no redirect.
///
/// Pass `None` for plain HTTP. That skips loading the system's certificates, which takes time and
/// fails on a machine that has none.
pub(super) fn client_builder(trust: Option<&Trust>) -> anyhow::Result<ClientBuilder> {
    let builder = reqwest::Client::builder()
        .no_proxy()
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        .pool_idle_timeout(IDLE_TIMEOUT);
    match trust {
        Some(trust) => trust.apply(builder),
        None => Ok(builder.tls_certs_only([])),
    }
}
