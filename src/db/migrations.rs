//! The schema's versions. A released migration is never edited: add the next one.

use anyhow::anyhow;
use sqlx::{
    SqlSafeStr, SqlitePool,
    migrate::{MigrateError, Migration, MigrationType, Migrator},
};

const SQLITE: &[(&str, &str)] = &[
    (
        "registrations and events",
        include_str!("../../migrations/sqlite/0001_registrations_and_events.sql"),
    ),
    (
        "access, epochs and feeds",
        include_str!("../../migrations/sqlite/0002_access_epochs_and_feeds.sql"),
    ),
];

pub(super) async fn run(pool: &SqlitePool) -> anyhow::Result<()> {
    let migrations = (1..).zip(SQLITE).map(|(version, &(name, sql))| {
        Migration::new(version, name.into(), MigrationType::Simple, sql.into_sql_str(), false)
    });
    Migrator::with_migrations(migrations.collect()).run(pool).await.map_err(|error| match error {
        MigrateError::VersionMissing(version) => {
            anyhow!("a newer loggia wrote it (format {version}); upgrade loggia")
        }
        // Its message already holds its causes, which a chain would repeat.
        MigrateError::Execute(cause) => anyhow!("{cause}"),
        other => anyhow!("{other}"),
    })
}
