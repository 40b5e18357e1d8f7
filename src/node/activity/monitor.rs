//! Notes the changes that no append causes: a process's, a title's, and those of time passing.

use std::{collections::HashMap, sync::Arc, time::Duration};

use super::{processes::ProcessWatcher, summaries::Summaries, titles::TitleFiles};
use crate::{
    ingest::roots::SessionId,
    support::{tasks::Tasks, time::Time},
};

const TICK: Duration = Duration::from_secs(1);

pub(in crate::node) fn start_monitor(summaries: Arc<Summaries>, tasks: &Tasks) {
    let (mut process_watcher, mut titles) = (
        ProcessWatcher::new(&summaries.catalog.roots),
        TitleFiles::new(&summaries.catalog.roots),
    );
    process_watcher.refresh(&summaries.processes);
    titles.refresh(&summaries.titles);
    let watchers = parking_lot::Mutex::new((process_watcher, titles));
    tasks.spawn_thread("activity", move || {
        let (process_watcher, titles) = &mut *watchers.lock();
        let (catalog, mut seen) = (&summaries.catalog, 0);
        let mut alarms: HashMap<SessionId, Time> = HashMap::new();
        let mut earliest = None;
        loop {
            std::thread::sleep(TICK);
            let now = Time::now();
            titles
                .refresh(&summaries.titles)
                .iter()
                .for_each(|session| catalog.journal.touch(session));
            for session in process_watcher.refresh(&summaries.processes) {
                let top = catalog
                    .get(session.as_str())
                    .filter(|top| top.is_top_level());
                let mut family = Vec::from_iter(top);
                while let Some(member) = family.pop() {
                    catalog.journal.touch(member.id());
                    family.extend(catalog.children(member.id().as_str()));
                }
            }
            if earliest.is_some_and(|earliest| earliest <= now) {
                let due = alarms
                    .extract_if(|_, at| *at <= now)
                    .filter_map(|(id, _)| catalog.get(id.as_str()));
                due.for_each(|transcript| catalog.record_change(&transcript));
                earliest = alarms.values().copied().min();
            }
            let changed;
            (changed, seen) = catalog.journal.since(seen);
            for id in changed {
                let next = catalog.get(id.as_str()).and_then(|transcript| {
                    let snapshot = transcript.snapshot()?;
                    // From a tick ago, since the change may have been told before that moment passed.
                    let told = Time(now.0 - 2 * TICK.as_millis() as i64).max(snapshot.last_entry());
                    summaries
                        .activity(&transcript, &snapshot, now)
                        .next_change(told, summaries.stuck_after)
                });
                earliest = earliest.into_iter().chain(next).min();
                match next {
                    Some(next) => alarms.insert(id, next),
                    None => alarms.remove(&id),
                };
            }
        }
    });
}
