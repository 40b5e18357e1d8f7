//! `serve --keep`: a transcript outlives its file.

use std::fs;

use crate::support::*;

fn await_kept(machine: &Machine, entries: i64) {
    eventually(|| {
        (machine.count("SELECT coalesce(sum(entries), 0) FROM archive_chunks") == entries)
            .then_some(())
    });
}

#[test]
fn it_shows_once_and_says_when_its_file_is_gone() {
    let machine = Machine::new();
    let (mut transcript, service) = (
        machine.transcript(&["needle one"]),
        machine.serve(&["--keep"]),
    );
    transcript.write_prompts(&["needle two"]);
    await_kept(&machine, 2);
    let shown = |service: &Service| {
        (
            each(&service.owner().list(""), "/fileGone"),
            search_hits(&service.owner(), "/api/v1/search?q=needle").len(),
        )
    };
    eventually(|| (shown(&service) == (vec![Value::Null], 2)).then_some(()));
    let (bytes, mut changes) = (
        fs::read(&transcript.path).unwrap(),
        service.owner().stream("/api/v1/changes"),
    );
    fs::remove_file(&transcript.path).unwrap();
    assert_eq!(
        changes.wait_for_summary(&transcript.id, |summary| summary["fileGone"] == true)["state"],
        "ended"
    );
    drop(service);

    let service = machine.serve(&["--keep"]);
    let owner = service.owner();
    assert_eq!(shown(&service), (vec![json!(true)], 2));
    assert_eq!(
        contents(&owner.entries(&transcript.id)),
        ["needle one", "needle two"]
    );
    assert!(
        owner
            .get(&format!("/api/v1/transcripts/{}/records", transcript.id))
            .refused(404)
            .contains("file is gone")
    );
    assert!(machine.run_ok("ls").contains("needle one"));

    fs::write(&transcript.path, bytes).unwrap();
    transcript.write_prompts(&["needle three"]);
    await_kept(&machine, 3);
    eventually(|| (shown(&service) == (vec![Value::Null], 3)).then_some(()));
}

#[test]
fn it_is_shown_to_those_who_could_read_its_file() {
    let machine = Machine::new();
    let (inside, outside) = (
        machine.transcript(&["needle"]),
        machine.transcript_in("/srv", &["needle"]),
    );
    let (token, service) = (machine.add_local_workspace(), machine.serve(&["--keep"]));
    service
        .register_with(&outside.id, json!({"cwd": "/srv"}))
        .ok();
    await_kept(&machine, 2);
    fs::remove_dir_all(&machine.root).unwrap();
    eventually(|| (each(&service.owner().list(""), "/fileGone") == [true, true]).then_some(()));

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
