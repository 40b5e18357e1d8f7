//! Marks a file that is wholly loggia's with a checksum, so that a user's change to it is noticed.

use xxhash_rust::xxh3::xxh3_64;

/// Every such file has these words in a comment.
const COMMENT: &str = "Written by loggia setup.";

pub(super) fn with_checksum(text: &str) -> String {
    let checksum = xxh3_64(text.as_bytes());
    text.replacen(COMMENT, &format!("{COMMENT} Checksum {checksum:016x}."), 1)
}

pub(super) fn has_comment(text: &str) -> bool {
    text.contains(COMMENT)
}

pub(super) fn is_unchanged(text: &str) -> bool {
    let without_checksum = || {
        let (before, rest) = text.split_once(COMMENT)?;
        let (_checksum, after) = rest.split_once('.')?;
        Some(format!("{before}{COMMENT}{after}"))
    };
    without_checksum().is_some_and(|original| with_checksum(&original) == text)
}
