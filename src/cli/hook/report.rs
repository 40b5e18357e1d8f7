//! Sends a hook's report to the node of its data folder, and waits for an answer if one may come.

use std::time::Duration;

use anyhow::Context;
use futures_util::TryStreamExt;
use tokio::time::{Instant, timeout_at};

use crate::{cli::flags::local_client, model::Answer, node::HookReport, store::data_dir::DataDir};

/// The harness waits for most hooks, so a slow node must not hold it up for longer than this.
pub(crate) const GIVE_UP_AFTER: Duration = Duration::from_secs(1);

/// The node must take the report by `deadline`. The answer may then take as long as it likes.
pub(crate) async fn report_and_await_answer(
    data_dir: &DataDir,
    report: &HookReport,
    deadline: Instant,
) -> anyhow::Result<Option<Answer>> {
    // Without this token, no node has ever run on the folder.
    if data_dir.owner_token().is_none() || data_dir.belongs_to_gateway() {
        return Ok(None);
    }
    // A running node gets the report even if it cannot be saved.
    let saved = data_dir.save_hook_report(report.transcript(), &serde_json::to_vec(report)?);
    let Some(address) = data_dir.running_service() else {
        saved?;
        return Ok(None);
    };
    let client = local_client(data_dir, &address)?;
    let sending = timeout_at(
        deadline,
        client.post_and_download(HookReport::ROUTE, report),
    );
    let pieces = sending.await.ok().context("gave up after a second")??;
    let body = pieces.try_collect::<Vec<_>>().await?.concat();
    if body.trim_ascii().is_empty() {
        return Ok(None);
    }
    Ok(Some(serde_json::from_slice(&body)?))
}
