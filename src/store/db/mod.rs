//! One interface to SQLite and PostgreSQL, so that a statement is written once for both.
//!
//! Callers build a [`Statement`] with [`sql!`] and run it on a [`Db`] (`database`), or inside a
//! [`Transaction`] when they must read before they write. `sqlite` and `postgres` open the
//! connection pools and apply the schema from `migrations`. `disk_room` says when the disk is too
//! full for more.

mod database;
mod disk_room;
mod durability;
mod error;
mod migrations;
mod postgres;
mod row;
mod sqlite;
mod statement;
mod transaction;

pub(crate) use database::Db;
pub(crate) use disk_room::BulkData;
pub(crate) use durability::Durability;
pub(crate) use error::DbError;
pub(crate) use postgres::{Connections, Postgres};
pub(crate) use row::Row;
pub(crate) use statement::{Parameter, Statement, sql};
pub(crate) use transaction::Transaction;
