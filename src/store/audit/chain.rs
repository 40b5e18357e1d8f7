//! The keyed hash chain. Released events must verify for ever, so what is hashed here never changes.

use std::{fmt, str::FromStr};

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use super::Event;
use crate::support::random;

/// Never in the database, so whoever can write there cannot mend a chain.
#[derive(Clone)]
pub(crate) struct AuditKey(Hmac<Sha256>);

impl FromStr for AuditKey {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let bytes = hex::decode(text.trim_start_matches('\u{feff}').trim())
            .ok()
            .filter(|bytes| bytes.len() == 32);
        bytes
            .and_then(|bytes| Hmac::new_from_slice(&bytes).ok())
            .map(Self)
            .ok_or("an audit key is 64 hex digits; `openssl rand -hex 32` makes one")
    }
}

/// An event's place in a chain. The place before the first has `seq` 0.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Link {
    pub chain: String,
    pub seq: i64,
    pub mac: String,
}

impl AuditKey {
    pub fn generate() -> String {
        hex::encode(random::bytes::<32>())
    }

    /// An absent field adds nothing, so that a later release can add a column.
    fn mac<'a>(&self, fields: impl IntoIterator<Item = (&'a str, Option<&'a [u8]>)>) -> String {
        let mut bytes = Vec::with_capacity(512);
        for part in fields
            .into_iter()
            .filter_map(|(name, value)| Some([name.as_bytes(), value?]))
            .flatten()
        {
            bytes.extend((part.len() as u32).to_be_bytes());
            bytes.extend(part);
        }
        hex::encode(&self.0.clone().chain_update(bytes).finalize().into_bytes()[..16])
    }

    /// A chain's name says which key made it.
    pub(super) fn chain(&self, writer: &str) -> String {
        format!("{}-{writer}", &self.mac([("name", Some(&b"key"[..]))])[..8])
    }

    pub(super) fn made(&self, chain: &str) -> bool {
        chain.starts_with(&self.chain(""))
    }

    pub(super) fn next(&self, before: &Link, event: &Event) -> Link {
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
        let texts = [
            ("chain", Some(&before.chain)),
            ("before", Some(&before.mac)),
            ("event", Some(event)),
            ("org", Some(&actor.org)),
            ("actor", Some(&actor.name)),
            ("address", actor.address.as_ref()),
            ("method", method.as_ref()),
            ("path", path.as_ref()),
            ("work_item", subject.work_item.as_ref()),
            ("workspace", subject.workspace.as_ref()),
            ("session", subject.session.as_ref()),
            ("tool", subject.tool.as_ref()),
            ("token_id", subject.token_id.as_ref()),
        ];
        let numbers = numbers
            .iter()
            .map(|(name, bytes)| (*name, bytes.as_ref().map(|bytes| &bytes[..])));
        Link {
            chain: before.chain.clone(),
            seq,
            mac: self
                .mac(numbers.chain(texts.map(|(name, text)| (name, text.map(String::as_bytes))))),
        }
    }

    /// Vouches that the events up to this one were pruned.
    pub(super) fn seal(&self, last_pruned: &Link) -> String {
        self.mac([("pruned", Some(last_pruned.to_string().as_bytes()))])
    }
}

impl Link {
    pub(super) fn start(chain: &str) -> Self {
        Self {
            chain: chain.into(),
            ..Self::default()
        }
    }
}

impl fmt::Display for Link {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {} {}", self.chain, self.seq, self.mac)
    }
}

impl FromStr for Link {
    type Err = &'static str;

    fn from_str(line: &str) -> Result<Self, Self::Err> {
        const FORM: &str =
            "a head is a chain, a number and a hash, as `loggia audit verify` prints it";
        let [chain, seq, mac] = line.split_whitespace().collect::<Vec<_>>()[..] else {
            return Err(FORM);
        };
        Ok(Self {
            chain: chain.into(),
            seq: seq.parse().map_err(|_| FORM)?,
            mac: mac.into(),
        })
    }
}
