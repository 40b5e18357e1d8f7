//! `loggia wait` prints a session once it, or any, is in a state.

use std::process::ExitCode;

use anyhow::ensure;
use clap::Args;
use tokio::time::{Instant, timeout_at};

use crate::{
    cli::{
        flags::{FilterFlags, JsonFlag, SourceFlags, parse_delay},
        output::{SessionTable, print_json, print_notice, report_unreachable, report_unreadable},
        watch::ListWatch,
    },
    fleet::client::Client,
    ingest::roots::SessionId,
    model::{Listing, States, Summary},
    support::time::Period,
};

/// The `timeout` command exits with this status too.
const STATUS_TIMED_OUT: u8 = 124;

#[derive(Args)]
pub(crate) struct WaitCommand {
    /// The session's id, or its start [default: any session]
    id: Option<SessionId>,
    /// The states to wait for, separated by commas: working, waiting, stuck, idle or ended
    #[arg(long, env = "LOGGIA_STATE", default_value = "waiting,stuck")]
    state: States,
    /// Exit with status 124 after this long
    #[arg(long, env = "LOGGIA_TIMEOUT", value_name = "PERIOD", default_value = "10m", value_parser = parse_delay)]
    timeout: Period,
    #[command(flatten)]
    filters: FilterFlags,
    #[command(flatten)]
    output: JsonFlag,
    #[command(flatten)]
    source: SourceFlags,
}

impl WaitCommand {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let deadline = Instant::now() + self.timeout.duration();
        let mut watch = ListWatch::open(&self.source).await?;
        let path = match &self.id {
            Some(id) => Some(self.source.find(&watch.client, id).await?.href),
            None => None,
        };
        let mut query = self.filters.to_query()?;
        query.push(("state", self.state.to_string()));
        let mut last_listing = Listing::default();
        loop {
            if watch.is_connected() {
                let outcome = self.list(&watch.client, path.as_deref(), &query).await;
                last_listing = watch.unless_away(outcome)?.unwrap_or_default();
            }
            if !last_listing.transcripts.is_empty() {
                self.print(&last_listing.transcripts)?;
                return Ok(ExitCode::SUCCESS);
            }
            match timeout_at(deadline, watch.changed()).await {
                Ok(outcome) => outcome?,
                Err(_elapsed) => break,
            }
        }
        ensure!(
            watch.is_connected(),
            "the service went away, and did not come back in time"
        );
        report_unreachable(last_listing.unreachable);
        report_unreadable(last_listing.unreadable);
        let who = if self.id.is_some() {
            "the session was not"
        } else {
            "no session was"
        };
        let states = self.state.to_string().replace(',', " or ");
        print_notice(&format!("{who} {states} within {}", self.timeout));
        Ok(ExitCode::from(STATUS_TIMED_OUT))
    }

    /// Lists one session that is in a wanted state: the one at `path`, or else any.
    async fn list(
        &self,
        client: &Client,
        path: Option<&str>,
        query: &[(&str, String)],
    ) -> anyhow::Result<Listing> {
        let Some(path) = path else {
            return self.source.list(client, query, 1).await;
        };
        let summary: Summary = client.get(path, &[]).await?;
        Ok(Listing {
            transcripts: Vec::from_iter(self.state.includes(&summary.state).then_some(summary)),
            ..Listing::default()
        })
    }

    fn print(&self, summaries: &[Summary]) -> anyhow::Result<()> {
        if self.output.json {
            return summaries.iter().try_for_each(print_json);
        }
        SessionTable::new(summaries).print()
    }
}
