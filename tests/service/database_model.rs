//! Follows a database through random writes, checkpoints, vacuums and restarts, and compares what
//! a client receives with a model of what the harness has settled.

use proptest::{
    prelude::RngExt,
    test_runner::{RngAlgorithm, TestRng},
};

use crate::support::*;

const SESSIONS: usize = 3;
const STEPS: usize = 250;

/// One session of OpenCode 2, and one client that follows it.
#[derive(Default)]
struct Session {
    id: String,
    rows: usize,
    /// The reply that is being changed in place.
    reply: Option<Value>,
    /// The content of each entry that is due. Each is different.
    settled: Vec<String>,
    received: Vec<Value>,
    position: String,
}

impl Session {
    /// Makes one change that OpenCode could make next.
    fn advance(&mut self, store: &Store, name: &str, random: &mut TestRng) {
        let Some(reply) = &mut self.reply else {
            self.rows += 1;
            match random.random_range(0..4) {
                0 => {
                    self.settled.push(name.into());
                    store.put_prompt(&self.id, self.rows, name);
                }
                1 => store.put_message(
                    &self.id,
                    self.rows,
                    "idle",
                    &json!({"outcome": "succeeded"}),
                ),
                _ => {
                    let reply = self
                        .reply
                        .insert(json!({"time": {"created": 1}, "content": []}));
                    store.put_message(&self.id, self.rows, "assistant", reply);
                }
            }
            return;
        };
        let blocks = reply["content"].as_array_mut().unwrap();
        let is_open = |index: &usize| {
            blocks[*index]["state"]["status"] != "completed" && blocks[*index]["type"] == "tool"
        };
        let open_calls: Vec<_> = (0..blocks.len()).filter(is_open).collect();
        let draft = blocks
            .last()
            .filter(|last| last["type"] == "text")
            .map(|last| last["text"].as_str().unwrap().to_owned());
        match (random.random_range(0..5), draft) {
            (0, Some(draft)) => {
                *blocks.last_mut().unwrap() = json!({"type": "text", "text": draft + " more"})
            }
            (0, None) => blocks.push(json!({"type": "text", "text": name})),
            (1, draft) => {
                self.settled.extend(draft);
                blocks.push(json!({"type": "tool", "id": name, "name": "shell", "state": {"status": "streaming", "input": "{"}}));
            }
            (_, draft) if open_calls.is_empty() => {
                self.settled.extend(draft);
                reply["time"]["completed"] = json!(2);
                return store.put_message(
                    &self.id,
                    self.rows,
                    "assistant",
                    &self.reply.take().unwrap(),
                );
            }
            // The calls start and end in any order, and the store does not show in which.
            _ => {
                let call = &mut blocks[open_calls[random.random_range(0..open_calls.len())]];
                let (id, state) = (call["id"].as_str().unwrap().to_owned(), &mut call["state"]);
                if state["status"] == "streaming" {
                    *state = json!({"status": "running", "input": {"command": id}});
                    self.settled.push(format!("shell: {id}"));
                } else if random.random_ratio(1, 3) {
                    state["metadata"] = json!({"output": name});
                } else {
                    (state["status"], state["content"]) =
                        (json!("completed"), json!([{"type": "text", "text": name}]));
                    self.settled.push(name.into());
                }
            }
        }
        store.put_message(&self.id, self.rows, "assistant", reply);
    }

    /// Reads what is new, which must be exactly what has been settled since the last read.
    fn check(&mut self, service: &Service) {
        let page = service.owner().page(
            &self.id,
            if self.position.is_empty() {
                "since=0"
            } else {
                &self.position
            },
        );
        assert_eq!(page["reset"], false);
        self.position = format!(
            "since={}&epoch={}",
            page["cursor"],
            page["epoch"].as_str().unwrap()
        );
        self.received.extend(contents(&page));
        let mut received: Vec<_> = self
            .received
            .iter()
            .map(|text| text.as_str().unwrap())
            .collect();
        received.sort_unstable();
        self.settled.sort();
        assert_eq!(received, self.settled);
    }
}

#[test]
fn each_entry_arrives_once_and_keeps_its_position() {
    for seed in 0..3 {
        let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
        let machine = Machine::new();
        let mut store = Store::load(&machine, "opencode", "2.2.5");
        let mut service = machine.serve(&["--no-search"]);
        let mut sessions: Vec<_> = (0..SESSIONS)
            .map(|n| Session {
                id: format!("ses_{n}_"),
                ..Session::default()
            })
            .collect();
        sessions
            .iter()
            .for_each(|session| store.add_session(&session.id));
        for step in 0..STEPS {
            let session = &mut sessions[random.random_range(0..SESSIONS)];
            session.advance(&store, &format!("step {step}"), &mut random);
            match random.random_range(0..60) {
                0 => store.run("VACUUM"),
                1 | 2 => store.run("PRAGMA wal_checkpoint(TRUNCATE)"),
                3 => store.run("PRAGMA wal_checkpoint(PASSIVE)"),
                4 | 5 => {
                    let Store { path, connection } = store;
                    drop(connection);
                    session.check(&service);
                    store = Store::open(path);
                }
                6 => {
                    service.terminate();
                    service = machine.serve(&["--no-search"]);
                }
                7 => {
                    drop(service);
                    service = machine.serve(&["--no-search"]);
                }
                8..35 => session.check(&service),
                _ => {}
            }
        }
        sessions
            .iter_mut()
            .for_each(|session| session.check(&service));
        drop(service);
        let service = machine.serve(&["--no-search"]);
        for session in &mut sessions {
            session.check(&service);
            assert_eq!(
                contents(&service.owner().entries(&session.id)),
                session.received,
                "seed {seed}"
            );
        }
    }
}
