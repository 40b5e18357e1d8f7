//! Registrations in the database.

use std::collections::HashMap;

use super::{HarnessSession, PullRequest, Registration, Status};
use crate::{
    node::registrations::WorkRef,
    store::db::{Db, Durability, Row, sql},
    support::error::Result,
};

pub(super) async fn load(db: &Db) -> Result<HashMap<WorkRef, Registration>> {
    let mut all = HashMap::new();
    for row in db.rows(sql!("SELECT * FROM registrations")).await? {
        let closed_at = row.time("closed_at")?;
        let registration = Registration {
            work_item: row.get::<String>("ref")?.parse()?,
            session: session(&row)?,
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
        all.insert(registration.work_item.clone(), registration);
    }
    for row in db
        .rows(sql!("SELECT * FROM pull_requests ORDER BY linked_at, ref"))
        .await?
    {
        let pull_request = PullRequest {
            name: row.get::<String>("ref")?.parse()?,
            session: row
                .get::<Option<String>>("session")?
                .map(|_| session(&row))
                .transpose()?,
            linked_at: row.time("linked_at")?.unwrap_or_default(),
        };
        if let Some(registration) = all.get_mut(&row.get::<String>("work_item")?.parse()?) {
            registration.pull_requests.push(pull_request);
        }
    }
    Ok(all)
}

fn session(row: &Row) -> Result<HarnessSession> {
    Ok(HarnessSession {
        harness: row.get("harness")?,
        harness_session_id: row.get("session")?,
        cwd: row.get("cwd")?,
    })
}

/// Stores the registration, and the pull request of it that changed.
pub(super) async fn save(
    db: &Db,
    registration: &Registration,
    changed: Option<&PullRequest>,
) -> Result<()> {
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
    statements.extend(changed.map(|pull_request| {
        let own = pull_request.session.as_ref();
        sql!(
            "INSERT INTO pull_requests (work_item, ref, harness, session, cwd, linked_at)
             VALUES ($1, $2, $3, $4, $5, $6)
             ON CONFLICT (work_item, ref) DO UPDATE SET harness = $3, session = $4, cwd = $5",
            work_item.as_str(),
            pull_request.name.as_str(),
            own.map(|own| &own.harness),
            own.map(|own| &own.harness_session_id),
            own.map(|own| &own.cwd),
            pull_request.linked_at,
        )
    }));
    db.commit(Durability::PowerLoss, statements).await.map(drop)
}
