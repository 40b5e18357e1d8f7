//! Connections to PostgreSQL, which several replicas share and which may move or be unreachable.
//!
//! `url` reads the operator's URL into the settings of each host, with `tls` for its TLS
//! parameters. `server` finds the host that accepts writes, and `setup` checks and migrates its
//! database. `pool` holds the connections, and replaces them after a failure. `statements` runs
//! statements on them.

mod pool;
mod server;
mod setup;
mod statements;
mod tls;
mod url;

pub(crate) use pool::{Connections, Postgres};
