//! Random things happen to files and to the service, while pollers and streams follow. Each client
//! must get every entry once and in order, or be told of a reset or a gap.

use std::{collections::HashSet, fs};

use proptest::{
    prelude::*,
    sample::Index,
    test_runner::{Config, RngSeed},
};

use crate::support::*;

#[derive(Clone, Debug)]
enum Action {
    /// Writes up to this many bytes of the records that are due.
    Write(usize),
    Move,
    Cut(Index),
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
    /// Every client catches up, and is held against the files.
    Settle,
}

fn action() -> impl Strategy<Value = Action> {
    prop_oneof![
        10 => (1..700_usize).prop_map(Action::Write),
        2 => Just(Action::Move),
        1 => any::<Index>().prop_map(Action::Cut),
        1 => (any::<bool>(), 0..6_usize).prop_map(|(in_place, records)| Action::Replace { in_place, records }),
        1 => Just(Action::NewSession),
        1 => any::<(bool, bool)>().prop_map(|(cleanly, forget_indexes)| Action::Restart { cleanly, forget_indexes }),
        4 => Just(Action::Poll),
        1 => Just(Action::Settle),
    ]
}

/// A file, and the two clients that follow it.
struct Session {
    transcript: Transcript,
    written: Vec<u8>,
    /// The rest of a record that is half written.
    due: Vec<u8>,
    made: usize,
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
        let (written, due, made, ever_rewritten, polled, epoch, streamed) = Default::default();
        Self {
            transcript,
            written,
            due,
            made,
            ever_rewritten,
            polled,
            epoch,
            stream,
            streamed,
        }
    }

    fn record(&mut self) -> Vec<u8> {
        self.made += 1;
        (self
            .transcript
            .prompt_record(&format!("{} é{}", self.transcript.id, self.made))
            + "\n")
            .into_bytes()
    }

    fn write(&mut self, bytes: usize) {
        while self.due.len() < bytes {
            let record = self.record();
            self.due.extend(record);
        }
        let piece: Vec<u8> = self.due.drain(..bytes).collect();
        self.transcript.append(&piece);
        self.written.extend(piece);
    }

    /// The prompts of the whole records in the file, read naively.
    fn model(&self) -> Vec<Value> {
        let records = self
            .written
            .split(|&byte| byte == b'\n')
            .filter_map(|line| serde_json::from_slice::<Value>(line).ok());
        records
            .map(|record| record["message"]["content"].clone())
            .collect()
    }

    /// A page holds all that was written before it was asked for, so this needs no patience.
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
                return assert_eq!(self.polled, self.model());
            }
        }
    }

    fn take_event(&mut self) -> Option<()> {
        match self.stream.event()? {
            (name, _) if name == "reset" && self.ever_rewritten => self.streamed.clear(),
            (name, entry) => {
                assert_eq!(
                    (name.as_str(), &entry["n"]),
                    ("line", &json!(self.streamed.len()))
                );
                self.streamed.push(entry["content"].clone());
            }
        }
        Some(())
    }
}

/// What a client of the feed has, having kept only the integer.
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
        assert!(
            page["reset"] == false && (gaps_allowed || page.get("gap").is_none()),
            "{page}"
        );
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
            assert!(name == "line" && cursor > self.cursor);
            self.cursor = cursor;
            self.entries.push((cursor - 1, entry));
        }
        Some(())
    }

    /// Whether it has the session's newest entry. If so, all before it must have come in order.
    fn has_all_of(&self, session: &Session) -> bool {
        let (model, own) = (
            session.model(),
            self.entries
                .iter()
                .filter(|(_, entry)| entry["session"] == session.transcript.id),
        );
        let got: Vec<_> = own.map(|(_, entry)| entry["content"].clone()).collect();
        let caught_up = got.last() == model.last();
        assert!(
            !caught_up
                || if session.ever_rewritten {
                    got.ends_with(&model)
                } else {
                    got == model
                },
            "{got:?} for {model:?}"
        );
        caught_up
    }
}

fn play(actions: Vec<(Index, Action)>, flags: &[&str]) {
    let machine = Machine::new();
    let token = machine.add_local_workspace();
    let mut service = machine.serve(flags);
    let mut feed_stream = service
        .with_token(&token)
        .stream(&format!("{FEED}/stream?since=0"));
    let (mut feed_polled, mut feed_streamed) = (FeedClient::default(), FeedClient::default());
    let mut sessions = vec![Session::start(&machine, &service.owner())];
    let last = actions.last().map(|(which, _)| (*which, Action::Settle));
    for (step, (which, action)) in actions.into_iter().chain(last).enumerate() {
        let rewritten = sessions.iter().any(|session| session.ever_rewritten);
        let session = which.get_mut(&mut sessions);
        match action {
            Action::Write(bytes) => session.write(bytes),
            Action::Move => session
                .transcript
                .move_to(&machine.root.join(format!("-moved-{}", step % 3))),
            Action::Cut(keep) => {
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
                (session.due, session.ever_rewritten) = (Vec::new(), true);
            }
            Action::Replace { in_place, records } => {
                session.written = (0..records).flat_map(|_| session.record()).collect();
                let (path, draft) = (
                    &session.transcript.path,
                    session
                        .transcript
                        .path
                        .with_extension(if in_place { "jsonl" } else { "tmp" }),
                );
                fs::write(&draft, &session.written)
                    .and_then(|()| fs::rename(draft, path))
                    .unwrap();
                (session.due, session.ever_rewritten) = (Vec::new(), true);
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
            Action::Settle => {
                for session in &mut sessions {
                    // An entry that no client has seen yet shows when each has caught up.
                    let bytes = session.due.len() + 400;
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

proptest! {
    #![proptest_config(Config { cases: std::env::var("PROPTEST_CASES").map_or(16, |cases| cases.parse().unwrap()), rng_seed: RngSeed::Fixed(7), max_shrink_iters: 0, failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_client_gets_every_entry_once(actions in prop::collection::vec((any::<Index>(), action()), 20..70), poll in prop::bool::weighted(0.2)) {
        play(actions, if poll { &["--poll"] } else { &[] });
    }
}
