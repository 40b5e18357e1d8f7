//! The flags that say where a command reads transcripts from: a service, and optionally one of its
//! workspaces. This file also lists the transcripts there and finds one by the start of its id.

use std::time::Duration;

use anyhow::Context;
use clap::Args;

use super::{
    connection::error_code,
    on_demand::{OnDemandFlags, ServiceOrigin},
};
use crate::{
    fleet::client::Client,
    ingest::roots::SessionId,
    model::{Listing, Summary, find_by_prefix},
    store::access::Name,
    support::error::Code,
};

/// The largest `limit` that the service accepts for a list.
const MAX_SUMMARIES_PER_REQUEST: usize = 1000;
const INDEXING_POLL_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Args)]
pub(crate) struct SourceFlags {
    /// Read this workspace
    #[arg(long, env = "LOGGIA_WORKSPACE", value_name = "ID")]
    pub workspace: Option<Name>,
    #[command(flatten)]
    pub connection: OnDemandFlags,
}

impl SourceFlags {
    /// Makes the command's first client. A node that was started on demand is given the time to find
    /// every transcript.
    pub async fn connect(&self) -> anyhow::Result<Client> {
        let origin = self.connection.ensure_service().await?;
        let client = self.connection.client()?;
        if origin == ServiceOrigin::Command {
            self.latest(&client).await?;
        }
        Ok(client)
    }

    /// Returns the path that the reading routes start with.
    pub fn base_path(&self) -> String {
        match &self.workspace {
            Some(workspace) => format!("/workspaces/{workspace}"),
            None => "/api/v1".into(),
        }
    }

    /// Lists up to `limit` transcripts, after waiting for the service to finish its first indexing.
    pub async fn list(
        &self,
        client: &Client,
        filters: &[(&str, String)],
        limit: usize,
    ) -> anyhow::Result<Listing> {
        list_transcripts(client, &self.base_path(), filters, limit).await
    }

    /// Returns the top-level transcript with the latest activity, if there is any.
    pub async fn latest(&self, client: &Client) -> anyhow::Result<Option<Summary>> {
        Ok(self.list(client, &[], 1).await?.transcripts.pop())
    }

    /// Returns the transcript with this id, or else the only one whose id starts with it.
    pub async fn find(&self, client: &Client, id: &SessionId) -> anyhow::Result<Summary> {
        let path = format!("{}/transcripts/{id}", self.base_path());
        match client.get(&path, &[]).await {
            Err(error) if error_code(&error) == Some(Code::NotFound) => {}
            outcome => return outcome,
        }
        let list = |parent: Option<String>| async move {
            let filters = Vec::from_iter(parent.map(|parent| ("parent", parent)));
            anyhow::Ok(self.list(client, &filters, usize::MAX).await?.transcripts)
        };
        find_by_prefix(id.as_str(), list)
            .await?
            .with_context(|| format!("no transcript's id starts with {id}; `loggia ls` lists them"))
    }
}

/// Lists up to `limit` transcripts under the reading routes that start with `base_path`, after
/// waiting for the service to finish its first indexing.
pub(crate) async fn list_transcripts(
    client: &Client,
    base_path: &str,
    filters: &[(&str, String)],
    limit: usize,
) -> anyhow::Result<Listing> {
    let path = format!("{base_path}/transcripts");
    let mut all = Listing::default();
    loop {
        let remaining = limit - all.transcripts.len();
        let mut query = filters.to_vec();
        query.push((
            "limit",
            remaining.min(MAX_SUMMARIES_PER_REQUEST).to_string(),
        ));
        if let Some(next) = &all.next {
            query.push(("after", next.clone()));
        }
        let batch: Listing = client.get(&path, &query).await?;
        // Only a list across a fleet has `unreachable`. Do not wait for such a list, because
        // some node of a fleet may always be starting.
        if batch.indexing && batch.unreachable.is_none() {
            tokio::time::sleep(INDEXING_POLL_INTERVAL).await;
            continue;
        }
        all = Listing {
            transcripts: [all.transcripts, batch.transcripts].concat(),
            ..batch
        };
        if all.next.is_none() || all.transcripts.len() >= limit {
            return Ok(all);
        }
    }
}
