//! Stores a push in one transaction, and answers only once that is on disk.

use std::{collections::HashMap, sync::Arc};

use bytes::Bytes;

use super::{
    Archive, Card, Edition, KEPT, Push, Receipt, Removal, Stored, from_json,
    intake::{
        Packed, {self},
    },
    json,
};
use crate::{
    store::db::{Statement, Transaction, sql},
    support::{
        error::{Code, Result},
        random,
        time::Time,
    },
};

/// Older ones keep their entries, but no node can add to them.
const EDITIONS_LISTED: usize = 32;
const LINKS_KEPT: usize = 5000;

/// A workspace's own row, which is locked until the transaction ends.
pub(super) struct Locked<'a> {
    pub transaction: Transaction,
    workspace: &'a str,
    total: u64,
    pub bytes: u64,
    pub revision: u64,
}

/// What is there of a transcript before this push.
#[derive(Default)]
struct Before {
    stored: Stored,
    card: Option<String>,
    bytes: u64,
    grown: Option<Time>,
}

impl Archive {
    /// The same, for a body as it was sent.
    pub async fn store_packed(self: &Arc<Self>, workspace: &str, body: Bytes) -> Result<Receipt> {
        let _turn = self.intake.acquire().await;
        self.store(
            workspace,
            tokio::task::spawn_blocking(move || intake::unpack(&body)).await??,
        )
        .await
    }

    /// Runs in a task of its own, so that a node that hangs up leaves no transaction half made.
    pub async fn store(self: &Arc<Self>, workspace: &str, push: Push) -> Result<Receipt> {
        let (ids, parts) = tokio::task::spawn_blocking(|| intake::check(push)).await??;
        let (archive, workspace) = (self.clone(), workspace.to_owned());
        tokio::spawn(async move { archive.commit(&workspace, ids, parts).await }).await?
    }

    pub(super) async fn lock<'a>(&self, workspace: &'a str) -> Result<Locked<'a>> {
        let mut transaction = self.db.begin().await?;
        let raise = sql!(
            "INSERT INTO archive_workspaces VALUES ($1, 0, 0, 1)
             ON CONFLICT (workspace) DO UPDATE SET revision = archive_workspaces.revision + 1 RETURNING *",
            workspace
        );
        let row = transaction.run(raise).await?.remove(0);
        Ok(Locked {
            transaction,
            workspace,
            total: row.unsigned("total")?,
            bytes: row.unsigned("bytes")?,
            revision: row.unsigned("revision")?,
        })
    }

    pub(super) async fn release(
        &self,
        Locked {
            mut transaction,
            workspace,
            total,
            bytes,
            ..
        }: Locked<'_>,
    ) -> Result<()> {
        transaction
            .run(sql!(
                "UPDATE archive_workspaces SET total = $2, bytes = $3 WHERE workspace = $1",
                workspace,
                total,
                bytes
            ))
            .await?;
        self.tell_replicas(&mut transaction, workspace).await?;
        transaction.commit().await?;
        self.notifier.wake(workspace);
        self.has_backlog.notify_one();
        Ok(())
    }

    async fn commit(
        &self,
        workspace: &str,
        ids: Vec<String>,
        parts: Vec<Packed>,
    ) -> Result<Receipt> {
        let mut locked = self.lock(workspace).await?;
        let find = format!(
            "SELECT * FROM archive_transcripts WHERE workspace = $1 AND {}",
            self.db.in_json_array("session", "$2")
        );
        let mut known: HashMap<String, Before> = HashMap::new();
        for row in locked
            .transaction
            .run(Statement::assembled(find).bind(workspace).bind(json(&ids)))
            .await?
        {
            let stored = from_json(&row.get::<String>("stored")?)?;
            known.insert(
                row.get("session")?,
                Before {
                    stored,
                    card: row.get("card")?,
                    bytes: row.unsigned("bytes")?,
                    grown: row.time("grown")?,
                },
            );
        }
        let (bytes_before, mut statements) = (locked.bytes, Vec::new());
        for packed in parts {
            let before = known
                .entry(packed.part.card.summary.id.clone())
                .or_default();
            statements.extend(locked.add(packed, before)?);
        }
        if locked.bytes > self.policy.quota.max(bytes_before) && workspace != KEPT {
            let (quota, detail) = (
                self.policy.quota,
                "delete transcripts, or raise the gateway's --quota",
            );
            return Err(Code::InsufficientStorage.with(format!(
                "This workspace would hold more than its quota of {quota} bytes; {detail}."
            )));
        }
        if !statements.is_empty() {
            for statement in statements {
                locked.transaction.run(statement).await?;
            }
            self.release(locked).await?;
        }
        Ok(ids
            .into_iter()
            .map(|id| (id.clone(), known.remove(&id).unwrap_or_default().stored))
            .collect())
    }
}

impl Locked<'_> {
    /// Nothing, if the part does not go on from what is stored.
    fn add(
        &mut self,
        Packed {
            part,
            chunks,
            responses,
        }: Packed,
        before: &mut Before,
    ) -> Result<Vec<Statement>> {
        let (stored, mut card) = (&mut before.stored, part.card);
        let goes_on = |edition: &Edition| {
            edition.number == part.edition
                && part.after == Some((edition.total, edition.mark.clone()))
        };
        let at = stored
            .editions
            .iter()
            .position(goes_on)
            .filter(|_| stored.removed.is_none());
        let is_new = part.after.is_none()
            && part.edition == stored.next_edition()
            && stored.removed != Some(Removal::Deleted);
        let was_current = at.is_some_and(|at| at + 1 == stored.editions.len());
        let mut edition = match at {
            Some(at) => stored.editions.remove(at),
            None if is_new => Edition {
                number: part.edition,
                epoch: random::id(),
                total: 0,
                mark: String::new(),
                joined: 0,
            },
            None => return Ok(Vec::new()),
        };
        if stored.removed.take().is_some() {
            stored.editions.clear();
        }
        let (workspace, session, now) = (self.workspace, card.summary.id.clone(), Time::now());
        let (mut statements, mut gained) = (Vec::new(), 0);
        if !chunks.is_empty() || !was_current {
            before.grown = Some(now);
            statements.push(sql!(
                "INSERT INTO archive_backlog VALUES ($1, $2, $3)",
                workspace,
                &session,
                self.revision
            ));
        }
        if edition.total == 0 {
            edition.joined = self.total;
        }
        let mut rows = Statement::insert_rows(
            "archive_chunks",
            "workspace, session, edition, first, entries, position, body",
        );
        let has_chunks = !chunks.is_empty();
        for chunk in chunks {
            let position = card.summary.parent.is_none().then_some(self.total);
            self.total += position.map_or(0, |_| chunk.entries);
            (edition.total, gained) = (edition.total + chunk.entries, gained + chunk.bytes);
            rows = rows
                .bind(workspace)
                .bind(&session)
                .bind(edition.number)
                .bind(chunk.first)
                .bind(chunk.entries)
                .bind(position)
                .bind(chunk.body);
        }
        statements.extend(has_chunks.then_some(rows));
        if let Some(responses) = responses {
            gained += responses.len() as u64;
            statements.push(sql!(
                "INSERT INTO archive_usage VALUES ($1, $2, $3, $4)",
                workspace,
                &session,
                self.revision,
                responses
            ));
        }
        edition.mark = part.mark;
        stored
            .editions
            .drain(..stored.editions.len().saturating_sub(EDITIONS_LISTED - 1));
        stored.editions.push(edition);

        if let Some(earlier) = &before.card {
            card.links.extend(from_json::<Card>(earlier)?.links);
            card.links.sort_unstable();
            card.links.dedup();
            card.links.truncate(LINKS_KEPT);
        }
        let text = json(&card);
        let bytes = (before.bytes + gained + text.len() as u64)
            .saturating_sub(before.card.as_ref().map_or(0, |card| card.len() as u64));
        self.bytes = (self.bytes + bytes).saturating_sub(before.bytes);
        statements.push(sql!(
            "INSERT INTO archive_transcripts VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) ON CONFLICT (workspace, session)
             DO UPDATE SET revision = $3, parent = $4, updated = $5, heard = $6, grown = $7, bytes = $8, stored = $9, card = $10",
            workspace, session, self.revision, card.summary.parent.unwrap_or_default(), card.summary.updated.unwrap_or_default(),
            now, before.grown, bytes, json(stored), text,
        ));
        Ok(statements)
    }
}
