//! The reading interface over stored entries.

use std::sync::Arc;

use async_trait::async_trait;
use futures_util::stream::BoxStream;

use super::{Archive, Card, chunks::Sequence, from_json, row::Archived};
use crate::{
    db::sql,
    error::{Code, Error, Result},
    harness::CLAUDE_CODE,
    search::{Index, Within},
    time::Time,
    transcript::{
        Change, Entry, Hits, Image, ListQuery, Listing, Memories, Page, PageBuilder, Reader,
        Response, SearchQuery, State, Streamed, Summary, Tally, Target, UsageQuery, UsageReport,
        Window, until_news,
    },
};

const ROWS_AT_A_TIME: usize = 500;

/// Which of a node's kept transcripts a caller sees: those that it may, and whose files are gone.
pub(crate) trait Lens: Send + Sync {
    fn has_file(&self, id: &str) -> bool;

    fn admits(&self, card: &Card) -> bool;
}

#[derive(Clone)]
pub(crate) struct ArchiveReader {
    pub archive: Arc<Archive>,
    /// What it is stored under.
    pub uid: String,
    pub workspace: Option<String>,
    pub runtime: Option<String>,
    /// `None` for a pushed workspace, which is seen whole.
    pub lens: Option<Arc<dyn Lens>>,
}

impl Archive {
    pub(super) async fn find(&self, workspace: &str, session: &str) -> Result<Option<Archived>> {
        let row = self
            .db
            .rows(sql!(
                "SELECT * FROM archive_transcripts WHERE workspace = $1 AND session = $2",
                workspace,
                session
            ))
            .await?
            .pop();
        Ok(row.as_ref().map(Archived::of).transpose()?.flatten())
    }
}

fn no_such_transcript() -> Error {
    Code::NotFound.with("There is no such transcript, or this caller may not read it; check the id against the list of transcripts.")
}

impl ArchiveReader {
    fn shows(&self, found: &Archived) -> bool {
        self.lens
            .as_ref()
            .is_none_or(|lens| !lens.has_file(&found.card.summary.id) && lens.admits(&found.card))
    }

    async fn find(&self, id: &str) -> Result<Archived> {
        self.archive
            .find(&self.uid, id)
            .await?
            .filter(|found| self.shows(found))
            .ok_or_else(no_such_transcript)
    }

    pub(super) fn summary_of(&self, found: &Archived, now: Time) -> Summary {
        found.summary(
            now,
            self.archive.policy.stuck_after,
            self.workspace.as_deref(),
            self.lens.is_some(),
        )
    }

    /// Every transcript that is shown and wanted, with no entries.
    async fn all<T>(&self, pick: impl Fn(Archived) -> Option<T>) -> Result<Vec<T>> {
        let (db, mut all) = (&self.archive.db, Vec::new());
        let ids = db
            .rows(sql!("SELECT session FROM archive_transcripts WHERE workspace = $1", &self.uid))
            .await?;
        let mut ids = ids.iter().map(|row| row.get("session")).collect::<Result<Vec<String>>>()?;
        ids.retain(|id| self.lens.as_ref().is_none_or(|lens| !lens.has_file(id)));
        for ids in ids.chunks(ROWS_AT_A_TIME) {
            let find = format!(
                "SELECT * FROM archive_transcripts WHERE workspace = $1 AND {}",
                db.is_among("session", "$2")
            );
            for row in db
                .rows(crate::db::Statement::assembled(find).bind(&self.uid).bind(super::json(&ids)))
                .await?
            {
                all.extend(Archived::of(&row)?.filter(|found| self.shows(found)).and_then(&pick));
            }
        }
        Ok(all)
    }

    fn sequence<'a>(&'a self, found: Option<&'a Archived>) -> Sequence<'a> {
        Sequence {
            db: &self.archive.db,
            workspace: &self.uid,
            edition: found.map(|found| (&*found.card.summary.id, found.edition.generation)),
            links: found.map_or(&[], |found| &found.card.links),
        }
    }

    fn empty_page(&self) -> Page {
        let runtime = self.runtime.as_deref().unwrap_or(CLAUDE_CODE);
        Page::empty(runtime, crate::harness::reading(runtime).is_some())
    }

    async fn latest(&self, limit: usize) -> Result<Vec<Summary>> {
        Ok(self.list(&ListQuery { limit, ..ListQuery::default() }).await?.transcripts)
    }

    async fn transcript_page(&self, id: &str, window: &Window) -> Result<Page> {
        let found = self.find(id).await?;
        let mut page = PageBuilder::new(window, &found.edition.epoch, found.edition.total, 0);
        self.sequence(Some(&found)).fill(&mut page).await?;
        let summary = self.summary_of(&found, Time::now());
        Some(page.finish(&summary.runtime, summary.state != State::Ended))
            .filter(|page| !page.gap)
            .ok_or_else(no_such_transcript)
    }

    async fn feed_page(&self, window: &Window) -> Result<Page> {
        let head = sql!(
            "SELECT head.total, card, stored, heard FROM archive_workspaces AS head LEFT JOIN archive_transcripts AS last
             ON last.workspace = head.workspace AND last.session =
                 (SELECT session FROM archive_chunks WHERE workspace = $1 AND position IS NOT NULL ORDER BY position DESC LIMIT 1)
             WHERE head.workspace = $1",
            &self.uid
        );
        let (total, current) = match self.archive.db.rows(head).await?.pop() {
            Some(row) => (row.unsigned("total")?, Archived::of(&row)?),
            None => (0, None),
        };
        // A workspace's uid is never used again, so it serves as its feed's epoch.
        let epoch = format!("{:x}", xxhash_rust::xxh3::xxh3_64(self.uid.as_bytes()));
        let mut page = PageBuilder::new(
            window,
            &epoch,
            total,
            current.as_ref().map_or(total, |current| current.edition.joined.min(total)),
        );
        self.sequence(None).fill(&mut page).await?;
        let Some(current) = current.map(|current| self.summary_of(&current, Time::now())) else {
            return Ok(page.finish(&self.empty_page().runtime, total == 0));
        };
        let live = current.state != State::Ended
            || self.latest(16).await?.iter().any(|other| other.state == State::Working);
        Ok(page.finish(&current.runtime, live))
    }

    fn not_stored(&self, what: &str) -> Error {
        Code::NotFound.with(match self.lens {
            Some(_) => format!("This transcript's file is gone, and {what} are not kept."),
            None => format!("This workspace is pushed, and {what} are not sent."),
        })
    }
}

#[async_trait]
impl Reader for ArchiveReader {
    async fn list(&self, query: &ListQuery) -> Result<Listing> {
        let (mut listing, now, mut count) = (Listing::default(), Time::now(), query.limit + 2);
        let (mut updated, mut session) = query
            .after
            .as_ref()
            .map_or((Time(i64::MAX), String::new()), |after| (after.updated.0, after.id.clone()));
        let mut is_first = true;
        while listing.transcripts.len() <= query.limit {
            let some = sql!(
                "SELECT * FROM archive_transcripts WHERE workspace = $1 AND parent = $2 AND card IS NOT NULL
                 AND updated <= $3 AND (updated < $3 OR session >= $4) ORDER BY updated DESC, session LIMIT $5",
                &self.uid, query.parent.as_deref().unwrap_or_default(), updated, &session, count as u64,
            );
            let rows = self.archive.db.rows(some).await?;
            for row in &rows {
                let place = (Time(row.get("updated")?), row.get::<String>("session")?);
                let is_repeat = !std::mem::take(&mut is_first) && place == (updated, session);
                (updated, session) = place;
                if !is_repeat && self.lens.as_ref().is_none_or(|lens| !lens.has_file(&session)) {
                    let shown = Archived::of(row)?
                        .filter(|found| self.shows(found))
                        .map(|found| self.summary_of(&found, now));
                    listing.transcripts.extend(shown.filter(|summary| query.covers(summary)));
                }
            }
            if rows.len() < std::mem::replace(&mut count, ROWS_AT_A_TIME) {
                break;
            }
        }
        listing.trim(query.limit);
        Ok(listing)
    }

    async fn summary(&self, id: &str) -> Result<Summary> {
        Ok(self.summary_of(&self.find(id).await?, Time::now()))
    }

    async fn page(&self, target: &Target, window: &Window) -> Result<Page> {
        let wake = window.waits().then(|| self.archive.wakes.follow(&self.uid));
        let read = |window: Window| async move {
            match target {
                Target::Transcript(id) | Target::Session(id) => {
                    self.transcript_page(id, &window).await
                }
                _ if !self.empty_page().supported => Ok(self.empty_page()),
                Target::Feed => self.feed_page(&window).await,
                Target::Latest => match self.latest(1).await?.pop() {
                    // The epoch of an empty page is no transcript's.
                    Some(latest) => {
                        self.transcript_page(
                            &latest.id,
                            &Window { epoch: window.epoch.filter(|epoch| epoch != "0"), ..window },
                        )
                        .await
                    }
                    None => Ok(self.empty_page()),
                },
            }
        };
        until_news(window, wake, read).await
    }

    async fn entry(&self, id: &str, n: u64) -> Result<Entry> {
        let found = self.find(id).await?;
        let missing = || {
            Code::NotFound.with(format!(
                "There is no entry {n}; the transcript has {}, counted from 0.",
                found.edition.total
            ))
        };
        self.sequence(Some(&found))
            .entry(n.min(found.edition.total))
            .await?
            .filter(|entry| entry.n == n)
            .ok_or_else(missing)
    }

    async fn image(&self, id: &str, _: u64, _: u64) -> Result<Image> {
        self.find(id).await.and(Err(self.not_stored("images")))
    }

    async fn records(&self, id: &str, _: u64) -> Result<Streamed> {
        self.find(id).await.and(Err(self.not_stored("records")))
    }

    async fn changes(&self) -> Result<BoxStream<'static, Change>> {
        super::changes::follow(self.clone()).await
    }

    async fn memories(&self) -> Result<Memories> {
        Err(self.not_stored("memories"))
    }

    async fn search(&self, query: &SearchQuery) -> Result<Hits> {
        if !self.archive.policy.search {
            return Err(
                Code::NotImplemented.with("Search is off; start the service without --no-search.")
            );
        }
        let db = &self.archive.db;
        let indexing = !db
            .rows(sql!(
                "SELECT session FROM archive_backlog WHERE workspace = $1 LIMIT 1",
                &self.uid
            ))
            .await?
            .is_empty();
        let covered = |found: Archived| {
            let Summary { id, runtime, cwd, .. } = found.card.summary;
            query.covers(&id, &runtime, cwd.as_deref()).then_some(id)
        };
        let sessions = match &query.session {
            Some(id) => Some(Vec::from_iter(
                self.archive
                    .find(&self.uid, id)
                    .await?
                    .filter(|found| self.shows(found))
                    .and_then(covered),
            )),
            None if query.is_narrowed() || self.lens.is_some() => Some(self.all(covered).await?),
            None => None,
        };
        let indexing = indexing && sessions.as_ref().is_none_or(|sessions| !sessions.is_empty());
        let read = |session: String, n| async move {
            let found = self.find(&session).await.ok()?;
            Some((self.sequence(Some(&found)).entry(n).await.ok()??, found.card.summary.title))
        };
        let within = Within { owner: &self.uid, sessions, workspace: self.workspace.as_deref() };
        Ok(Hits { indexing, ..Index(db.clone()).search(query, within, read).await? })
    }

    async fn usage(&self, query: &UsageQuery) -> Result<UsageReport> {
        let covered = |found: Archived| {
            let Summary { id, runtime, cwd, started, updated, .. } = found.card.summary;
            (updated.is_none_or(|updated| updated >= query.from)
                && query.covers(&runtime, cwd.as_deref()))
            .then_some((started, updated, id, runtime, cwd))
        };
        let (mut found, mut tally) = (self.all(covered).await?, Tally::new(query));
        found.sort_unstable();
        for (_, _, id, runtime, cwd) in found {
            for row in self
                .archive
                .db
                .rows(sql!(
                    "SELECT responses FROM archive_usage WHERE workspace = $1 AND session = $2",
                    &self.uid,
                    id
                ))
                .await?
            {
                let responses: Vec<Response> = from_json(&row.get::<String>("responses")?)?;
                responses.into_iter().for_each(|each| tally.add(&runtime, cwd.as_deref(), each));
            }
        }
        Ok(UsageReport { rows: tally.rows(self.workspace.as_deref()), ..UsageReport::default() })
    }
}
