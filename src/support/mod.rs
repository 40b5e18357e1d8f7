//! General-purpose code that every other folder may use. It knows nothing of transcripts.

pub(crate) mod certificates;
pub(crate) mod error;
pub(crate) mod fair_limit;
pub(crate) mod json;
pub(crate) mod memory_budget;
pub(crate) mod platform;
pub(crate) mod random;
pub(crate) mod scratch_file;
pub(crate) mod tasks;
pub(crate) mod time;
