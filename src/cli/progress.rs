//! The first pass's progress: a bar on a terminal, and a line in the log when it is over.

use std::time::{Duration, Instant};

use tokio::sync::watch;

use crate::node::Progress;

/// A pass that is over sooner shows no bar.
const REDRAW_EVERY: Duration = Duration::from_millis(100);

pub(super) async fn show(mut progress: watch::Receiver<Progress>) {
    let (began, bar) = (Instant::now(), indicatif::ProgressBar::no_length());
    bar.set_style(
        indicatif::ProgressStyle::with_template(
            "indexing {msg} {wide_bar} {decimal_bytes} of {decimal_total_bytes}",
        )
        .expect("the template is valid"),
    );
    while tokio::time::timeout(REDRAW_EVERY, progress.wait_for(|now| now.finished))
        .await
        .is_err()
    {
        let now = *progress.borrow();
        bar.set_length(now.bytes);
        bar.set_position(now.bytes_read);
        bar.set_message(format!("{} transcripts", now.files));
    }
    bar.finish_and_clear();
    let Progress { files, bytes, .. } = *progress.borrow();
    if files == 0 {
        return tracing::info!(
            "found no transcripts yet; `loggia --demo` plays some invented ones"
        );
    }
    tracing::info!(
        "indexed {}, {}, in {:.1?}",
        super::terminal::counted(files, "transcript", "transcripts"),
        indicatif::DecimalBytes(bytes),
        began.elapsed()
    );
}
