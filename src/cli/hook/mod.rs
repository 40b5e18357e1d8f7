//! The parts of `loggia hook`: the harness's `payload`, its `process`, and the `report` to the node.

mod payload;
mod process;
mod report;

pub(super) use payload::Payload;
pub(super) use process::HarnessProcess;
pub(super) use report::{GIVE_UP_AFTER, report_and_await_answer};
