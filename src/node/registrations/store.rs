//! Loads registrations from the database, and saves changes to them.

use std::collections::HashMap;

use super::{
    record::{HarnessSession, PullRequest, Registration, Status},
    work_ref::WorkRef,
};
use crate::{
    store::db::{Db, Row, Statement, sql},
    support::error::Result,
};

pub(super) async fn load(db: &Db) -> Result<HashMap<WorkRef, Registration>> {
    let mut registrations = HashMap::new();
    for row in db.rows(sql!("SELECT * FROM registrations")).await? {
        let closed_at = row.time("closed_at")?;
        let registration = Registration {
            work_item: row.get::<String>("ref")?.parse()?,
            session: session_from_row(&row)?,
            status: if closed_at.is_some() {
                Status::Closed
            } else {
                Status::Active
            },
            created_at: row.time("created_at")?.unwrap_or_default(),
            closed_at,
            transcript_path: None,
            pull_requests: Vec::new(),
        };
        registrations.insert(registration.work_item.clone(), registration);
    }
    for row in db
        .rows(sql!("SELECT * FROM pull_requests ORDER BY linked_at, ref"))
        .await?
    {
        let pull_request = PullRequest {
            name: row.get::<String>("ref")?.parse()?,
            session: row
                .get::<Option<String>>("session")?
                .map(|_| session_from_row(&row))
                .transpose()?,
            linked_at: row.time("linked_at")?.unwrap_or_default(),
        };
        let work_item: WorkRef = row.get::<String>("work_item")?.parse()?;
        if let Some(registration) = registrations.get_mut(&work_item) {
            registration.pull_requests.push(pull_request);
        }
    }
    Ok(registrations)
}

fn session_from_row(row: &Row) -> Result<HarnessSession> {
    Ok(HarnessSession {
        harness: row.get("harness")?,
        harness_session_id: row.get("session")?,
        cwd: row.get("cwd")?,
    })
}

/// Returns statements that store a registration, and the one of its pull requests that changed.
pub(super) fn save(
    registration: &Registration,
    changed_pull_request: Option<&PullRequest>,
) -> Vec<Statement> {
    let Registration {
        work_item, session, ..
    } = registration;
    let mut statements = vec![sql!(
        "INSERT INTO registrations (ref, harness, session, cwd, created_at, closed_at)
         VALUES ($1, $2, $3, $4, $5, $6)
         ON CONFLICT (ref) DO UPDATE SET harness = $2, session = $3, cwd = $4, created_at = $5, closed_at = $6",
        work_item.as_str(),
        &session.harness,
        &session.harness_session_id,
        &session.cwd,
        registration.created_at,
        registration.closed_at,
    )];
    if let Some(pull_request) = changed_pull_request {
        let session = pull_request.session.as_ref();
        statements.push(sql!(
            "INSERT INTO pull_requests (work_item, ref, harness, session, cwd, linked_at)
             VALUES ($1, $2, $3, $4, $5, $6)
             ON CONFLICT (work_item, ref) DO UPDATE SET harness = $3, session = $4, cwd = $5",
            work_item.as_str(),
            pull_request.name.as_str(),
            session.map(|session| &session.harness),
            session.map(|session| &session.harness_session_id),
            session.map(|session| &session.cwd),
            pull_request.linked_at,
        ));
    }
    statements
}
