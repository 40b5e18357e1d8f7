//! The reading interface over this machine's files, within a scope.

use std::sync::Arc;

use async_trait::async_trait;
use futures_util::{StreamExt, stream::BoxStream};

use super::{
    Node, TailHead, TailLimits,
    catalog::{IndexSnapshot, Transcript},
    changes,
    errors::cannot_read,
    feed::Feed,
    memories,
    scope::Scope,
    search,
};
use crate::{
    ingest::{
        harness::{
            CLAUDE_CODE, {self},
        },
        roots::OpenError,
    },
    model::{
        Change, Entry, Hits, Image, ListCursor, ListQuery, Listing, Memories, Page, PageQuery,
        ReadError, Reader, SearchQuery, State, StreamedBody, Summary, Target, UsageAggregator,
        UsageQuery, UsageReport, matches_filters, wait_for_latest, wait_for_updates,
    },
    support::error::{Code, Result},
};

#[derive(Clone)]
pub(crate) struct LocalReader {
    pub(super) node: Arc<Node>,
    pub(super) scope: Scope,
}

impl LocalReader {
    pub fn workspace(&self) -> Option<&str> {
        self.scope.workspace()
    }

    pub fn is_indexing(&self) -> bool {
        self.node.catalog.is_indexing()
    }
    /// Those that are indexed and in scope.
    pub(super) fn visible(
        &self,
        transcripts: impl IntoIterator<Item = Arc<Transcript>>,
    ) -> impl Iterator<Item = (Arc<Transcript>, Arc<IndexSnapshot>)> {
        let admitted = transcripts
            .into_iter()
            .filter(|transcript| self.scope.admits(&self.node, transcript));
        admitted
            .filter_map(|transcript| transcript.snapshot().map(|snapshot| (transcript, snapshot)))
    }

    /// The scope is checked before an error is told, since that names the file.
    pub(super) async fn find(&self, id: &str) -> Result<Arc<Transcript>> {
        let catalog = &self.node.catalog;
        let found = catalog.find(id).await;
        let transcript = found
            .clone()
            .ok()
            .or_else(|| catalog.get(id))
            .ok_or(ReadError::NoSuchTranscript)?;
        if self.scope.selection().is_some() && !transcript.is_top_level() && catalog.is_indexing() {
            let _ = catalog.find(transcript.identity.top.as_str()).await;
        }
        if self.scope.admits(&self.node, &transcript) {
            found
        } else {
            Err(ReadError::NoSuchTranscript.into())
        }
    }

    async fn latest(&self) -> Option<Arc<Transcript>> {
        self.node.catalog.wait_for_first_pass().await;
        let candidates = self
            .visible(self.node.catalog.all())
            .filter(|(transcript, _)| transcript.is_top_level());
        candidates
            .min_by_key(|(transcript, snapshot)| self.place(transcript, snapshot))
            .map(|(transcript, _)| transcript)
    }

    fn place(&self, transcript: &Transcript, snapshot: &IndexSnapshot) -> ListCursor {
        ListCursor::new(
            snapshot.header.facts.updated,
            transcript.id().as_str(),
            self.scope.workspace(),
        )
    }

    fn state(&self, transcript: &Transcript) -> State {
        transcript.snapshot().map_or(State::Ended, |snapshot| {
            self.node.derive_state(transcript, &snapshot).state
        })
    }

    fn empty_page(&self) -> Page {
        let runtime = match &self.scope {
            Scope::Workspace(feed) => feed.selection.runtime.as_deref(),
            _ => None,
        };
        Page::empty(
            runtime.unwrap_or(CLAUDE_CODE),
            runtime.is_none_or(|runtime| harness::for_runtime(runtime).is_some()),
        )
    }

    async fn transcript_page(&self, id: &str, page_query: &PageQuery) -> Result<Page> {
        let transcript = match self.node.catalog.get(id).filter(|_| page_query.following) {
            Some(known) => known,
            None => self.find(id).await?,
        };
        let wake = page_query.waits().then(|| transcript.wake.subscribe());
        let read = |page_query: PageQuery| {
            let transcript = &transcript;
            async move {
                let page = self.node.catalog.page(transcript, &page_query).await;
                // Checked each time: a rewritten file, or a replaced registration, may have left the scope.
                if !self.scope.admits(&self.node, transcript) {
                    return Err(ReadError::NoSuchTranscript.into());
                }
                Ok(page?.finish(transcript.runtime(), self.state(transcript) != State::Ended))
            }
        };
        wait_for_updates(page_query, wake, read).await
    }

    async fn feed_page(&self, feed: &Arc<Feed>, page_query: &PageQuery) -> Result<Page> {
        let wake = page_query.waits().then(|| feed.follow());
        if !page_query.following {
            feed.refresh().await?;
        }
        let read = |page_query: PageQuery| async move {
            let page = feed.page(&page_query).await?;
            let recent = feed.recent();
            let Some((current, others)) = recent.split_first() else {
                return Ok(page.finish(&self.empty_page().runtime, feed.is_empty()));
            };
            let live = self.state(current) != State::Ended
                || others
                    .iter()
                    .any(|other| self.state(other) == State::Working);
            Ok(page.finish(current.runtime(), live))
        };
        wait_for_updates(page_query, wake, read).await
    }
}

#[async_trait]
impl Reader for LocalReader {
    async fn list(&self, query: &ListQuery) -> Result<Listing> {
        let catalog = &self.node.catalog;
        let indexing = catalog.is_indexing();
        let mut candidates = query
            .parent
            .as_ref()
            .map_or_else(|| catalog.all(), |parent| catalog.children(parent));
        candidates.retain(|transcript| {
            (query.parent.is_some() || transcript.is_top_level())
                && query
                    .runtime
                    .as_ref()
                    .is_none_or(|runtime| runtime == transcript.runtime())
        });
        let mut found: Vec<_> = self
            .visible(candidates)
            .filter(|(_, snapshot)| {
                matches_filters(
                    None,
                    query.cwd.as_deref(),
                    "",
                    snapshot.header.facts.cwd.as_deref(),
                )
            })
            .map(|(transcript, snapshot)| {
                (self.place(&transcript, &snapshot), transcript, snapshot)
            })
            .filter(|(place, ..)| query.after.as_ref().is_none_or(|after| place > after))
            .collect();
        found.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let mut found = found.iter().filter(|(_, transcript, snapshot)| {
            query
                .state
                .is_none_or(|state| state == self.node.derive_state(transcript, snapshot).state)
        });
        let shown: Vec<_> = found.by_ref().take(query.limit).collect();
        Ok(Listing {
            next: found
                .next()
                .and(shown.last())
                .map(|(place, ..)| place.to_string()),
            transcripts: shown
                .iter()
                .map(|(_, transcript, snapshot)| {
                    self.node
                        .summary(transcript, snapshot, self.scope.workspace())
                })
                .collect(),
            indexing,
            unreachable: None,
        })
    }

    async fn summary(&self, id: &str) -> Result<Summary> {
        let transcript = self.find(id).await?;
        let snapshot = transcript.snapshot().ok_or(ReadError::NoSuchTranscript)?;
        Ok(self
            .node
            .summary(&transcript, &snapshot, self.scope.workspace()))
    }

    async fn page(&self, target: &Target, page_query: &PageQuery) -> Result<Page> {
        match (target, &self.scope) {
            (Target::Transcript(id) | Target::Session(id), _) => {
                self.transcript_page(id, page_query).await
            }
            _ if !self.empty_page().supported => Ok(self.empty_page()),
            (Target::Feed, Scope::Workspace(feed)) => self.feed_page(feed, page_query).await,
            (Target::Feed, _) => Err(Code::NotFound.with("Only a workspace has a feed.")),
            (Target::Latest, _) => {
                let find_latest =
                    || async { Ok(self.latest().await.map(|latest| latest.id().to_string())) };
                match wait_for_latest(
                    page_query,
                    self.node.catalog.journal.subscribe(),
                    find_latest,
                )
                .await?
                {
                    Some((id, query)) => self.transcript_page(&id, &query).await,
                    None => Ok(self.empty_page()),
                }
            }
        }
    }

    async fn entry(&self, id: &str, n: u64) -> Result<Entry> {
        self.node.catalog.entry(&self.find(id).await?, n).await
    }

    async fn image(&self, id: &str, n: u64, index: u64) -> Result<Image> {
        self.node
            .catalog
            .image(&self.find(id).await?, n, index)
            .await
    }

    async fn records(&self, id: &str, tail: u64) -> Result<StreamedBody> {
        let transcript = self.find(id).await?;
        let open = move |node: &Node| {
            let location = transcript.location();
            let opened =
                node.catalog.unpacker.open(&transcript.files()).map_err(
                    |refusal| match refusal {
                        OpenError::Missing => ReadError::NoSuchTranscript.into(),
                        OpenError::Unreadable(cause) => cannot_read(&location, &cause),
                    },
                )?;
            Ok((
                TailHead::new(
                    None,
                    transcript.runtime(),
                    transcript.id().as_str(),
                    &location,
                ),
                location,
                opened,
            ))
        };
        self.node
            .tail_of(
                open,
                TailLimits {
                    records: tail,
                    bytes: None,
                },
            )
            .await
    }

    async fn changes(&self) -> Result<BoxStream<'static, Change>> {
        Ok(changes::follow(self.clone()).boxed())
    }

    async fn search(&self, query: &SearchQuery) -> Result<Hits> {
        search::find(self, query).await
    }

    async fn usage(&self, query: &UsageQuery) -> Result<UsageReport> {
        let (catalog, mut tally) = (&self.node.catalog, UsageAggregator::new(query));
        let (indexing, mut found): (_, Vec<_>) =
            (catalog.is_indexing(), self.visible(catalog.all()).collect());
        found.retain(|(transcript, snapshot)| {
            // Tokens may be recorded some time after the last entry.
            snapshot.last_entry().max(snapshot.header.stat.modified()) >= query.from
                && query.matches(transcript.runtime(), snapshot.header.facts.cwd.as_deref())
        });
        found.sort_by_key(|(transcript, snapshot)| {
            (
                snapshot.header.facts.started,
                snapshot.header.facts.updated,
                transcript.id().clone(),
            )
        });
        for (transcript, snapshot) in found {
            let responses = match catalog.responses(&transcript).await {
                Err(error) if error.code == Code::NotFound => continue,
                responses => responses?,
            };
            responses.into_iter().for_each(|each| {
                tally.add(
                    transcript.runtime(),
                    snapshot.header.facts.cwd.as_deref(),
                    each,
                )
            });
        }
        Ok(UsageReport {
            rows: tally.rows(self.scope.workspace()),
            indexing,
            unreachable: None,
        })
    }

    async fn memories(&self) -> Result<Memories> {
        self.node.catalog.wait_for_first_pass().await;
        let Self { node, scope } = self.clone();
        tokio::task::spawn_blocking(move || memories::read(&node, &scope)).await?
    }
}
