//! The log through which every service learns that a token, workspace or endpoint has changed.
//!
//! Each row of `access_changes` has a revision and a subject. The subject is a token's id, a
//! workspace's uid, or the result of [`endpoint_subject`]. A service that reads the row ends its
//! lease on that subject.

use std::collections::HashSet;

use crate::{
    store::{
        audit::{Audit, Event},
        db::{Db, Statement, sql},
    },
    support::error::Result,
};

/// A service that is further behind than this has lost the database, and so has no leases left.
const REVISIONS_KEPT: i64 = 100_000;

/// The changes that were made after some revision.
pub(super) struct Changes {
    pub subjects: HashSet<String>,
    pub latest_revision: i64,
}

pub(super) fn endpoint_subject(workspace_uid: &str) -> String {
    format!("endpoint:{workspace_uid}")
}

/// Commits the statements under a new revision, together with their audit event. If they change no
/// row, nothing is committed and this returns false.
pub(super) async fn commit(
    db: &Db,
    audit: &Audit,
    statements: Vec<Statement>,
    event: Event,
) -> Result<bool> {
    let mut transaction = db.begin().await?;
    // This locks a row, so changes commit in the order of their revisions.
    transaction
        .run(sql!("UPDATE access_revision SET revision = revision + 1"))
        .await?;
    if transaction.execute(statements).await? == 0 {
        return Ok(false);
    }
    transaction.run(prune()).await?;
    audit.commit_with(transaction, event).await?;
    Ok(true)
}

/// Returns a statement that ends every service's lease on the subject.
pub(super) fn record(subject: &str) -> Statement {
    sql!(
        "INSERT INTO access_changes SELECT revision, $1 FROM access_revision",
        subject
    )
}

/// Returns a statement that tells services of a new workspace, if it was in fact added. A lease on
/// the workspace can only be newer than this change, so the subject has a prefix that ends none.
pub(super) fn record_added_workspace(uid: &str) -> Statement {
    sql!(
        "INSERT INTO access_changes
         SELECT revision, 'added:' || uid FROM access_revision, workspaces WHERE uid = $1",
        uid
    )
}

fn prune() -> Statement {
    sql!(
        "DELETE FROM access_changes WHERE revision < (SELECT revision - $1 FROM access_revision)",
        REVISIONS_KEPT
    )
}

pub(super) async fn changes_after(db: &Db, revision: i64) -> Result<Changes> {
    let select = sql!(
        "SELECT head.revision, subject FROM access_revision AS head
         LEFT JOIN access_changes AS changes ON changes.revision > $1",
        revision
    );
    let mut changes = Changes {
        subjects: HashSet::new(),
        latest_revision: revision,
    };
    for row in db.rows(select).await? {
        changes.latest_revision = row.get("revision")?;
        changes
            .subjects
            .extend(row.get::<Option<String>>("subject")?);
    }
    Ok(changes)
}
