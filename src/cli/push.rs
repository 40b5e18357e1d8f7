//! `loggia push`

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, anyhow, bail};
use clap::Args;
use tokio::time::{Instant, sleep, timeout};

use super::{
    connection::DataDirFlag,
    files::Files,
    join::Join,
    terminal::{counted, remark},
};
use crate::{
    fleet::{
        client::Trust,
        uplink::{Destination, Pusher, is_refusal},
    },
    node::Watching,
    store::data_dir::DataDir,
    support::time::Period,
};

const RETRY_EVERY: Duration = Duration::from_millis(500);

#[derive(Args)]
pub(super) struct PushOnce {
    /// Give up once the gateway has stored nothing for this long
    #[arg(
        long,
        env = "LOGGIA_TIMEOUT",
        value_name = "PERIOD",
        default_value = "20s"
    )]
    timeout: Period,
    /// Also trust the authorities in this PEM file
    #[arg(long, env = "LOGGIA_CA_CERT", value_name = "FILE")]
    ca_cert: Option<PathBuf>,
    #[command(flatten)]
    data_dir: DataDirFlag,
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    joining: Join,
}

impl PushOnce {
    pub async fn run(self) -> anyhow::Result<()> {
        let uplink = self
            .joining
            .uplink(self.ca_cert.map_or(Trust::System, Trust::Authority))?
            .context("give --join URL")?;
        // The data folder has the registrations, but a service may hold it, and a sandbox may have none.
        let (own, scratch) = (
            self.data_dir
                .get()
                .and_then(|data_dir| Ok((data_dir.lock()?, data_dir))),
            tempfile::tempdir(),
        );
        let data_dir = match (&own, &scratch) {
            (Ok((_, data_dir)), _) => data_dir.clone(),
            (_, Ok(scratch)) => DataDir::new(Some(scratch.path().into()))?,
            (Err(error), _) => bail!("{error:#}"),
        };
        let node = self.files.read_once(&data_dir).await?;
        let (mut pusher, _) = Pusher::of_everything(
            node.read_selected(uplink.selection()),
            Destination::Gateway(uplink, None),
        )
        .await;

        let bar = indicatif::ProgressBar::new(pusher.progress.transcripts as u64);
        bar.set_style(indicatif::ProgressStyle::with_template(
            "pushing {wide_bar} {pos} of {len} transcripts, {msg} entries",
        )?);
        let outcome = send_all(
            &mut pusher,
            Duration::from_millis(self.timeout.0 as u64),
            &bar,
        )
        .await;
        bar.finish_and_clear();
        outcome.with_context(|| {
            format!(
                "{} of {} transcripts are not stored in full",
                pusher.due(),
                pusher.progress.transcripts
            )
        })?;

        let progress = pusher.progress;
        if let Some((id, why)) = progress.unread.first_key_value() {
            bail!(
                "{} not stored, such as {id}: {why}",
                transcripts_are(progress.unread.len())
            );
        }
        if let Some(root) = node
            .diagnose()
            .await?
            .roots
            .iter()
            .find(|root| root.watching == Watching::Unreadable || root.unreadable > 0)
        {
            bail!(
                "some of {} cannot be read, and is not stored; the rest is",
                root.path
            );
        }
        let deleted = if progress.deleted.is_empty() {
            String::new()
        } else {
            format!(
                ", and {} that an admin deleted were left out",
                progress.deleted.len()
            )
        };
        remark(&format!(
            "{} stored, with {}{deleted}",
            transcripts_are(progress.transcripts - progress.deleted.len()),
            counted(progress.entries_sent as usize, "new entry", "new entries")
        ));
        Ok(())
    }
}

fn transcripts_are(count: usize) -> String {
    counted(count, "transcript is", "transcripts are")
}

/// Even with nothing to send, the gateway is asked once, so that a wrong token shows.
async fn send_all(
    pusher: &mut Pusher,
    patience: Duration,
    bar: &indicatif::ProgressBar,
) -> anyhow::Result<()> {
    let mut last_stored = Instant::now();
    loop {
        match timeout(patience, pusher.send_some())
            .await
            .unwrap_or_else(|_| Err(anyhow!("the gateway does not answer")))
        {
            Ok(()) if pusher.due() == 0 => return Ok(()),
            Ok(()) => last_stored = Instant::now(),
            Err(error) if is_refusal(&error) || last_stored.elapsed() >= patience => {
                return Err(error);
            }
            Err(_) => sleep(RETRY_EVERY).await,
        }
        bar.set_position((pusher.progress.transcripts - pusher.due()) as u64);
        bar.set_message(pusher.progress.entries_sent.to_string());
    }
}
