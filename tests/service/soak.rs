//! A long run of writers, clients, two nodes and a gateway, while processes are killed and disks
//! fill up. Set `LOGGIA_SOAK_SECONDS` to make it longer.

use std::{
    collections::HashSet,
    sync::atomic::{AtomicUsize, Ordering::SeqCst},
    thread::{self, sleep},
    time::{Duration, Instant},
};

use proptest::{
    prelude::Rng,
    test_runner::{RngAlgorithm, TestRng},
};

use crate::support::*;

const WORKSPACES: [&str; 2] = ["remote", "pushed"];
const PAUSE: Duration = Duration::from_millis(20);

/// A client of one workspace, which retries after any failure.
struct Client<'a> {
    http: reqwest::blocking::Client,
    base: String,
    token: &'a str,
    /// How many entries there are in all, once the writers are about to stop.
    total: &'a AtomicUsize,
    deadline: Instant,
}

impl Client<'_> {
    fn request(&self, path: &str) -> reqwest::blocking::RequestBuilder {
        assert!(
            Instant::now() < self.deadline,
            "{}{path} never caught up",
            self.base
        );
        sleep(PAUSE);
        self.http
            .get(format!("{}{path}", self.base))
            .bearer_auth(self.token)
    }

    fn get(&self, path: &str) -> Option<Value> {
        self.request(path)
            .send()
            .ok()?
            .error_for_status()
            .ok()?
            .json()
            .ok()
    }

    fn poll(&self) -> Vec<Value> {
        let mut entries = Vec::new();
        while entries.len() < self.total.load(SeqCst) {
            if let Some(mut page) = self.get(&format!("/transcript?since={}&wait=1", entries.len()))
            {
                assert_eq!(page["reset"], false);
                assert_eq!(page.get("gap"), None);
                entries.append(page["lines"].as_array_mut().unwrap());
            }
        }
        entries
    }

    /// Streams the feed, and reconnects every 40 entries so that a leak for each stream would show.
    fn follow(&self) -> Vec<Value> {
        let mut entries = Vec::new();
        let mut last_id = String::new();
        while entries.len() < self.total.load(SeqCst) {
            let request = self
                .request("/transcript/stream?since=0")
                .header("Last-Event-ID", &last_id);
            let Some(mut events) = Events::try_open(request) else {
                continue;
            };
            let enough = entries.len() + 40;
            while entries.len() < enough.min(self.total.load(SeqCst))
                && let Some((name, entry)) = events.event()
            {
                assert_eq!(name, "line");
                entries.push(entry);
                last_id.clone_from(&events.last_id);
            }
        }
        entries
    }

    /// Searches, and reads each entry once. Gives the paths that were answered.
    fn browse(&self, session: &str) -> Vec<String> {
        let mut answered = Vec::new();
        while self.total.load(SeqCst) == usize::MAX {
            let path = format!("/transcripts/{session}/lines/{}", answered.len());
            if self.get(&path).is_some() {
                answered.push(path);
            }
            self.get(&format!("/search?q=prompt+{}", answered.len()));
        }
        answered
    }
}

/// Appends prompt number `n` to each transcript, in two pieces.
fn write(transcripts: &mut [Transcript], n: usize) {
    let lines: Vec<_> = transcripts
        .iter_mut()
        .map(|each| each.prompt_record(&format!("prompt {n}")) + "\n")
        .collect();
    for is_first_piece in [true, false] {
        for (transcript, line) in transcripts.iter().zip(&lines) {
            let (start, end) = line.split_at(n % line.len());
            transcript.append(if is_first_piece { start } else { end });
        }
        sleep(PAUSE);
    }
}

#[test]
fn nothing_is_lost_repeated_unaudited_or_leaked() {
    let seconds = std::env::var("LOGGIA_SOAK_SECONDS").map_or(24, |given| given.parse().unwrap());
    let half = Duration::from_secs(seconds) / 2;
    let [Some(gateway_machine), Some(remote), Some(pushing)] =
        [(); 3].map(|()| Machine::with_small_disk(64 + seconds / 2))
    else {
        return;
    };
    let machines = [gateway_machine, remote, pushing];
    let listen = format!("127.0.0.1:{}", free_port());
    let gateway_machine = &machines[0];
    let url = format!("http://{listen}");
    let tokens = [
        gateway_machine.run_ok("workspace add remote"),
        gateway_machine.run_ok("workspace add pushed --push"),
    ];
    let admin = gateway_machine.run_ok("token create --role admin");
    // Service 0 is the gateway, 1 is the remote node, and 2 is the pushing node.
    let start = |n: usize| {
        let Some(node) = n.checked_sub(1) else {
            return gateway_machine.gateway(&["--listen", &listen]);
        };
        let flags = [
            "serve",
            "--join",
            &url,
            "--workspace",
            WORKSPACES[node],
            "--all",
            ["--keep", "--push"][node],
        ];
        Service::start(
            machines[n]
                .command(&flags)
                .env("LOGGIA_TOKEN", &tokens[node]),
        )
    };
    let mut transcripts = [1, 1, 2, 2].map(|n| machines[n].transcript(NO_PROMPTS));
    let ids = transcripts
        .each_ref()
        .map(|transcript| transcript.id.clone());
    let mut services = [0, 1, 2].map(|n| Some(start(n)));

    let total = AtomicUsize::new(usize::MAX);
    let began = Instant::now();
    let clients = WORKSPACES.map(|workspace| Client {
        http: services[0].as_ref().unwrap().http.clone(),
        base: format!("{url}/workspaces/{workspace}"),
        token: &admin,
        total: &total,
        deadline: began + half * 2 + TIMEOUT * 4,
    });
    eventually(|| clients[0].get("/transcript"));
    let is_over = std::sync::Mutex::new(());
    let mut samples = Vec::new();
    let outcomes = thread::scope(|scope| {
        // The writer stops when this lock is released, which a panic here also does.
        let running = is_over.lock();
        scope.spawn(|| {
            let mut written = 0;
            while matches!(is_over.try_lock(), Err(std::sync::TryLockError::WouldBlock)) {
                write(&mut transcripts, written);
                written += 1;
            }
            total.store((written + 1) * 2, SeqCst);
            write(&mut transcripts, written);
        });
        let readers = [0, 1].map(|n| {
            let client = &clients[n];
            let session = &ids[n * 2];
            (
                scope.spawn(|| client.poll()),
                scope.spawn(|| client.follow()),
                scope.spawn(|| client.browse(session)),
            )
        });

        let mut random = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
        let mut round = 0;
        while round < 9 || began.elapsed() < half {
            let n = round % 3;
            let pause = Duration::from_millis(300 + random.next_u64() % 900);
            match round / 3 % 3 {
                0 => drop(services[n].take()),
                1 => machines[n].with_full_disk(|| sleep(pause)),
                _ => assert!(services[n].take().unwrap().terminate().success()),
            }
            services[n].get_or_insert_with(|| start(n));
            sleep(pause);
            round += 1;
        }
        for _ in 0..6 {
            sleep(half / 6);
            samples.push(
                services
                    .each_ref()
                    .map(|service| service.as_ref().unwrap().resource_usage()),
            );
        }
        drop(running);
        readers.map(|(polled, followed, browsed)| {
            (
                polled.join().unwrap(),
                followed.join().unwrap(),
                browsed.join().unwrap(),
            )
        })
    });

    let gateway = services[0].as_ref().unwrap().with_token(&admin);
    let written = total.load(SeqCst) / 2;
    for ((polled, followed, browsed), (workspace, ids)) in
        outcomes.iter().zip(WORKSPACES.iter().zip(ids.chunks(2)))
    {
        assert!(polled == followed, "{workspace}");
        for id in ids {
            let own: Value = polled
                .iter()
                .filter(|entry| entry["session"] == *id)
                .cloned()
                .collect();
            assert!(
                contents(&own) == numbered(0..written),
                "{id} in {workspace}"
            );
        }
        for n in (0..written).step_by(written / 10) {
            let path = format!("/workspaces/{workspace}/search?q=prompt+{n}");
            wait_until(|| search_hits(&gateway, &path).len() == 2);
        }
        let audited = answered_paths(&gateway, workspace);
        assert!(browsed.len() > 10);
        assert!(
            browsed
                .iter()
                .all(|path| audited.contains(&format!("/workspaces/{workspace}{path}")))
        );
    }
    for machine in &machines {
        machine.run_ok("audit verify");
    }
    println!(
        "{written} entries in each of 4 files; megabytes and open files of the gateway and the nodes: {samples:?}"
    );
    for (&(midway_megabytes, midway_files), (megabytes, files)) in samples[2].iter().zip(samples[5])
    {
        assert!(megabytes <= midway_megabytes + 24, "{samples:?}");
        assert!(files <= midway_files + 20, "{samples:?}");
    }
}

/// The paths of the workspace's requests that the audit log shows as answered with 200.
fn answered_paths(admin: &Bearer, workspace: &str) -> HashSet<String> {
    let mut paths = HashSet::new();
    let mut after = Some(String::new());
    while let Some(cursor) = after {
        let log = admin
            .get(&format!(
                "/admin/orgs/default/audit-logs?workspace={workspace}&limit=1000&after={cursor}"
            ))
            .ok();
        let answered = log["events"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|event| event["status"] == 200);
        paths.extend(answered.map(|event| event["path"].as_str().unwrap().to_owned()));
        after = log["next"].as_str().map(Into::into);
    }
    paths
}
