//! Deleting and moving many transcripts or entries at once, as a harness's own cleanup does.

use std::fs;

use crate::support::*;

fn listed(service: &Service) -> Value {
    service.owner().get("/api/v1/overview").ok()["total"].take()
}

/// This is enough deleted sessions for a feed to drop their spans.
const MANY: usize = 1001;

fn wait_for_feed_total(service: &Service, token: &str, total: usize) {
    let shop = service.with_token(token);
    wait_until(|| shop.get(&format!("{FEED}?limit=1")).ok()["total"] == total);
}

/// Adds `MANY` sessions with this prompt to a feed that has one entry, and then a last session.
fn fill_feed(machine: &Machine, service: &Service, token: &str, prompt: &str) -> Vec<Transcript> {
    wait_for_feed_total(service, token, 1);
    let many = (0..MANY).map(|_| machine.transcript(&[prompt])).collect();
    wait_for_feed_total(service, token, 1 + MANY);
    machine.transcript(&["last"]);
    wait_for_feed_total(service, token, 2 + MANY);
    many
}

#[test]
fn the_search_index_forgets_deleted_and_rewritten_entries_and_shrinks() {
    let machine = Machine::new();
    let prompts: Vec<_> = (0..13_000)
        .map(|n| format!("zebra {n} x{}", n * 7919))
        .collect();
    let (deleted, mut rewritten) = (machine.transcript(&prompts), machine.transcript(&prompts));
    let service = machine.serve(&[]);
    let found =
        |word: &str| search_hits(&service.owner(), &format!("/api/v1/search?q={word}")).len();
    let index_bytes = || machine.data.join("search.db").metadata().unwrap().len();
    assert_eq!(found("8999"), 2);
    let before = index_bytes();

    fs::remove_file(&deleted.path).unwrap();
    rewritten.replace(&["one zebra and a quokka"]);
    wait_until(|| found("quokka") == 1);
    assert_eq!(found("zebra"), 1);
    wait_until(|| machine.count_in("search.db", "SELECT count(*) FROM search_docs") == 1);
    wait_until(|| index_bytes() < before / 4);
}

#[test]
fn after_most_sessions_are_deleted_the_rest_and_one_that_returns_are_listed_and_found() {
    let machine = Machine::new();
    let long: Vec<_> = (0..9000).map(|n| format!("zebra {n}")).collect();
    let mut deleted: Vec<_> = (0..MANY)
        .map(|_| machine.transcript(&["one zebra", "another zebra"]))
        .collect();
    deleted.insert(MANY / 2, machine.transcript(&long));
    let survivor = machine.transcript(&["a zebra and a quokka"]);
    let service = machine.serve(&[]);
    let owner = service.owner();
    let found = |word: &str| search_hits(&owner, &format!("/api/v1/search?q={word}")).len();
    assert_eq!(found("quokka"), 1);

    let backup = fs::read(&deleted[0].path).unwrap();
    for transcript in &deleted {
        fs::remove_file(&transcript.path).unwrap();
    }
    wait_until(|| listed(&service) == 1);
    fs::write(&deleted[0].path, backup).unwrap();
    wait_until(|| {
        listed(&service) == 2
            && machine.count_in("search.db", "SELECT count(*) FROM search_sources") == 2
            && machine.count_in("search.db", "SELECT count(*) FROM search_docs") == 3
    });
    assert_eq!(found("zebra"), 3);
    let by_word = owner.get("/api/v1/transcripts?q=quokka").ok();
    assert_eq!(by_word["transcripts"].as_array().unwrap().len(), 1);
    assert_eq!(by_word["transcripts"][0]["id"], survivor.id);
}

#[test]
fn of_many_missing_files_those_that_moved_keep_their_epochs() {
    let machine = Machine::new();
    let mut transcripts: Vec<_> = (0..100).map(|_| machine.transcript(&["go"])).collect();
    let service = machine.serve(&[]);
    let owner = service.owner();
    let epochs = |transcripts: &[Transcript]| -> Vec<_> {
        let epoch = |transcript: &Transcript| owner.page(&transcript.id, "")["epoch"].take();
        transcripts.iter().map(epoch).collect()
    };
    let before = epochs(&transcripts[50..]);
    let mut changes = owner.stream("/api/v1/changes");

    let (deleted, moved) = transcripts.split_at_mut(50);
    for (deleted, moved) in deleted.iter().zip(&mut *moved) {
        fs::remove_file(&deleted.path).unwrap();
        moved.move_to(&machine.home.join(".claude/projects/elsewhere"));
    }
    for _ in 0..deleted.len() {
        let gone = changes.wait_for("gone", |_| true);
        assert!(deleted.iter().any(|deleted| gone["id"] == deleted.id));
    }
    assert_eq!(listed(&service), 50);
    assert_eq!(epochs(moved), before);
}

#[test]
fn a_feed_drops_the_spans_of_deleted_sessions_and_repeats_nothing_if_one_returns() {
    let machine = Machine::new();
    let token = machine.add_local_workspace();
    let first = machine.transcript(&["first"]);
    let service = machine.serve(&["--no-search"]);
    let mut deleted = fill_feed(&machine, &service, &token, "gone");

    let backup = fs::read(&deleted[0].path).unwrap();
    for transcript in &deleted {
        fs::remove_file(&transcript.path).unwrap();
    }
    wait_until(|| machine.count("SELECT count(*) FROM feed_spans") <= 3);
    drop(service);

    fs::write(&deleted[0].path, backup).unwrap();
    deleted[0].write_prompts(&["resumed"]);
    let service = machine.serve(&["--no-search"]);
    wait_for_feed_total(&service, &token, 3 + MANY);
    for query in ["since=0", "limit=10"] {
        let page = service
            .with_token(&token)
            .get(&format!("{FEED}?{query}"))
            .ok();
        assert_eq!(contents(&page), ["first", "last", "resumed"]);
        assert_fields(&page, json!({"gap": true, "start": 0, "cursor": 3 + MANY}));
        assert_eq!(page["lines"][0]["session"], first.id);
    }
}

#[test]
fn a_feed_keeps_the_spans_of_sessions_that_were_out_of_sight_since_the_start() {
    let machine = Machine::new();
    let token = machine.add_local_workspace();
    let deleted = machine.transcript(&["deleted"]);
    let service = machine.serve(&["--no-search"]);
    let first_page = |service: &Service| {
        let shop = service.with_token(&token);
        shop.get(&format!("{FEED}?since=0&limit=2")).ok()
    };
    let hidden = fill_feed(&machine, &service, &token, "back");
    drop(service);

    let elsewhere = |transcript: &Transcript| machine.home.join(&transcript.id);
    for transcript in &hidden {
        fs::rename(&transcript.path, elsewhere(transcript)).unwrap();
    }
    let service = machine.serve(&["--no-search"]);
    wait_until(|| listed(&service) == 2);
    first_page(&service);
    fs::remove_file(&deleted.path).unwrap();
    wait_until(|| machine.count("SELECT count(*) FROM feed_pruned") > 0);
    assert_eq!(machine.count("SELECT count(*) FROM feed_pruned"), 1);
    drop(service);

    for transcript in &hidden {
        fs::rename(elsewhere(transcript), &transcript.path).unwrap();
    }
    let service = machine.serve(&["--no-search"]);
    wait_until(|| listed(&service) == 1 + MANY);
    assert_eq!(contents(&first_page(&service))[0], "back");
}
