//! The secret text of a token, and the hash that is stored in its place.

use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};

use crate::support::random;

const PREFIX: &str = "lga_";
const RANDOM_BYTES: usize = 32;
/// Even a token that was cut short is scrubbed, if this many of its hex digits remain.
const MIN_SCRUBBED_DIGITS: usize = 32;

/// A token's text. So that it is never logged, it has no `Display` and its `Debug` hides it.
#[derive(Clone, Debug)]
pub(crate) struct Secret(SecretString);

/// The SHA-256 of a secret. A fast hash is enough, because a token has 256 random bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SecretHash([u8; 32]);

impl Secret {
    /// Drops the byte order mark and white space that a token read from a file may have.
    pub fn new(text: &str) -> Self {
        Self(text.trim_start_matches('\u{feff}').trim().into())
    }

    pub fn generate() -> Self {
        Self::new(&format!(
            "{PREFIX}{}",
            hex::encode(random::bytes::<RANDOM_BYTES>())
        ))
    }

    pub fn reveal(&self) -> &str {
        self.0.expose_secret()
    }

    pub fn hash(&self) -> SecretHash {
        SecretHash(Sha256::digest(self.reveal()).into())
    }

    pub fn is_well_formed(&self) -> bool {
        self.reveal()
            .strip_prefix(PREFIX)
            .is_some_and(|digits| digits.len() == RANDOM_BYTES * 2)
    }

    /// Returns the text without any token that a caller put in it by mistake.
    pub fn scrub(text: &str) -> String {
        let mut pieces = text.split(PREFIX);
        let mut scrubbed = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            scrubbed += PREFIX;
            let after_digits = piece.trim_start_matches(|digit: char| digit.is_ascii_hexdigit());
            if piece.len() - after_digits.len() >= MIN_SCRUBBED_DIGITS {
                scrubbed += "…";
                scrubbed += after_digits;
            } else {
                scrubbed += piece;
            }
        }
        scrubbed
    }
}

impl SecretHash {
    pub(super) fn hex(self) -> String {
        hex::encode(self.0)
    }
}
