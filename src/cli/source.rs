//! Where a reading verb finds its transcripts: a service, and perhaps one of its workspaces.

use std::time::Duration;

use anyhow::{Context, bail};
use clap::Args;

use super::{Connection, real_path, terminal::remark};
use crate::{
    fleet::client::Client,
    ingest::roots::SessionId,
    model::{Listing, Summary},
    store::access::Name,
    support::error::{Code, Error},
};

#[derive(Args)]
pub(super) struct Source {
    /// Read this workspace
    #[arg(long, env = "LOGGIA_WORKSPACE", value_name = "ID")]
    pub workspace: Option<Name>,
    #[command(flatten)]
    pub connection: Connection,
}

/// Which transcripts a verb looks at.
#[derive(Args)]
pub(super) struct Narrowing {
    /// Only those of this harness, such as claude-code
    #[arg(long, env = "LOGGIA_RUNTIME")]
    runtime: Option<String>,
    /// Only those that started in this directory or below
    #[arg(long, env = "LOGGIA_CWD", value_name = "DIR")]
    cwd: Option<std::path::PathBuf>,
}

impl Narrowing {
    pub fn to_query(&self) -> anyhow::Result<Vec<(&'static str, String)>> {
        let cwd = self
            .cwd
            .as_deref()
            .map(real_path)
            .transpose()?
            .map(|cwd| ("cwd", cwd));
        Ok(self
            .runtime
            .clone()
            .map(|runtime| ("runtime", runtime))
            .into_iter()
            .chain(cwd)
            .collect())
    }
}

pub(super) fn remark_on(unreachable: Option<Vec<String>>) {
    if let Some(workspaces) = unreachable.filter(|workspaces| !workspaces.is_empty()) {
        remark(&format!("no answer from {}", workspaces.join(", ")));
    }
}

impl Source {
    pub fn base(&self) -> String {
        self.workspace
            .as_ref()
            .map_or("/api/v1".into(), |workspace| {
                format!("/workspaces/{workspace}")
            })
    }

    /// Up to `limit` summaries, once the service's first pass is over.
    pub async fn list(
        &self,
        client: &Client,
        filters: &[(&str, String)],
        limit: usize,
    ) -> anyhow::Result<Listing> {
        let mut all = Listing::default();
        loop {
            let mut query = filters.to_vec();
            query.push((
                "limit",
                (limit - all.transcripts.len()).min(1000).to_string(),
            ));
            query.extend(all.next.clone().map(|next| ("after", next)));
            let part: Listing = client
                .get(&format!("{}/transcripts", self.base()), &query)
                .await?;
            // Across a fleet, some node may always be starting.
            if part.indexing && part.unreachable.is_none() {
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            }
            all = Listing {
                transcripts: [all.transcripts, part.transcripts].concat(),
                ..part
            };
            if all.next.is_none() || all.transcripts.len() >= limit {
                return Ok(all);
            }
        }
    }

    /// The transcript with this id, or the only one whose id starts so.
    pub async fn find(&self, client: &Client, given: &SessionId) -> anyhow::Result<Summary> {
        match client
            .get(&format!("{}/transcripts/{given}", self.base()), &[])
            .await
        {
            Err(error)
                if error
                    .downcast_ref::<Error>()
                    .is_some_and(|error| error.code == Code::NotFound) => {}
            outcome => return outcome,
        }
        let mut found = self.list(client, &[], usize::MAX).await?.transcripts;
        if let Some((parent, agent)) = given.as_str().rsplit_once('.') {
            let parents: Vec<_> = found
                .extract_if(.., |summary| summary.id.starts_with(parent))
                .collect();
            found.clear();
            for parent in parents {
                let (start, children) = (
                    format!("{}.{agent}", parent.id),
                    self.list(client, &[("parent", parent.id)], usize::MAX)
                        .await?,
                );
                found.extend(
                    children
                        .transcripts
                        .into_iter()
                        .filter(|child| child.id.starts_with(&start)),
                );
            }
        } else {
            found.retain(|summary| summary.id.starts_with(given.as_str()));
        }
        if let [first, second, ..] = &found[..] {
            bail!(
                "{} transcripts' ids start with {given}, such as {} and {}; give more of it",
                found.len(),
                first.id,
                second.id
            );
        }
        found.pop().with_context(|| {
            format!("no transcript's id starts with {given}; `loggia ls` lists them")
        })
    }
}
