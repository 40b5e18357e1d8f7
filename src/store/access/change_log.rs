//! The log through which every service learns that a token, workspace or endpoint has changed.
//!
//! Each row of `access_changes` has a revision and a subject. The subject is a token's id, a
//! workspace's uid, or the result of [`endpoint_subject`]. A service that reads the row ends its
//! lease on that subject.

use std::collections::HashSet;

use crate::{
    store::db::{Db, Statement, sql},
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

/// Returns the first statement of every change. It locks a row, so changes commit in order.
pub(super) fn raise_revision() -> Statement {
    sql!("UPDATE access_revision SET revision = revision + 1")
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

pub(super) fn prune() -> Statement {
    sql!(
        "DELETE FROM access_changes WHERE revision < (SELECT revision - $1 FROM access_revision)",
        REVISIONS_KEPT
    )
}

pub(super) async fn current_revision(db: &Db) -> Result<i64> {
    let rows = db
        .rows(sql!("SELECT revision FROM access_revision"))
        .await?;
    rows[0].get("revision")
}

pub(super) async fn changes_after(db: &Db, revision: i64) -> Result<Changes> {
    let select = sql!(
        "SELECT revision, subject FROM access_changes WHERE revision > $1",
        revision
    );
    let mut changes = Changes {
        subjects: HashSet::new(),
        latest_revision: revision,
    };
    for row in db.rows(select).await? {
        changes.latest_revision = changes.latest_revision.max(row.get("revision")?);
        changes.subjects.insert(row.get("subject")?);
    }
    Ok(changes)
}
