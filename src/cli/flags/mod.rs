//! Groups of flags that several commands share, each with the code that acts on it.
//!
//! A command includes a group with `#[command(flatten)]`. The doc comments of a group's fields are
//! its `--help` text.
//!
//! - Commands that call a running service use `connection`, `on_demand`, `source` and `filters`.
//! - Commands that open the database themselves use `database` and `admin`.
//! - Commands that run a service or a node use `service`, `alerts`, `sign_on`, `roots`, `join` and
//!   `logging`.
//! - `data_dir`, `json`, `cwd` and `path` are used by commands of several kinds.

mod admin;
mod alerts;
mod connection;
mod cwd;
mod data_dir;
mod database;
mod filters;
mod join;
mod json;
mod logging;
mod on_demand;
mod path;
mod prices;
mod roots;
mod service;
mod sign_on;
mod source;

pub(super) use admin::AdminFlags;
pub(super) use alerts::parse_delay;
pub(super) use connection::{ConnectionFlags, error_code, local_client, report_if_older};
pub(super) use cwd::resolve_cwd;
pub(super) use data_dir::DataDirFlag;
pub(super) use database::{DatabaseFlags, open_sqlite};
pub(super) use filters::FilterFlags;
pub(super) use join::JoinFlags;
pub(super) use json::JsonFlag;
pub(super) use logging::LogFlag;
pub(super) use on_demand::{OnDemandFlags, ServiceOrigin};
pub(super) use prices::PricesFlag;
pub(super) use roots::RootFlags;
pub(super) use service::ServiceFlags;
pub(super) use source::{SourceFlags, list_transcripts};
