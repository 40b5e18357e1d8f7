//! Answers that are being sent share one budget of memory, however many and large they are.

use std::thread;

use crate::support::*;

#[test]
fn eight_readers_of_a_huge_record_take_turns() {
    // Without turns, each reader would hold several copies of the record.
    let Some(machine) = Machine::with_memory(800) else {
        return;
    };
    let transcript = machine.transcript(&["first", &"x".repeat(75 << 20), "the end"]);
    let service = machine.serve(&["--no-search"]);
    let owner = service.owner();
    owner.list("");
    let is_served = |route: &str| {
        let path = format!("/api/v1/transcripts/{}/{route}", transcript.id);
        let reply = Reply::to(
            owner
                .request(reqwest::Method::GET, &path)
                .timeout(TIMEOUT * 4),
        );
        match reply.status {
            200 => assert!(reply.body.len() > 75 << 20),
            _ => assert!(reply.refused(503).contains("memory")),
        }
        reply.status == 200
    };
    let served = thread::scope(|scope| {
        let routes = ["records?tail=0", "lines/1"].repeat(4).into_iter();
        let readers: Vec<_> = routes
            .map(|route| scope.spawn(move || is_served(route)))
            .collect();
        readers
            .into_iter()
            .map(|reader| reader.join().unwrap())
            .collect::<Vec<_>>()
    });
    // A raw tail has begun before it reaches the record, so it waits and never fails.
    assert!(served.iter().step_by(2).all(|is_served| *is_served));
    assert_eq!(
        contents(&owner.page(&transcript.id, "limit=1")),
        ["the end"]
    );
}

#[test]
fn clients_that_stop_reading_use_little_memory_and_do_not_delay_the_exit() {
    let Some(machine) = Machine::with_memory(256) else {
        return;
    };
    let transcript = machine.transcript(&vec!["x".repeat(50_000); 600]);
    let service = machine.serve(&["--no-search"]);
    let owner = service.owner();
    let base = format!("/api/v1/transcripts/{}", transcript.id);
    let routes = ["stream?since=0", "records?tail=0", "export?format=jsonl"].repeat(4);
    let _open: Vec<_> = routes
        .iter()
        .map(|route| Download::begin(&owner, &format!("{base}/{route}")))
        .collect();
    assert_eq!(
        owner.get(&format!("{base}/records?tail=0")).ok()["totalLines"],
        600
    );
    assert!(service.terminate().success());
}

#[test]
fn hundreds_of_stalled_clients_use_only_their_own_share() {
    // This limit also counts the stack of each thread, which is mostly unused.
    let Some(machine) = Machine::with_memory(600) else {
        return;
    };
    let transcript = machine.transcript(&vec!["x".repeat(50_000); 200]);
    let service = machine.serve(&["--no-search"]);
    let owner = service.owner();
    owner.list("");
    let (stalled_id, stalled) = owner.issue(json!({"role": "read"}));
    let base = format!("/api/v1/transcripts/{}", transcript.id);
    let routes = ["records?tail=0", "export?format=jsonl", "stream?since=0"].repeat(120);
    let open: Vec<_> = routes
        .iter()
        .map(|route| Download::request(&stalled, &format!("{base}/{route}")))
        .collect();
    let answered = || {
        each(
            &owner.audit_events(&format!("actor={stalled_id}")),
            "/status",
        )
    };
    wait_until(|| answered().len() >= 20);
    assert_eq!(
        owner.get(&format!("{base}/records?tail=0")).ok()["totalLines"],
        200
    );
    assert!(answered().iter().filter(|status| **status == 200).count() < 150);

    drop(open);
    assert_eq!(
        stalled.get(&format!("{base}/records?tail=0")).ok()["totalLines"],
        200
    );
}

#[test]
fn a_raw_tail_keeps_its_order_around_records_that_wait_for_memory() {
    let machine = Machine::new();
    let prompts = [3 << 20, 1, 2, 5 << 20, 4 << 20, 3].map(|length| "x".repeat(length));
    let transcript = machine.transcript(&prompts);
    let service = machine.serve(&["--no-search"]);
    let path = format!("/api/v1/transcripts/{}/records?tail=0", transcript.id);
    assert!(
        each(
            &service.owner().get(&path).ok()["entries"],
            "/message/content"
        ) == prompts
    );
}

#[test]
fn a_search_gives_up_its_turn_when_there_is_no_memory_for_a_hit() {
    let machine = Machine::new();
    let mut large = machine.transcript(NO_PROMPTS);
    let png = format!("iVBORw0KGgoA{}", "A".repeat(65 << 20));
    let source = json!({"type": "base64", "media_type": "image/png", "data": "DATA"});
    let content = json!([{"type": "text", "text": "needle"}, {"type": "image", "source": source}]);
    let record = large.record("user", json!({"content": content}));
    large.append(format!("{record}\n").replace("DATA", &png));
    machine.transcript(&["unrelated"]);
    let service = machine.serve(&[]);
    let owner = service.owner();
    search_hits(&owner, "/api/v1/search?q=unrelated");
    let _stalled = Download::begin(
        &owner,
        &format!("/api/v1/transcripts/{}/lines/0/images/0", large.id),
    );
    thread::scope(|scope| {
        // The third search gets a turn only because the first two give theirs up.
        for _ in 0..3 {
            scope.spawn(|| {
                assert!(
                    owner
                        .get("/api/v1/search?q=needle")
                        .refused(503)
                        .contains("memory")
                )
            });
        }
    });
}
