//! The keyed hash that links each audit event to the one before it.
//!
//! Events that earlier releases stored must verify for ever, so never change what is hashed here:
//! not the field names, their order, nor their encoding.

use std::{fmt, str::FromStr};

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use super::Event;
use crate::support::random;

const KEY_BYTES: usize = 32;
const MAC_BYTES: usize = 16;
/// How many hex digits at the start of a chain's name identify its key.
const KEY_ID_DIGITS: usize = 8;

/// The HMAC key. It is never in the database, so write access there is not enough to forge a chain.
#[derive(Clone)]
pub(crate) struct AuditKey(Hmac<Sha256>);

impl FromStr for AuditKey {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str = "an audit key is 64 hex digits; `openssl rand -hex 32` makes one";
        let digits = text.trim_start_matches('\u{feff}').trim();
        let bytes = hex::decode(digits).map_err(|_| EXPECTED)?;
        if bytes.len() != KEY_BYTES {
            return Err(EXPECTED);
        }
        Hmac::new_from_slice(&bytes).map(Self).map_err(|_| EXPECTED)
    }
}

/// An event's position in a chain, and its hash. The first event has `seq` 1.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Link {
    pub chain: String,
    pub seq: i64,
    pub mac: String,
}

impl AuditKey {
    /// Returns a new random key, as hex digits.
    pub fn generate() -> String {
        hex::encode(random::bytes::<KEY_BYTES>())
    }

    /// Hashes named fields. An absent field adds nothing, so that a later release can add a column.
    fn mac<'a>(&self, fields: impl IntoIterator<Item = (&'a str, Option<&'a [u8]>)>) -> String {
        let mut bytes = Vec::with_capacity(512);
        for (name, value) in fields {
            let Some(value) = value else { continue };
            for part in [name.as_bytes(), value] {
                bytes.extend((part.len() as u32).to_be_bytes());
                bytes.extend(part);
            }
        }
        let digest = self.0.clone().chain_update(bytes).finalize().into_bytes();
        hex::encode(&digest[..MAC_BYTES])
    }

    /// Returns the name of a writer's chain, which starts with an id of this key.
    pub(super) fn chain_name(&self, writer: &str) -> String {
        let key_id = self.mac([("name", Some(&b"key"[..]))]);
        format!("{}-{writer}", &key_id[..KEY_ID_DIGITS])
    }

    pub(super) fn owns_chain(&self, chain: &str) -> bool {
        chain.starts_with(&self.chain_name(""))
    }

    /// Returns the link for an event that follows `before`.
    pub(super) fn next_link(&self, before: &Link, event: &Event) -> Link {
        // Naming every field makes the compiler point here when a field is added.
        let Event {
            id: _,
            ts,
            event,
            method,
            path,
            status,
            actor,
            subject,
            count,
        } = event;
        let seq = before.seq + 1;
        let numbers = [
            ("seq", Some(seq)),
            ("ts", Some(ts.0)),
            ("status", *status),
            ("count", *count),
        ]
        .map(|(name, number)| (name, number.map(i64::to_be_bytes)));
        let sessions = subject.sessions_json();
        let texts = [
            ("chain", Some(&before.chain)),
            ("before", Some(&before.mac)),
            ("event", Some(event)),
            ("org", Some(&actor.org)),
            ("actor", Some(&actor.id)),
            ("address", actor.address.as_ref()),
            ("method", method.as_ref()),
            ("path", path.as_ref()),
            ("work_item", subject.work_item.as_ref()),
            ("workspace", subject.workspace.as_ref()),
            ("session", subject.session.as_ref()),
            ("tool", subject.tool.as_ref()),
            ("token_id", subject.token_id.as_ref()),
            ("actor_name", actor.name.as_ref()),
            ("sessions", sessions.as_ref()),
            ("decision", subject.decision.as_ref()),
        ];
        let numbers = numbers
            .iter()
            .map(|(name, bytes)| (*name, bytes.as_ref().map(|bytes| &bytes[..])));
        let texts = texts.map(|(name, text)| (name, text.map(String::as_bytes)));
        Link {
            chain: before.chain.clone(),
            seq,
            mac: self.mac(numbers.chain(texts)),
        }
    }

    /// Returns proof that the key's holder pruned the events up to and including this one.
    pub(super) fn seal(&self, last_pruned: &Link) -> String {
        self.mac([("pruned", Some(last_pruned.to_string().as_bytes()))])
    }
}

impl Link {
    /// Returns the link that comes before the first event of a chain.
    pub(super) fn start(chain: &str) -> Self {
        Self {
            chain: chain.into(),
            ..Self::default()
        }
    }
}

// `AuditKey::seal` hashes this text, so its form must never change.
impl fmt::Display for Link {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {} {}", self.chain, self.seq, self.mac)
    }
}

impl FromStr for Link {
    type Err = &'static str;

    fn from_str(line: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str =
            "a head is a chain, a number and a hash, as `loggia audit verify` prints it";
        let [chain, seq, mac] = line.split_whitespace().collect::<Vec<_>>()[..] else {
            return Err(EXPECTED);
        };
        Ok(Self {
            chain: chain.into(),
            seq: seq.parse().map_err(|_| EXPECTED)?,
            mac: mac.into(),
        })
    }
}
