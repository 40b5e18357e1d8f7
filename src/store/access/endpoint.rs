//! Where a remote workspace's node is.

use std::sync::Arc;

use super::{
    Access, Leased, Secret, Token, Workspace,
    admin::{RAISE_REVISION, record_change},
};
use crate::{
    store::db::{Durability, sql},
    support::error::Result,
};

/// A service that falls further behind than this has lost the database, and all its leases with it.
const REVISIONS_KEPT: i64 = 100_000;

#[derive(Clone, Debug)]
pub(crate) struct Endpoint {
    /// With no trailing slash.
    pub url: String,
    /// What the gateway presents for a caller whose own token is not forwarded.
    pub read_key: Option<Secret>,
    /// The version of `/internal` that it speaks, if it is loggia.
    pub protocol: Option<i64>,
}

pub(super) fn subject(uid: &str) -> String {
    format!("endpoint:{uid}")
}

impl Access {
    /// Its lease ends when it changes, which leaves the workspace's own alone.
    pub async fn endpoint(&self, workspace: &Workspace) -> Result<Option<Arc<Leased<Endpoint>>>> {
        self.lease(&self.endpoints, subject(&workspace.uid), || {
            self.stored_endpoint(&workspace.uid)
        })
        .await
    }

    async fn stored_endpoint(&self, uid: &str) -> Result<Option<Endpoint>> {
        let Some(row) = self
            .db
            .rows(sql!("SELECT * FROM endpoints WHERE workspace = $1", uid))
            .await?
            .pop()
        else {
            return Ok(None);
        };
        let read_key = row
            .get::<Option<String>>("read_key")?
            .as_deref()
            .map(Secret::new);
        Ok(Some(Endpoint {
            url: row.get("url")?,
            read_key,
            protocol: row.get("protocol")?,
        }))
    }

    /// Whether it differs from the one on file. If not, nothing is written.
    pub async fn set_endpoint(
        &self,
        workspace: &Workspace,
        by: &Token,
        endpoint: Endpoint,
    ) -> Result<bool> {
        let comparison_key = |endpoint: &Endpoint| {
            (
                endpoint.url.clone(),
                endpoint.read_key.as_ref().map(Secret::hash),
                endpoint.protocol,
            )
        };
        if self
            .stored_endpoint(&workspace.uid)
            .await?
            .as_ref()
            .map(comparison_key)
            == Some(comparison_key(&endpoint))
        {
            return Ok(false);
        }

        let statements = vec![
            sql!(RAISE_REVISION),
            // A token that was revoked a moment ago must not choose where its successor is sent.
            sql!(
                "INSERT INTO endpoints (workspace, url, read_key, protocol) SELECT $1, $2, $3, $4
                 WHERE EXISTS (SELECT 1 FROM tokens WHERE id = $5 AND revoked_at IS NULL)
                 ON CONFLICT (workspace) DO UPDATE SET url = $2, read_key = $3, protocol = $4",
                &workspace.uid,
                endpoint.url,
                endpoint.read_key.as_ref().map(Secret::reveal),
                endpoint.protocol,
                &by.id,
            ),
            record_change(&subject(&workspace.uid)),
            sql!(
                "DELETE FROM access_changes WHERE revision < (SELECT revision - $1 FROM access_revision)",
                REVISIONS_KEPT
            ),
        ];
        self.db.commit(Durability::PowerLoss, statements).await?;
        self.catch_up().await;
        Ok(true)
    }
}
