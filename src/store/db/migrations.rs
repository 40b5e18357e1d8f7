//! The schema's versions. A released migration is never edited: add the next one.

use anyhow::anyhow;
use sqlx::{
    SqlSafeStr,
    migrate::{MigrateError, Migration, MigrationType, Migrator},
};

macro_rules! migrations {
    ($folder:literal: $($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../../migrations/", $folder, "/", $name, ".sql")))),*]
    };
}

pub(super) const SQLITE: &[(&str, &str)] =
    migrations!("sqlite": "0001_access_and_audit", "0002_node", "0003_search", "0004_archive");
/// A node's index of its own files is a database apart, so that it can be deleted.
pub(super) const SEARCH_CACHE: &[(&str, &str)] = migrations!("sqlite": "0003_search");
/// A node's own tables are never in PostgreSQL.
pub(super) const POSTGRES: &[(&str, &str)] =
    migrations!("postgres": "0001_access_and_audit", "0002_search", "0003_archive");

pub(super) fn migrator(versions: &[(&'static str, &'static str)]) -> Migrator {
    let migrations = (1..).zip(versions).map(|(version, &(name, sql))| {
        Migration::new(
            version,
            name.into(),
            MigrationType::Simple,
            sql.into_sql_str(),
            false,
        )
    });
    Migrator::with_migrations(migrations.collect())
}

pub(super) fn newer(version: i64) -> anyhow::Error {
    anyhow!("a newer loggia wrote it (format {version}); upgrade loggia")
}

pub(super) fn explain(error: MigrateError) -> anyhow::Error {
    match error {
        MigrateError::VersionMissing(version) => newer(version),
        // Its message already holds its causes, which a chain would repeat.
        MigrateError::Execute(cause) => anyhow!("{cause}"),
        other => anyhow!("{other}"),
    }
}
