//! The choice between a fast commit and one that waits for the disk.

/// The kind of failure that a commit must survive. Only SQLite tells the two apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Durability {
    /// The commit waits until the data is on the disk.
    PowerLoss,
    /// The commit survives the end of this process, and does not wait for the disk.
    Crash,
}
