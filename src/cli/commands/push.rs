//! `loggia push` sends every transcript to a gateway, waits until all are stored, and exits.

use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, anyhow, bail};
use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use tokio::time::{Instant, sleep, timeout};

use crate::{
    cli::{
        flags::{DataDirFlag, JoinFlags, LogFlag, PricesFlag, RootFlags},
        output::{count_with_noun, print_notice},
    },
    fleet::{
        client::Trust,
        uplink::{Destination, Pusher, is_refusal},
    },
    node::{Node, Watching},
    store::data_dir::DataDir,
    support::time::Period,
};

const RETRY_INTERVAL: Duration = Duration::from_millis(500);
const BAR_TEMPLATE: &str = "pushing {wide_bar} {pos} of {len} transcripts, {msg} entries";

#[derive(Args)]
pub(crate) struct PushCommand {
    /// Give up once the gateway has stored nothing for this long
    #[arg(
        long,
        env = "LOGGIA_TIMEOUT",
        value_name = "PERIOD",
        default_value = "20s"
    )]
    timeout: Period,
    /// Also trust the certificate authorities in this PEM file
    #[arg(long, env = "LOGGIA_CA_CERT", value_name = "FILE")]
    ca_cert: Option<PathBuf>,
    #[command(flatten)]
    data_dir: DataDirFlag,
    #[command(flatten)]
    roots: RootFlags,
    #[command(flatten)]
    prices: PricesFlag,
    #[command(flatten)]
    log: LogFlag,
    #[command(flatten)]
    join: JoinFlags,
}

impl PushCommand {
    pub async fn run(self) -> anyhow::Result<()> {
        self.log.start_logging_if_requested();
        self.prices.install()?;
        let trust = self.ca_cert.map_or(Trust::System, Trust::Authority);
        let uplink = self.join.uplink(trust)?.context("give --join URL")?;

        // The user's data folder is preferred, because it has the registrations. A temporary one is
        // used when a service that somebody asked for runs there, or when a sandbox has no such folder.
        let claimed_data_dir = self
            .data_dir
            .resolve()
            .and_then(|data_dir| Ok((data_dir.claim()?, data_dir)));
        let temporary_dir = tempfile::tempdir();
        let data_dir = match (&claimed_data_dir, &temporary_dir) {
            (Ok((_claim, data_dir)), _) => data_dir.clone(),
            (Err(error), Ok(temporary_dir)) => {
                tracing::debug!(%error, "using a temporary data folder");
                DataDir::new(Some(temporary_dir.path().into()))?
            }
            (Err(error), Err(_)) => bail!("{error:#}"),
        };

        let node = self.roots.start_standalone_node(&data_dir).await?;
        let reader = node.read_selected(uplink.selection());
        let (runtimes, sharing) = (uplink.runtimes.clone(), uplink.describe_runtimes());
        let (mut pusher, _) =
            Pusher::with_all_queued(reader, Destination::Gateway(uplink, None)).await;
        send_with_progress_bar(&mut pusher, Duration::from_millis(self.timeout.0 as u64)).await?;
        ensure_everything_was_read(&pusher, node.clone(), &runtimes).await?;
        print_notice(&sharing);
        print_notice(&success_message(&pusher));
        Ok(())
    }
}

async fn send_with_progress_bar(
    pusher: &mut Pusher,
    stall_timeout: Duration,
) -> anyhow::Result<()> {
    let started = Instant::now();
    let bar = ProgressBar::new(pusher.progress.transcripts as u64);
    bar.set_style(ProgressStyle::with_template(BAR_TEMPLATE)?);
    let outcome = send_all(pusher, stall_timeout, &bar).await;
    bar.finish_and_clear();
    tracing::debug!(
        transcripts = pusher.progress.transcripts,
        entries = pusher.progress.entries_sent,
        elapsed = ?started.elapsed(),
        "the push has ended"
    );
    outcome.with_context(|| {
        format!(
            "{} of {} transcripts are not stored in full",
            pusher.queued(),
            pusher.progress.transcripts
        )
    })
}

/// Sends until everything is stored, the gateway refuses, or nothing is stored for `stall_timeout`.
/// One request is made even if there is nothing to send, so that a wrong token is reported.
async fn send_all(
    pusher: &mut Pusher,
    stall_timeout: Duration,
    bar: &ProgressBar,
) -> anyhow::Result<()> {
    let mut last_stored = Instant::now();
    loop {
        let outcome = timeout(stall_timeout, pusher.send_batch())
            .await
            .unwrap_or_else(|_| Err(anyhow!("the gateway does not answer")));
        match outcome {
            Ok(()) if pusher.queued() == 0 => return Ok(()),
            Ok(()) => last_stored = Instant::now(),
            Err(error) if is_refusal(&error) || last_stored.elapsed() >= stall_timeout => {
                return Err(error);
            }
            Err(error) => {
                tracing::debug!(%error, "a push failed and will be retried");
                sleep(RETRY_INTERVAL).await;
            }
        }
        bar.set_position((pusher.progress.transcripts - pusher.queued()) as u64);
        bar.set_message(pusher.progress.entries_sent.to_string());
    }
}

/// Fails if a transcript or a folder could not be read, because it was then not pushed.
async fn ensure_everything_was_read(
    pusher: &Pusher,
    node: Arc<Node>,
    runtimes: &[&str],
) -> anyhow::Result<()> {
    let unread = &pusher.progress.unread;
    if let Some((id, reason)) = unread.first_key_value() {
        bail!(
            "{} not stored, such as {id}: {reason}",
            transcripts_are(unread.len())
        );
    }
    for root in node.diagnose().await?.roots {
        let is_unreadable = root.watching == Watching::Unreadable || root.unreadable > 0;
        if is_unreadable && runtimes.contains(&root.runtime.as_str()) {
            bail!(
                "some of {} cannot be read, and is not stored; the rest is",
                root.path
            );
        }
    }
    Ok(())
}

fn success_message(pusher: &Pusher) -> String {
    let progress = &pusher.progress;
    let deleted = progress.deleted.len();
    let mut message = format!(
        "{} stored, with {}",
        transcripts_are(progress.transcripts - deleted),
        count_with_noun(progress.entries_sent as usize, "new entry", "new entries")
    );
    if deleted > 0 {
        message += &format!(", and {deleted} that an admin deleted were left out");
    }
    message
}

fn transcripts_are(count: usize) -> String {
    count_with_noun(count, "transcript is", "transcripts are")
}
