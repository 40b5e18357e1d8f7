//! A node's connection to a gateway.
//!
//! `config` holds what the `--join` flags say. The node then joins in one of two ways:
//!
//! - It registers its URL, and the gateway reads from it. That is `registration`.
//! - It pushes its entries. `pusher` sends one batch to a `destination`, and `push_loop` goes on
//!   doing so as the files change. `--keep` uses the same code to fill the node's own archive.
//!
//! Both ways use `retry` to wait after a failure.

mod config;
mod destination;
mod push_loop;
mod pusher;
mod registration;
mod retry;

pub(crate) use config::{TokenSource, Uplink};
pub(crate) use destination::{Destination, is_refusal};
pub(crate) use pusher::Pusher;
pub(crate) use registration::Membership;
