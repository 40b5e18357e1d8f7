//! A property test. It applies random actions to files and to the service while clients poll and
//! stream. Each client must get every entry once and in order, or be told of a reset or a gap.

use std::{collections::HashSet, fs};

use proptest::{
    prelude::*,
    sample::Index,
    test_runner::{Config, RngSeed},
};

use crate::support::*;

#[derive(Clone, Debug)]
enum Action {
    /// Appends this many bytes of new records, so the last may be half written.
    Write(usize),
    Move,
    Truncate(Index),
    Replace {
        in_place: bool,
        records: usize,
    },
    NewSession,
    Restart {
        cleanly: bool,
        forget_indexes: bool,
    },
    Poll,
    /// Every client catches up, and what it has received is compared with the files.
    CatchUp,
}

fn action() -> impl Strategy<Value = Action> {
    prop_oneof![
        10 => (1..700_usize).prop_map(Action::Write),
        2 => Just(Action::Move),
        1 => any::<Index>().prop_map(Action::Truncate),
        1 => (any::<bool>(), 0..6_usize).prop_map(|(in_place, records)| Action::Replace { in_place, records }),
        1 => Just(Action::NewSession),
        1 => any::<(bool, bool)>().prop_map(|(cleanly, forget_indexes)| Action::Restart { cleanly, forget_indexes }),
        4 => Just(Action::Poll),
        1 => Just(Action::CatchUp),
    ]
}

/// A file, and the two clients that follow it.
struct Session {
    transcript: Transcript,
    written: Vec<u8>,
    /// The rest of a record that is half written.
    unwritten: Vec<u8>,
    records_made: usize,
    ever_rewritten: bool,
    polled: Vec<Value>,
    epoch: String,
    stream: Events,
    streamed: Vec<Value>,
}

impl Session {
    fn start(machine: &Machine, owner: &Bearer) -> Self {
        let transcript = machine.transcript(NO_PROMPTS);
        let stream = owner.stream(&format!(
            "/api/v1/transcripts/{}/stream?since=0",
            transcript.id
        ));
        Self {
            transcript,
            written: Vec::new(),
            unwritten: Vec::new(),
            records_made: 0,
            ever_rewritten: false,
            polled: Vec::new(),
            epoch: String::new(),
            stream,
            streamed: Vec::new(),
        }
    }

    fn record(&mut self) -> Vec<u8> {
        self.records_made += 1;
        let text = format!("{} é{}", self.transcript.id, self.records_made);
        let line = self.transcript.prompt_record(&text) + "\n";
        line.into_bytes()
    }

    fn write(&mut self, bytes: usize) {
        while self.unwritten.len() < bytes {
            let record = self.record();
            self.unwritten.extend(record);
        }
        let piece: Vec<u8> = self.unwritten.drain(..bytes).collect();
        self.transcript.append(&piece);
        self.written.extend(piece);
    }

    /// The prompts of the whole records in the file, read naively.
    fn expected_prompts(&self) -> Vec<Value> {
        let records = self
            .written
            .split(|&byte| byte == b'\n')
            .filter_map(|line| serde_json::from_slice::<Value>(line).ok());
        records
            .map(|record| record["message"]["content"].clone())
            .collect()
    }

    /// A page holds all that was written before it was requested, so this never has to wait.
    fn poll(&mut self, owner: &Bearer) {
        loop {
            let page = owner.page(
                &self.transcript.id,
                &format!("since={}&epoch={}&limit=3", self.polled.len(), self.epoch),
            );
            if page["reset"] == true {
                assert!(self.ever_rewritten, "a reset with no cause");
                self.polled.clear();
            }
            self.polled.extend(contents(&page));
            self.epoch = page["epoch"].as_str().unwrap().into();
            if page["more"] == false {
                return assert_eq!(self.polled, self.expected_prompts());
            }
        }
    }

    fn take_event(&mut self) -> Option<()> {
        match self.stream.event()? {
            (name, _) if name == "reset" && self.ever_rewritten => self.streamed.clear(),
            (name, entry) => {
                assert_eq!(name.as_str(), "line");
                assert_eq!(entry["n"], json!(self.streamed.len()));
                self.streamed.push(entry["content"].clone());
            }
        }
        Some(())
    }
}

/// A client of the feed that remembers its cursor but not the epoch.
#[derive(Default)]
struct FeedClient {
    cursor: u64,
    entries: Vec<(u64, Value)>,
}

impl FeedClient {
    fn poll(&mut self, shop: &Bearer, gaps_allowed: bool) {
        let page = shop
            .get(&format!("{FEED}?since={}&limit=1&wait=0.01", self.cursor))
            .ok();
        assert_eq!(page["reset"], false, "{page}");
        assert!(gaps_allowed || page.get("gap").is_none(), "{page}");
        let start = std::mem::replace(&mut self.cursor, page["cursor"].as_u64().unwrap());
        // With a gap, the page does not say which of its positions the entry has.
        let position = if page.get("gap").is_some() {
            u64::MAX
        } else {
            start
        };
        self.entries.extend(
            page["lines"]
                .as_array()
                .unwrap()
                .iter()
                .map(|entry| (position, entry.clone())),
        );
    }

    fn take_event(&mut self, stream: &mut Events) -> Option<()> {
        let (name, entry) = stream.event()?;
        if name != "gap" {
            let cursor = stream.last_id.rsplit_once(':').unwrap().1.parse().unwrap();
            assert_eq!(name, "line");
            assert!(cursor > self.cursor);
            self.cursor = cursor;
            self.entries.push((cursor - 1, entry));
        }
        Some(())
    }

    /// Whether it has the session's newest entry. If so, all before it must have come in order.
    fn has_all_of(&self, session: &Session) -> bool {
        let expected_prompts = session.expected_prompts();
        let own = self
            .entries
            .iter()
            .filter(|(_, entry)| entry["session"] == session.transcript.id);
        let got: Vec<_> = own.map(|(_, entry)| entry["content"].clone()).collect();
        let caught_up = got.last() == expected_prompts.last();
        if caught_up && session.ever_rewritten {
            assert!(
                got.ends_with(&expected_prompts),
                "{got:?} for {expected_prompts:?}"
            );
        } else if caught_up {
            assert_eq!(got, expected_prompts);
        }
        caught_up
    }
}

/// Applies each action to the session that its index picks, and ends with `CatchUp`.
fn run_actions(actions: Vec<(Index, Action)>, flags: &[&str]) {
    let machine = Machine::new();
    let token = machine.add_local_workspace();
    let mut service = machine.serve(flags);
    let mut feed_stream = service
        .with_token(&token)
        .stream(&format!("{FEED}/stream?since=0"));
    let mut feed_polled = FeedClient::default();
    let mut feed_streamed = FeedClient::default();
    let mut sessions = vec![Session::start(&machine, &service.owner())];
    let last = actions.last().map(|(which, _)| (*which, Action::CatchUp));
    for (step, (which, action)) in actions.into_iter().chain(last).enumerate() {
        let rewritten = sessions.iter().any(|session| session.ever_rewritten);
        let session = which.get_mut(&mut sessions);
        match action {
            Action::Write(bytes) => session.write(bytes),
            Action::Move => session
                .transcript
                .move_to(&machine.root.join(format!("-moved-{}", step % 3))),
            Action::Truncate(keep) => {
                let ends: Vec<_> = [0]
                    .into_iter()
                    .chain(memchr::memchr_iter(b'\n', &session.written).map(|at| at + 1))
                    .collect();
                session.written.truncate(*keep.get(&ends));
                fs::File::options()
                    .write(true)
                    .open(&session.transcript.path)
                    .unwrap()
                    .set_len(session.written.len() as u64)
                    .unwrap();
                session.unwritten.clear();
                session.ever_rewritten = true;
            }
            Action::Replace { in_place, records } => {
                session.written = (0..records).flat_map(|_| session.record()).collect();
                let path = &session.transcript.path;
                let target =
                    session
                        .transcript
                        .path
                        .with_extension(if in_place { "jsonl" } else { "tmp" });
                fs::write(&target, &session.written)
                    .and_then(|()| fs::rename(target, path))
                    .unwrap();
                session.unwritten.clear();
                session.ever_rewritten = true;
            }
            Action::NewSession => sessions.push(Session::start(&machine, &service.owner())),
            Action::Restart {
                cleanly,
                forget_indexes,
            } => {
                if cleanly {
                    assert!(service.terminate().success())
                } else {
                    drop(service)
                }
                if forget_indexes {
                    let _ = fs::remove_dir_all(machine.data.join("index"));
                }
                service = machine.serve(flags);
                for session in &mut sessions {
                    while session.take_event().is_some() {}
                    session.stream = service.owner().resume(
                        &format!(
                            "/api/v1/transcripts/{}/stream?since=0",
                            session.transcript.id
                        ),
                        &session.stream.last_id,
                    );
                }
                while feed_streamed.take_event(&mut feed_stream).is_some() {}
                feed_stream = service
                    .with_token(&token)
                    .resume(&format!("{FEED}/stream?since=0"), &feed_stream.last_id);
            }
            Action::Poll => {
                session.poll(&service.owner());
                feed_polled.poll(&service.with_token(&token), rewritten);
            }
            Action::CatchUp => {
                for session in &mut sessions {
                    // Write at least one new entry. A client that has it has caught up.
                    let bytes = session.unwritten.len() + 400;
                    session.write(bytes);
                    session.poll(&service.owner());
                    while session.streamed.last() != session.polled.last() {
                        session.take_event().expect("the stream is open");
                    }
                    assert_eq!(session.streamed, session.polled);
                    while !feed_streamed.has_all_of(session) {
                        feed_streamed
                            .take_event(&mut feed_stream)
                            .expect("the stream is open");
                    }
                }
                let deadline = std::time::Instant::now() + TIMEOUT;
                while !sessions
                    .iter()
                    .all(|session| feed_polled.has_all_of(session))
                {
                    assert!(std::time::Instant::now() < deadline);
                    feed_polled.poll(&service.with_token(&token), rewritten);
                }
            }
        }
    }
    let both = feed_polled
        .entries
        .iter()
        .chain(&feed_streamed.entries)
        .filter(|(position, _)| *position != u64::MAX);
    let (positions, pairs): (HashSet<_>, HashSet<_>) = both
        .map(|(position, entry)| (*position, (*position, entry)))
        .unzip();
    assert_eq!(positions.len(), pairs.len(), "a position was used twice");
}

/// A fixed seed makes every run the same. Shrinking is off because each case starts services.
fn config() -> Config {
    Config {
        cases: std::env::var("PROPTEST_CASES").map_or(16, |cases| cases.parse().unwrap()),
        rng_seed: RngSeed::Fixed(7),
        max_shrink_iters: 0,
        failure_persistence: None,
        ..Config::default()
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn every_client_gets_every_entry_once(
        actions in prop::collection::vec((any::<Index>(), action()), 20..70),
        poll in prop::bool::weighted(0.2),
    ) {
        run_actions(actions, if poll { &["--poll"] } else { &[] });
    }
}
