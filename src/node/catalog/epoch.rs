//! A transcript's epoch, stored with a mark of the bytes whose positions were handed out under it.

use std::io;

use crate::{
    ingest::{
        index::{Fingerprint, IndexHeader},
        jsonl::{EdgeHash, ReadAt},
        roots::SessionId,
    },
    store::db::{Db, Durability, sql},
    support::{error::Result, random},
};

/// Most transcripts are never paged, and so never get one.
#[derive(Default)]
pub(super) enum Epoch {
    #[default]
    Unloaded,
    /// As stored, if it is. The file may have been rewritten since.
    Unchecked(Option<(String, Fingerprint)>),
    Checked {
        name: String,
        stored: Option<Fingerprint>,
        /// How many entries `stored` is known to cover.
        covers: Option<u64>,
    },
}

impl Epoch {
    /// The name, if positions up to `total` may be handed out under it.
    pub fn name(&self, total: u64) -> Option<&str> {
        match self {
            Self::Checked { name, covers, .. } if *covers == Some(total) => Some(name),
            _ => None,
        }
    }

    pub async fn load(&mut self, db: &Db, id: &SessionId, numbering: u32) -> Result<()> {
        if matches!(self, Self::Unloaded) {
            let rows = db
                .rows(sql!(
                    "SELECT * FROM epochs WHERE session = $1 AND numbering = $2",
                    id.as_str(),
                    i64::from(numbering)
                ))
                .await?;
            let stored = rows.first().map(|row| -> Result<_> {
                let edges = EdgeHash {
                    len: row.unsigned("bytes")?,
                    hash: row.unsigned("edges")?,
                };
                Ok((
                    row.get("epoch")?,
                    Fingerprint {
                        edges,
                        digest: row.unsigned("digest")?,
                    },
                ))
            });
            *self = Self::Unchecked(stored.transpose()?);
        }
        Ok(())
    }

    /// Call it when the index is thrown away.
    pub fn doubt(&mut self) {
        if let Self::Checked { name, stored, .. } = self {
            *self = Self::Unchecked(stored.map(|fingerprint| (std::mem::take(name), fingerprint)));
        }
    }

    pub fn check(&mut self, header: &IndexHeader, file: &impl ReadAt) -> io::Result<()> {
        if let Self::Unchecked(stored) = self {
            *self = match stored {
                Some((name, fingerprint)) if fingerprint.begins(&header.fingerprint, file)? => {
                    Self::Checked {
                        name: name.clone(),
                        stored: Some(*fingerprint),
                        covers: None,
                    }
                }
                _ => Self::Checked {
                    name: random::id(),
                    stored: None,
                    covers: None,
                },
            };
        }
        Ok(())
    }

    pub async fn commit(
        &mut self,
        db: &Db,
        id: &SessionId,
        numbering: u32,
        header: &IndexHeader,
    ) -> Result<()> {
        let Self::Checked {
            name,
            stored,
            covers,
        } = self
        else {
            return Ok(());
        };
        if *covers != Some(header.facts.total) && *stored != Some(header.fingerprint) {
            let Fingerprint { edges, digest } = header.fingerprint;
            let save = sql!(
                "INSERT INTO epochs (session, epoch, numbering, bytes, edges, digest) VALUES ($1, $2, $3, $4, $5, $6)
                 ON CONFLICT (session) DO UPDATE SET epoch = $2, numbering = $3, bytes = $4, edges = $5, digest = $6",
                id.as_str(), &*name, i64::from(numbering), edges.len, edges.hash, digest,
            );
            // The harness does not sync its appends either, so only a new epoch waits for the disk.
            db.commit(
                if stored.is_none() {
                    Durability::PowerLoss
                } else {
                    Durability::Crash
                },
                vec![save],
            )
            .await?;
            *stored = Some(header.fingerprint);
        }
        *covers = Some(header.facts.total);
        Ok(())
    }
}
