//! Shows the progress of a node's first indexing of its files.

use std::time::{Duration, Instant};

use indicatif::{DecimalBytes, ProgressBar, ProgressStyle};
use tokio::{sync::watch, time::timeout};

use super::text::count_with_noun;
use crate::node::Progress;

/// Indexing that finishes within the first interval shows no bar.
const REDRAW_INTERVAL: Duration = Duration::from_millis(100);
const BAR_TEMPLATE: &str = "indexing {msg} {wide_bar} {decimal_bytes} of {decimal_total_bytes}";

/// Draws a bar on a terminal until indexing has finished, and then logs what was indexed.
pub(crate) async fn show_indexing_progress(mut progress: watch::Receiver<Progress>) {
    let started = Instant::now();
    let bar = ProgressBar::no_length();
    bar.set_style(ProgressStyle::with_template(BAR_TEMPLATE).expect("the template is valid"));
    while timeout(
        REDRAW_INTERVAL,
        progress.wait_for(|current| current.finished),
    )
    .await
    .is_err()
    {
        let current = *progress.borrow();
        bar.set_length(current.bytes);
        bar.set_position(current.bytes_read);
        bar.set_message(format!("{} transcripts", current.files));
    }
    bar.finish_and_clear();

    let Progress { files, bytes, .. } = *progress.borrow();
    if files == 0 {
        tracing::info!("found no transcripts yet; `loggia --demo` plays some invented ones");
        return;
    }
    tracing::info!(
        "indexed {}, {}, in {:.1?}",
        count_with_noun(files, "transcript", "transcripts"),
        DecimalBytes(bytes),
        started.elapsed()
    );
}
