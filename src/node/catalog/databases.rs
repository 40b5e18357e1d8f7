//! Follows the harnesses' databases, on a thread that sleeps while there are none.
//!
//! A write to a database's log comes before its commit can be seen, and the commit itself changes
//! no file. So after each write, the database is asked for new commits at growing intervals.
//!
//! After a commit, the sessions that are in use are checked at once, each with one small query.
//! The others are found by listing every session, which takes a bounded share of the time.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use super::{Catalog, Transcript};
use crate::{
    ingest::{
        roots::{FileStat, Location},
        source::{Database, database_at},
    },
    support::time::Time,
};

const POLL_INTERVAL: Duration = Duration::from_secs(1);
const FIRST_RECHECK: Duration = Duration::from_micros(200);
/// A commit that takes longer than this to reach the disk is found by the next listing.
const RECHECK_FOR: Duration = Duration::from_secs(4);
/// A listing waits this long, so that it does not compete with the delivery of new entries.
const LISTING_DELAY: Duration = Duration::from_millis(20);
/// The pause after a listing is this many times as long as the listing took, up to a limit.
const LISTING_PAUSE_FACTOR: u32 = 30;
const MAX_LISTING_PAUSE: Duration = Duration::from_secs(2);
/// After a listing that led to refreshes, another checks that they succeeded.
const VERIFY_AFTER: Duration = Duration::from_secs(30);

struct Follower {
    file: Location,
    database: Database,
    /// The length and the modification time of the database and of its log at the last poll.
    polled: [Option<(u64, Time)>; 2],
    next_poll: Instant,
    last_write: Instant,
    next_check: Option<Instant>,
    next_listing: Option<Instant>,
    earliest_listing: Instant,
}

impl Catalog {
    pub(super) fn follow_databases(self: &Arc<Self>) -> ! {
        let mut followers: HashMap<Location, Follower> = HashMap::new();
        loop {
            let deadline = followers.values().map(Follower::deadline).min();
            for (file, is_written) in self.databases.wait(deadline) {
                let Some(mut follower) = followers.remove(&file).or_else(|| Follower::new(&file))
                else {
                    continue;
                };
                if follower.step(self, is_written) || !self.databases.forget_if_gone(&file) {
                    followers.insert(file, follower);
                }
            }
        }
    }
}

impl Follower {
    fn new(file: &Location) -> Option<Self> {
        let now = Instant::now();
        Some(Self {
            database: database_at(file)?,
            file: file.clone(),
            polled: [None; 2],
            next_poll: now,
            last_write: now,
            next_check: None,
            next_listing: Some(now),
            earliest_listing: now,
        })
    }

    fn deadline(&self) -> Instant {
        [self.next_check, self.next_listing]
            .into_iter()
            .flatten()
            .fold(self.next_poll, Instant::min)
    }

    /// Does whatever is due. Returns false if it found the database empty or gone.
    fn step(&mut self, catalog: &Arc<Catalog>, is_written: bool) -> bool {
        let now = Instant::now();
        if (now >= self.next_poll && self.poll(now)) || is_written {
            (self.last_write, self.next_check) = (now, Some(now));
        }
        if self.next_check.is_some_and(|due| due <= now) {
            let waited = now - self.last_write;
            self.next_check = (waited < RECHECK_FOR).then(|| now + FIRST_RECHECK.max(waited / 2));
            if self.database.may_have_changed() {
                self.refresh_sessions_in_use(catalog);
                self.list_by((now + LISTING_DELAY).max(self.earliest_listing));
            }
        }
        self.next_listing.take_if(|due| *due <= now).is_none() || self.list(catalog)
    }

    /// Returns whether the database or its log has changed, for when there are no events.
    fn poll(&mut self, now: Instant) -> bool {
        self.next_poll = now + POLL_INTERVAL;
        let stats = [self.file.stat(), self.file.log_stat()]
            .map(|stat| stat.map(|stat| (stat.len, stat.modified())));
        std::mem::replace(&mut self.polled, stats) != stats
    }

    fn list_by(&mut self, time: Instant) {
        self.next_listing = Some(self.next_listing.map_or(time, |due| due.min(time)));
    }

    fn refresh_sessions_in_use(&self, catalog: &Arc<Catalog>) {
        let is_ours = |transcript: &&Arc<Transcript>| {
            !transcript.is_cold() && transcript.location() == self.file
        };
        let in_use: Vec<_> = catalog
            .warm
            .lock()
            .iter()
            .filter(is_ours)
            .cloned()
            .collect();
        for transcript in in_use
            .into_iter()
            .filter(|transcript| transcript.is_stale())
        {
            catalog.schedule_refresh(transcript);
        }
    }

    /// Refreshes the sessions that are new, changed or deleted. Returns false if there are none.
    fn list(&mut self, catalog: &Arc<Catalog>) -> bool {
        let started = Instant::now();
        let known = catalog.transcripts_at(self.file.path());
        let listed = catalog.add_sessions(&self.file, &self.database);
        let pause = (started.elapsed() * LISTING_PAUSE_FACTOR).min(MAX_LISTING_PAUSE);
        self.earliest_listing = Instant::now() + pause;
        let Ok(listed) = listed else {
            catalog.record_if_unreadable(&self.file);
            // A lock can be released, or a permission given, with no write to the file.
            self.list_by(self.earliest_listing.max(started + POLL_INTERVAL));
            return true;
        };
        let known_ids: HashSet<_> = known.iter().map(|transcript| transcript.id()).collect();
        let listed_ids: HashSet<_> = listed
            .iter()
            .map(|(transcript, _)| transcript.id())
            .collect();
        let has_changed = |transcript: &Transcript, stat: &FileStat| match transcript.snapshot() {
            Some(snapshot) => !snapshot.header.settled || !stat.is_source_of(&snapshot.header.stat),
            // The first pass indexes the sessions that it found in an order of its own.
            None => !catalog.is_indexing() || !known_ids.contains(transcript.id()),
        };
        let changed = listed
            .iter()
            .filter(|(transcript, stat)| has_changed(transcript, stat));
        let deleted = known
            .iter()
            .filter(|transcript| !listed_ids.contains(transcript.id()));
        for transcript in changed.map(|(transcript, _)| transcript).chain(deleted) {
            if transcript.location() == self.file {
                catalog.schedule_refresh(transcript.clone());
                self.list_by(started + VERIFY_AFTER);
            }
        }
        !listed.is_empty()
    }
}
