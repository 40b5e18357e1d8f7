//! Keeps part of the disk free for the audit log, without which nothing can be served.

use super::{sql, sqlite::Sqlite};
use crate::support::{error::Result, platform};

/// A quarter of the disk is kept free, but never more than this.
const MAX_RESERVE_BYTES: u64 = 256 << 20;

/// Data that can grow until it fills the disk.
#[derive(Clone, Copy)]
pub(crate) enum BulkData {
    /// The index can be completed later, so it stops first.
    SearchIndex,
    /// Pushed or kept entries may also use half of the reserve.
    Entries,
}

pub(super) async fn room_for(sqlite: &Sqlite, data: BulkData) -> Result<u64> {
    // Some filesystems do not report their size. A write to a full one still fails cleanly.
    let Some(disk) = platform::disk_space(&sqlite.path)
        .ok()
        .filter(|disk| disk.total > 0)
    else {
        return Ok(u64::MAX);
    };
    let reserve = MAX_RESERVE_BYTES.min(disk.total / 4);
    let mut free = disk.free;
    if free < reserve * 2 {
        // The file does not shrink when rows are deleted, but their pages are used again.
        let select = sql!(
            "SELECT freelist_count * page_size AS bytes FROM pragma_freelist_count, pragma_page_size"
        );
        free += sqlite.rows(select).await?[0].unsigned("bytes")?;
    }
    Ok(free.saturating_sub(match data {
        BulkData::SearchIndex => reserve,
        BulkData::Entries => reserve / 2,
    }))
}
