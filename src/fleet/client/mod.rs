//! The two HTTP clients.
//!
//! `api_client` calls loggia's own API at a URL that the user gave, and `error` has its failures.
//! `upstream_client` is what a gateway reads nodes with. Nodes choose their own URLs, so it
//! connects only to addresses that `rules` allows. Both start from `builder`, and `trust` decides
//! which certificates they accept.

mod api_client;
mod builder;
mod error;
mod rules;
mod trust;
mod upstream_client;

pub(crate) use api_client::{Chunks, Client};
pub(crate) use builder::{client_builder_for, is_loopback};
pub(crate) use error::{refusal_code, root_cause};
pub(crate) use rules::UpstreamRules;
pub(crate) use trust::{Trust, fingerprint};
pub(crate) use upstream_client::UpstreamClient;
