//! The address at which a gateway reaches the node of a remote workspace.

use super::{Secret, change_log};
use crate::{
    store::{
        audit::{Audit, Event},
        db::{Db, sql},
    },
    support::{error::Result, time::Time},
};

#[derive(Clone, Debug)]
pub(crate) struct Endpoint {
    /// The node's base URL, with no trailing slash.
    pub url: String,
    /// The credential that the gateway sends when it does not forward the caller's own token.
    pub read_key: Option<Secret>,
    /// The version of the `/internal` routes that the node serves, or `None` if it is not loggia.
    pub protocol: Option<i64>,
}

impl Endpoint {
    pub async fn find(db: &Db, workspace_uid: &str) -> Result<Option<Self>> {
        let select = sql!(
            "SELECT * FROM endpoints WHERE workspace = $1",
            workspace_uid
        );
        let Some(row) = db.optional_row(select).await? else {
            return Ok(None);
        };
        let read_key: Option<String> = row.get("read_key")?;
        Ok(Some(Self {
            url: row.get("url")?,
            read_key: read_key.as_deref().map(Secret::new),
            protocol: row.get("protocol")?,
        }))
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.url == other.url
            && self.read_key.as_ref().map(Secret::hash) == other.read_key.as_ref().map(Secret::hash)
            && self.protocol == other.protocol
    }

    /// Stores the endpoint with the `event` of its registration. `conflict_url` is that of another
    /// node which is still serving the workspace.
    ///
    /// The endpoint stays as it was if the token that registered it has just been revoked. Such a
    /// token must not choose where its replacement is sent.
    pub async fn save(
        self,
        db: &Db,
        audit: &Audit,
        workspace_uid: &str,
        conflict_url: Option<&str>,
        event: Event,
    ) -> Result<()> {
        let upsert = sql!(
            "INSERT INTO endpoints (workspace, url, read_key, protocol, conflict_url, conflict_at)
             SELECT $1, $2, $3, $4, $5, $6
             WHERE EXISTS (SELECT 1 FROM tokens WHERE id = $7 AND revoked_at IS NULL)
             ON CONFLICT (workspace) DO UPDATE
             SET url = $2, read_key = $3, protocol = $4, conflict_url = $5, conflict_at = $6",
            workspace_uid,
            self.url,
            self.read_key.as_ref().map(Secret::reveal),
            self.protocol,
            conflict_url,
            conflict_url.map(|_| Time::now()),
            &event.actor.id,
        );
        let log = change_log::record(&change_log::endpoint_subject(workspace_uid));
        change_log::commit(db, audit, vec![upsert, log], event).await?;
        Ok(())
    }
}
