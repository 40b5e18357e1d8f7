//! A long run of writers, clients, two nodes and a gateway, while processes are killed and disks
//! fill up. Meanwhile an agent keeps asking for permission through its hook. Set
//! `LOGGIA_SOAK_SECONDS` to make it longer.

mod client;
mod prompts;

use std::{
    collections::HashSet,
    sync::atomic::{AtomicUsize, Ordering::SeqCst},
    thread::{self, sleep},
    time::{Duration, Instant},
};

use client::{Client, PAUSE};
use proptest::{
    prelude::Rng,
    test_runner::{RngAlgorithm, TestRng},
};

use crate::support::*;

const WORKSPACES: [&str; 2] = ["remote", "pushed"];
const STORED_SESSION: &str = "ses_soak";
/// Each node has two logs, and one session in a database.
const SESSIONS_PER_NODE: usize = 3;

/// Appends prompt number `n` to each transcript, in two pieces, and commits it to each database.
fn write(transcripts: &mut [Transcript], stores: &[Store], n: usize) {
    for store in stores {
        store.put_prompt(STORED_SESSION, n, &format!("prompt {n}"));
    }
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
    let receiver = Receiver::start(&[]);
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
            "--cwd",
            CWD,
            "--runtimes",
            "claude-code,opencode",
            ["--keep", "--push"][node],
            "--allow-answers",
            "--alert-webhook",
            &receiver.url,
            "--alert-after",
            "0s",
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
    let stores = [1, 2].map(|n| {
        let store = Store::load(&machines[n], "opencode", "2.2.5");
        store.run("DELETE FROM session_v2");
        store.add_session(STORED_SESSION);
        store
    });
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
    let is_running = || matches!(is_over.try_lock(), Err(std::sync::TryLockError::WouldBlock));
    let mut samples = Vec::new();
    let (answered, outcomes) = thread::scope(|scope| {
        // The writer stops when this lock is released, which a panic here also does.
        let running = is_over.lock();
        scope.spawn(|| {
            let (stores, mut written) = (stores, 0);
            while is_running() {
                write(&mut transcripts, &stores, written);
                written += 1;
            }
            total.store((written + 1) * SESSIONS_PER_NODE, SeqCst);
            write(&mut transcripts, &stores, written);
        });
        let asker = scope.spawn(|| prompts::keep_asking(&machines[1], &receiver, is_running));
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
        let outcomes = readers.map(|(polled, followed, browsed)| {
            (
                polled.join().unwrap(),
                followed.join().unwrap(),
                browsed.join().unwrap(),
            )
        });
        (asker.join().unwrap(), outcomes)
    });

    let gateway = services[0].as_ref().unwrap().with_token(&admin);
    let written = total.load(SeqCst) / SESSIONS_PER_NODE;
    for ((polled, followed, browsed), (workspace, ids)) in
        outcomes.iter().zip(WORKSPACES.iter().zip(ids.chunks(2)))
    {
        assert!(polled == followed, "{workspace}");
        for id in ids.iter().map(String::as_str).chain([STORED_SESSION]) {
            let own: Value = polled
                .iter()
                .filter(|entry| entry["session"] == id)
                .cloned()
                .collect();
            assert!(
                contents(&own) == numbered(0..written),
                "{id} in {workspace}"
            );
        }
        for n in (0..written).step_by(written / 10) {
            let path = format!("/workspaces/{workspace}/search?q=prompt+{n}");
            wait_until(|| search_hits(&gateway, &path).len() == SESSIONS_PER_NODE);
        }
        let audited = answered_paths(&gateway, workspace);
        assert!(browsed.len() > 10);
        assert!(
            browsed
                .iter()
                .all(|path| audited.contains(&format!("/workspaces/{workspace}{path}")))
        );
    }
    let node = services[1].as_ref().unwrap();
    prompts::check(
        &answered,
        &node.with_token(&machines[1].owner_token()),
        &receiver,
    );
    for machine in &machines {
        machine.run_ok("audit verify");
    }
    println!(
        "{written} entries in each of 6 sessions, and {} answers; megabytes and open files of the gateway and the nodes: {samples:?}",
        answered.len()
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
