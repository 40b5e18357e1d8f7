//! The usage report, which adds up tokens and their prices by day, project, harness and model.
//!
//! `report` has the types. `sums` reduces one transcript's responses to a few sums, `cache` keeps
//! those until the transcript changes, and `totals` adds them up into rows.

mod cache;
mod report;
mod source;
mod sums;
mod totals;

pub(crate) use cache::UsageCache;
pub(crate) use report::{ResponseUsage, UsageQuery, UsageReport, UsageRow};
pub(crate) use source::{UsageSource, UsageStore};
pub(crate) use totals::add_up_usage;
