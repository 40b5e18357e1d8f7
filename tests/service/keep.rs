//! `serve --keep`, which goes on serving a transcript after its file is deleted.

use std::fs;

use crate::support::*;

/// Waits until the node's database holds this many entries.
fn wait_until_kept(machine: &Machine, entries: i64) {
    wait_until(|| machine.count("SELECT coalesce(sum(entries), 0) FROM archive_chunks") == entries);
}

#[test]
fn a_kept_transcript_is_listed_once_and_marked_when_its_file_is_gone() {
    let machine = Machine::new();
    let mut transcript = machine.transcript(&["needle one"]);
    let service = machine.serve(&["--keep"]);
    transcript.write_prompts(&["needle two"]);
    wait_until_kept(&machine, 2);
    let file_gone_flags_and_hit_count = |service: &Service| {
        (
            each(&service.owner().list(""), "/fileGone"),
            search_hits(&service.owner(), "/api/v1/search?q=needle").len(),
        )
    };
    wait_until(|| file_gone_flags_and_hit_count(&service) == (vec![Value::Null], 2));
    let bytes = fs::read(&transcript.path).unwrap();
    let mut changes = service.owner().stream("/api/v1/changes");
    fs::remove_file(&transcript.path).unwrap();
    assert_eq!(
        changes.wait_for_summary(&transcript.id, |summary| summary["fileGone"] == true)["state"],
        "ended"
    );
    drop(service);

    let service = machine.serve(&["--keep"]);
    let owner = service.owner();
    assert_eq!(
        file_gone_flags_and_hit_count(&service),
        (vec![json!(true)], 2)
    );
    assert_eq!(
        contents(&owner.entries(&transcript.id)),
        ["needle one", "needle two"]
    );
    let error = owner
        .get(&format!("/api/v1/transcripts/{}/records", transcript.id))
        .refused(404);
    assert!(error.contains("file is gone"), "{error}");
    assert!(machine.run_ok("ls").contains("needle one"));

    fs::write(&transcript.path, bytes).unwrap();
    transcript.write_prompts(&["needle three"]);
    wait_until_kept(&machine, 3);
    wait_until(|| file_gone_flags_and_hit_count(&service) == (vec![Value::Null], 3));
}

#[test]
fn a_kept_transcript_is_shown_only_to_those_who_could_read_its_file() {
    let machine = Machine::new();
    let inside = machine.transcript(&["needle"]);
    let outside = machine.transcript_in("/srv", &["needle"]);
    let token = machine.add_local_workspace();
    let service = machine.serve(&["--keep"]);
    service
        .register_with(&outside.id, json!({"cwd": "/srv"}))
        .ok();
    wait_until_kept(&machine, 2);
    fs::remove_dir_all(&machine.root).unwrap();
    wait_until(|| each(&service.owner().list(""), "/fileGone") == [true, true]);

    let shop = service.with_token(&token);
    assert_eq!(
        each(
            &shop.get("/workspaces/shop/transcripts").ok()["transcripts"],
            "/id"
        ),
        [&*inside.id]
    );
    assert_eq!(
        each(
            &search_hits(&shop, "/workspaces/shop/search?q=needle").into(),
            "/session"
        ),
        [&*inside.id]
    );
    shop.get(&format!("{FEED}?session={}", outside.id))
        .refused(404);
    assert_eq!(
        each(
            &service.get("/api/v1/transcripts").ok()["transcripts"],
            "/id"
        ),
        [&*outside.id]
    );
    service
        .get(&format!("/api/v1/transcripts/{}/lines", inside.id))
        .refused(404);

    let path = format!("/api/v1/transcripts/{}", inside.id);
    service.owner().delete(&path).ok();
    service.owner().get(&path).refused(404);
}

#[test]
fn a_poller_misses_nothing_while_the_root_is_away() {
    let machine = Machine::new();
    let mut transcript = machine.transcript(&["one"]);
    let token = machine.add_local_workspace();
    let service = machine.serve(&["--keep"]);
    let poller = service.with_token(&token);
    assert_eq!(poller.get(FEED).ok()["cursor"], 1);
    transcript.write_prompts(&["two", "three"]);
    wait_until(|| poller.get(FEED).ok()["total"] == 3);
    wait_until_kept(&machine, 3);

    let away = machine.home.join("away");
    fs::rename(&machine.root, &away).unwrap();
    wait_until(|| each(&service.owner().list(""), "/fileGone") == [true]);
    let page = poller.get(&format!("{FEED}?since=1")).ok();
    assert_fields(&page, json!({"cursor": 3, "gap": null}));
    assert_eq!(contents(&page), ["two", "three"]);

    fs::rename(&away, &machine.root).unwrap();
    transcript.write_prompts(&["four"]);
    assert_eq!(
        contents(&poller.get(&format!("{FEED}?since=3&wait=25")).ok()),
        ["four"]
    );
}

#[test]
fn a_workspaces_latest_kept_session_is_found_behind_many_newer_ones_elsewhere() {
    let machine = Machine::new();
    let [_, kept] = [(20, "older"), (10, "kept")].map(|(minutes_ago, text)| {
        let mut transcript = machine.transcript(NO_PROMPTS);
        transcript.minutes_ago = minutes_ago;
        transcript.write_prompts(&[text]);
        transcript
    });
    for _ in 0..520 {
        machine.transcript_in("/srv", &["elsewhere"]);
    }
    let token = machine.add_local_workspace();
    let service = machine.serve(&["--keep", "--no-search"]);
    wait_until_kept(&machine, 522);
    fs::remove_file(&kept.path).unwrap();
    wait_until(|| service.owner().summary(&kept.id)["fileGone"] == true);
    let latest = service
        .with_token(&token)
        .get(&format!("{FEED}?session=latest"));
    assert_eq!(contents(&latest.ok()), ["kept"]);
}

#[test]
fn a_restart_writes_only_the_copies_that_have_changed() {
    let machine = Machine::new();
    let mut transcripts = ["one", "two", "three"].map(|prompt| machine.transcript(&[prompt]));
    let service = machine.serve(&["--keep"]);
    wait_until_kept(&machine, 3);
    assert!(service.terminate().success());
    machine.sql("UPDATE archive_transcripts SET heard = 0");

    transcripts[0].write_prompts(&["four"]);
    let service = machine.serve(&["--keep"]);
    wait_until_kept(&machine, 4);
    assert!(service.terminate().success());
    assert_eq!(
        machine.count("SELECT count(*) FROM archive_transcripts WHERE heard > 0"),
        1
    );
}

#[test]
fn a_session_from_a_long_backlog_is_continued_where_its_copy_ends() {
    // This is more than two batches, so the node forgets what it has stored of the first.
    const SESSIONS: i64 = 1100;
    let machine = Machine::new();
    // A backlog is stored oldest first, which puts this session in the first batch.
    let mut oldest = machine.transcript(NO_PROMPTS);
    oldest.minutes_ago = 10;
    oldest.write_prompts(&["old"]);
    let mut transcripts = vec![oldest];
    transcripts.extend((1..SESSIONS).map(|_| machine.transcript(&["old"])));
    let service = machine.serve(&["--keep", "--no-search"]);
    wait_until_kept(&machine, SESSIONS);
    let epoch = service.owner().page(&transcripts[0].id, "")["epoch"].take();

    transcripts[0].write_prompts(&["new"]);
    wait_until_kept(&machine, SESSIONS + 1);
    drop(service);
    transcripts
        .iter()
        .for_each(|transcript| fs::remove_file(&transcript.path).unwrap());
    let service = machine.serve(&["--keep", "--no-search"]);
    let owner = service.owner();
    assert_eq!(
        owner.get_when_indexed("/api/v1/overview")["total"],
        SESSIONS
    );
    assert_eq!(owner.page(&transcripts[0].id, "")["epoch"], epoch);
    assert_eq!(contents(&owner.entries(&transcripts[0].id)), ["old", "new"]);
}
