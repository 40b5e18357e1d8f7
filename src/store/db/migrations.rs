//! The migrations that build each schema. Never edit a released migration; add another instead.

use anyhow::anyhow;
use sqlx::{
    SqlSafeStr,
    migrate::{MigrateError, Migration, MigrationType, Migrator},
};

/// This is one of PostgreSQL's error codes.
const INSUFFICIENT_PRIVILEGE: &str = "42501";

/// The name and SQL text of each migration. A migration's version is its position, counted from 1.
pub(super) type Migrations = &'static [(&'static str, &'static str)];

macro_rules! migrations {
    ($folder:literal: $($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../../migrations/", $folder, "/", $name, ".sql")))),*]
    };
}

pub(super) const SQLITE: Migrations = migrations!("sqlite": "0001_access_and_audit", "0002_node", "0003_search", "0004_archive", "0005_renumbering_and_titles", "0006_readers_and_sign_on", "0007_search_vocabulary", "0008_chunk_times", "0009_attention", "0010_pruned_feeds");
/// A node's index of its own files is a separate database, so that it can be deleted.
pub(super) const SEARCH_CACHE: Migrations =
    migrations!("sqlite": "0003_search", "0007_search_vocabulary");
/// PostgreSQL has no `node` migration, because a node always keeps its own tables in SQLite.
pub(super) const POSTGRES: Migrations = migrations!("postgres": "0001_access_and_audit", "0002_search", "0003_archive", "0004_titles", "0005_readers_and_sign_on", "0006_chunk_times", "0007_attention");

pub(super) fn migrator(versions: Migrations) -> Migrator {
    let migrations = (1..).zip(versions).map(|(version, &(name, sql))| {
        let no_transaction = false;
        Migration::new(
            version,
            name.into(),
            MigrationType::Simple,
            sql.into_sql_str(),
            no_transaction,
        )
    });
    Migrator::with_migrations(migrations.collect())
}

/// Returns the error for a database that has a migration which this release does not know.
pub(super) fn schema_too_new(version: i64) -> anyhow::Error {
    anyhow!("a newer loggia wrote it (format {version}); upgrade loggia")
}

/// Turns a failed migration into a message for the operator.
pub(super) fn explain(error: MigrateError) -> anyhow::Error {
    match error {
        MigrateError::VersionMissing(version) => schema_too_new(version),
        MigrateError::Execute(sqlx::Error::Database(cause))
        | MigrateError::ExecuteMigration(sqlx::Error::Database(cause), _)
            if cause.code().as_deref() == Some(INSUFFICIENT_PRIVILEGE) =>
        {
            anyhow!(
                "{}; make this user the owner of the database and its tables",
                cause.message()
            )
        }
        // sqlx's message already includes its causes, so an error chain would repeat them.
        MigrateError::Execute(cause) => anyhow!("{cause}"),
        other => anyhow!("{other}"),
    }
}
