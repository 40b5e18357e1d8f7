//! A transcript's epoch: the random name under which its positions are valid.
//!
//! The database stores the name with a fingerprint of the bytes whose positions were handed out.
//! While the file still begins with those bytes, the name stays. Otherwise a new name tells
//! clients that their positions are no longer valid.
//!
//! Before positions are handed out, [`Epoch::load`], [`Epoch::check`] and [`Epoch::commit`] run in
//! that order. Each does nothing if its work is already done.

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

#[derive(Default)]
pub(super) enum Epoch {
    /// The database has not been read. Most transcripts are never paged, and stay in this state.
    #[default]
    Unloaded,
    /// Holds the database's row, if it has one. The file may have been rewritten since.
    Unchecked(Option<StoredEpoch>),
    /// The name is right for the bytes that are indexed.
    Checked {
        name: String,
        /// The fingerprint in the database. It is `None` until a new epoch is committed.
        stored: Option<Fingerprint>,
        /// How many entries `stored` is known to cover.
        committed_total: Option<u64>,
    },
}

pub(super) struct StoredEpoch {
    name: String,
    fingerprint: Fingerprint,
}

impl Epoch {
    /// Returns the name, if positions up to `total` may be handed out under it.
    pub fn committed_name(&self, total: u64) -> Option<&str> {
        match self {
            Self::Checked {
                name,
                committed_total,
                ..
            } if *committed_total == Some(total) => Some(name),
            _ => None,
        }
    }

    /// Reads the stored epoch. A row with another numbering version is ignored.
    pub async fn load(&mut self, db: &Db, id: &SessionId, numbering: u32) -> Result<()> {
        if !matches!(self, Self::Unloaded) {
            return Ok(());
        }
        let rows = db
            .rows(sql!(
                "SELECT * FROM epochs WHERE session = $1 AND numbering = $2",
                id.as_str(),
                i64::from(numbering)
            ))
            .await?;
        let Some(row) = rows.first() else {
            *self = Self::Unchecked(None);
            return Ok(());
        };
        let edges = EdgeHash {
            len: row.unsigned("bytes")?,
            hash: row.unsigned("edges")?,
        };
        *self = Self::Unchecked(Some(StoredEpoch {
            name: row.get("epoch")?,
            fingerprint: Fingerprint {
                edges,
                digest: row.unsigned("digest")?,
            },
        }));
        Ok(())
    }

    /// Forces another [`check`](Self::check). Call it whenever the index is discarded.
    pub fn mark_unchecked(&mut self) {
        if let Self::Checked { name, stored, .. } = self {
            *self = Self::Unchecked(stored.map(|fingerprint| StoredEpoch {
                name: std::mem::take(name),
                fingerprint,
            }));
        }
    }

    /// Keeps the stored name if the file has only grown since, and otherwise picks a new name.
    pub fn check(&mut self, header: &IndexHeader, file: &impl ReadAt) -> io::Result<()> {
        let Self::Unchecked(stored) = self else {
            return Ok(());
        };
        *self = match stored {
            Some(stored) if stored.fingerprint.is_prefix_of(&header.fingerprint, file)? => {
                Self::Checked {
                    name: stored.name.clone(),
                    stored: Some(stored.fingerprint),
                    committed_total: None,
                }
            }
            _ => Self::Checked {
                name: random::id(),
                stored: None,
                committed_total: None,
            },
        };
        Ok(())
    }

    /// Makes the database cover every entry in `header`, so that their positions survive a restart.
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
            committed_total,
        } = self
        else {
            return Ok(());
        };
        if *committed_total != Some(header.facts.total) && *stored != Some(header.fingerprint) {
            let Fingerprint { edges, digest } = header.fingerprint;
            let save = sql!(
                "INSERT INTO epochs (session, epoch, numbering, bytes, edges, digest) VALUES ($1, $2, $3, $4, $5, $6)
                 ON CONFLICT (session) DO UPDATE SET epoch = $2, numbering = $3, bytes = $4, edges = $5, digest = $6",
                id.as_str(), &*name, i64::from(numbering), edges.len, edges.hash, digest,
            );
            // A harness does not sync its appends either, so only a new epoch waits for the disk.
            let is_new = stored.is_none();
            let durability = if is_new {
                Durability::PowerLoss
            } else {
                Durability::Crash
            };
            db.commit(durability, vec![save]).await?;
            *stored = Some(header.fingerprint);
            if is_new {
                tracing::debug!(transcript = %id, epoch = %name, "started a new epoch");
            }
        }
        *committed_total = Some(header.facts.total);
        Ok(())
    }
}
