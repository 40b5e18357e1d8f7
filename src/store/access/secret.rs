//! A token's text. It has no `Display`, and its `Debug` hides it.

use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};

use crate::support::random;

const PREFIX: &str = "lga_";

#[derive(Clone, Debug)]
pub(crate) struct Secret(SecretString);

/// All that is stored of a token. With 256 random bits behind it, a fast hash is enough.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SecretHash([u8; 32]);

impl Secret {
    pub fn new(text: &str) -> Self {
        Self(text.trim_start_matches('\u{feff}').trim().into())
    }

    pub fn generate() -> Self {
        Self::new(&format!("{PREFIX}{}", hex::encode(random::bytes::<32>())))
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
            .is_some_and(|digits| digits.len() == 64)
    }

    /// The text without any token that a caller put in it by mistake.
    pub fn scrub(text: &str) -> String {
        let mut pieces = text.split(PREFIX);
        let first = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(first, |scrubbed, piece| {
            let rest = piece.trim_start_matches(|digit: char| digit.is_ascii_hexdigit());
            if piece.len() - rest.len() >= 32 {
                scrubbed + PREFIX + "…" + rest
            } else {
                scrubbed + PREFIX + piece
            }
        })
    }
}

impl SecretHash {
    pub(super) fn hex(self) -> String {
        hex::encode(self.0)
    }
}
