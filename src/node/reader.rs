//! The reading interface over this machine's files, within a scope.

use std::sync::Arc;

use async_trait::async_trait;
use futures_util::{StreamExt, stream::BoxStream};
use tokio::time::Instant;

use super::{
    Extent, Node, TailHead,
    catalog::{Transcript, View},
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
        roots::Refusal,
    },
    model::{
        Change, Entry, Hits, Image, ListCursor, ListQuery, Listing, Memories, Page, Reader,
        SearchQuery, State, Streamed, Summary, Tally, Target, UsageQuery, UsageReport, Window,
        is_among, no_such_transcript, until_news,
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
    ) -> impl Iterator<Item = (Arc<Transcript>, Arc<View>)> {
        let admitted = transcripts
            .into_iter()
            .filter(|transcript| self.scope.admits(&self.node, transcript));
        admitted.filter_map(|transcript| transcript.view().map(|view| (transcript, view)))
    }

    /// The scope is checked before an error is told, since that names the file.
    pub(super) async fn find(&self, id: &str) -> Result<Arc<Transcript>> {
        let catalog = &self.node.catalog;
        let found = catalog.find(id).await;
        let transcript = found
            .clone()
            .ok()
            .or_else(|| catalog.get(id))
            .ok_or_else(no_such_transcript)?;
        if self.scope.selection().is_some() && !transcript.is_top_level() && catalog.is_indexing() {
            let _ = catalog.find(transcript.identity.top.as_str()).await;
        }
        if self.scope.admits(&self.node, &transcript) {
            found
        } else {
            Err(no_such_transcript())
        }
    }

    async fn latest(&self) -> Option<Arc<Transcript>> {
        self.node.catalog.first_pass_over().await;
        let candidates = self
            .visible(self.node.catalog.all())
            .filter(|(transcript, _)| transcript.is_top_level());
        candidates
            .min_by_key(|(transcript, view)| self.place(transcript, view))
            .map(|(transcript, _)| transcript)
    }

    fn place(&self, transcript: &Transcript, view: &View) -> ListCursor {
        ListCursor::new(
            view.head.gist.updated,
            transcript.id().as_str(),
            self.scope.workspace(),
        )
    }

    fn state(&self, transcript: &Transcript) -> State {
        transcript.view().map_or(State::Ended, |view| {
            self.node.verdict(transcript, &view).state
        })
    }

    fn empty_page(&self) -> Page {
        let runtime = match &self.scope {
            Scope::Workspace(feed) => feed.selection.runtime.as_deref(),
            _ => None,
        };
        Page::empty(
            runtime.unwrap_or(CLAUDE_CODE),
            runtime.is_none_or(|runtime| harness::reading(runtime).is_some()),
        )
    }

    async fn transcript_page(&self, id: &str, window: &Window) -> Result<Page> {
        let transcript = match self.node.catalog.get(id).filter(|_| window.following) {
            Some(known) => known,
            None => self.find(id).await?,
        };
        let wake = window.waits().then(|| transcript.wake.subscribe());
        let read = |window: Window| {
            let transcript = &transcript;
            async move {
                let page = self.node.catalog.page(transcript, &window).await;
                // Checked each time: a rewritten file, or a replaced registration, may have left the scope.
                if !self.scope.admits(&self.node, transcript) {
                    return Err(no_such_transcript());
                }
                Ok(page?.finish(transcript.runtime(), self.state(transcript) != State::Ended))
            }
        };
        until_news(window, wake, read).await
    }

    async fn feed_page(&self, feed: &Arc<Feed>, window: &Window) -> Result<Page> {
        let wake = window.waits().then(|| feed.follow());
        if !window.following {
            feed.look().await?;
        }
        let read = |window: Window| async move {
            let page = feed.page(&window).await?;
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
        until_news(window, wake, read).await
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
            .filter(|(_, view)| {
                is_among(
                    None,
                    query.cwd.as_deref(),
                    "",
                    view.head.gist.cwd.as_deref(),
                )
            })
            .map(|(transcript, view)| (self.place(&transcript, &view), transcript, view))
            .filter(|(place, ..)| query.after.as_ref().is_none_or(|after| place > after))
            .collect();
        found.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let mut found = found.iter().filter(|(_, transcript, view)| {
            query
                .state
                .is_none_or(|state| state == self.node.verdict(transcript, view).state)
        });
        let shown: Vec<_> = found.by_ref().take(query.limit).collect();
        Ok(Listing {
            next: found
                .next()
                .and(shown.last())
                .map(|(place, ..)| place.to_string()),
            transcripts: shown
                .iter()
                .map(|(_, transcript, view)| {
                    self.node.summary(transcript, view, self.scope.workspace())
                })
                .collect(),
            indexing,
            unreachable: None,
        })
    }

    async fn summary(&self, id: &str) -> Result<Summary> {
        let transcript = self.find(id).await?;
        let view = transcript.view().ok_or_else(no_such_transcript)?;
        Ok(self
            .node
            .summary(&transcript, &view, self.scope.workspace()))
    }

    async fn page(&self, target: &Target, window: &Window) -> Result<Page> {
        match (target, &self.scope) {
            (Target::Transcript(id) | Target::Session(id), _) => {
                self.transcript_page(id, window).await
            }
            _ if !self.empty_page().supported => Ok(self.empty_page()),
            (Target::Feed, Scope::Workspace(feed)) => self.feed_page(feed, window).await,
            (Target::Feed, _) => Err(Code::NotFound.with("Only a workspace has a feed.")),
            (Target::Latest, _) => {
                let (journal, deadline) =
                    (&self.node.catalog.journal, Instant::now() + window.wait);
                loop {
                    let seen = journal.latest();
                    if let Some(latest) = self.latest().await {
                        let wait = deadline.saturating_duration_since(Instant::now());
                        return self
                            .transcript_page(
                                latest.id().as_str(),
                                &Window {
                                    wait,
                                    ..window.clone()
                                },
                            )
                            .await;
                    }
                    if !window.waits()
                        || tokio::time::timeout_at(deadline, journal.passes(seen))
                            .await
                            .is_err()
                    {
                        return Ok(self.empty_page());
                    }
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

    async fn records(&self, id: &str, tail: u64) -> Result<Streamed> {
        let transcript = self.find(id).await?;
        let open = move |node: &Node| {
            let location = transcript.location();
            let opened =
                node.catalog.unpacker.open(&transcript.files()).map_err(
                    |refusal| match refusal {
                        Refusal::Missing => no_such_transcript(),
                        Refusal::Unreadable(cause) => cannot_read(&location, &cause),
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
                Extent {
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
        let (catalog, mut tally) = (&self.node.catalog, Tally::new(query));
        let (indexing, mut found): (_, Vec<_>) =
            (catalog.is_indexing(), self.visible(catalog.all()).collect());
        found.retain(|(transcript, view)| {
            // Tokens may be recorded some time after the last entry.
            view.last_entry().max(view.head.stamp.modified()) >= query.from
                && query.covers(transcript.runtime(), view.head.gist.cwd.as_deref())
        });
        found.sort_by_key(|(transcript, view)| {
            (
                view.head.gist.started,
                view.head.gist.updated,
                transcript.id().clone(),
            )
        });
        for (transcript, view) in found {
            let responses = match catalog.responses(&transcript).await {
                Err(error) if error.code == Code::NotFound => continue,
                responses => responses?,
            };
            responses.into_iter().for_each(|each| {
                tally.add(transcript.runtime(), view.head.gist.cwd.as_deref(), each)
            });
        }
        Ok(UsageReport {
            rows: tally.rows(self.scope.workspace()),
            indexing,
            unreachable: None,
        })
    }

    async fn memories(&self) -> Result<Memories> {
        self.node.catalog.first_pass_over().await;
        let Self { node, scope } = self.clone();
        tokio::task::spawn_blocking(move || memories::read(&node, &scope)).await?
    }
}
