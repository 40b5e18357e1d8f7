//! Prints a download through a temporary file, so that a slow reader such as a pager never makes
//! the service wait. The service would close the connection after a minute of that.

use std::{
    fs::File,
    io::{self, Read, Write},
    pin::pin,
    sync::mpsc,
};

use anyhow::Context;
use bytes::Bytes;
use futures_util::{Stream, StreamExt};

/// Writes the chunks to standard output. What has arrived is printed even if the download fails.
pub(crate) async fn print_spooled(
    chunks: impl Stream<Item = anyhow::Result<Bytes>>,
) -> anyhow::Result<()> {
    let spool =
        tempfile::NamedTempFile::new().context("cannot create a temporary file; set TMPDIR")?;
    let reading_end = spool.reopen()?;
    // This deletes the file's name, so nothing is left behind however the process ends.
    let mut writing_end = spool.into_file();
    let (written, sizes) = mpsc::channel();
    let printing = tokio::task::spawn_blocking(move || print_from(&reading_end, sizes));
    let download = async move {
        let mut chunks = pin!(chunks);
        while let Some(chunk) = chunks.next().await.transpose()? {
            writing_end
                .write_all(&chunk)
                .context("cannot write to a temporary file; set TMPDIR")?;
            // The printing has failed, and its own error says why.
            if written.send(chunk.len() as u64).is_err() {
                break;
            }
        }
        Ok(())
    };
    let downloaded = download.await;
    printing.await??;
    downloaded
}

/// Prints as many more of the file's bytes as each of the `sizes` says.
fn print_from(spool: &File, sizes: mpsc::Receiver<u64>) -> io::Result<()> {
    let mut out = io::stdout().lock();
    for size in sizes {
        io::copy(&mut spool.take(size), &mut out)?;
    }
    out.flush()
}
