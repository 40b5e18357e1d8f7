//! Local workspaces: which transcripts they hold, how their feed begins, and their memories.

use std::fs;

use crate::support::*;

#[test]
fn a_feed_begins_with_the_newest_session_and_others_join_as_they_write() {
    let machine = Machine::new();
    let token = machine.add_local_workspace();
    let mut older = machine.transcript(NO_PROMPTS);
    older.minutes_ago = 5;
    older.write_prompts(&["older 1"]);
    let mut newest = machine.transcript(&["newest 1"]);
    let service = machine.serve(&[]);
    let shop = service.with_token(&token);
    let mut stream = shop.stream(&format!("{FEED}/stream?since=0"));
    assert_eq!(stream.next_contents(1), ["newest 1"]);

    machine.transcript_in(&format!("{CWD}-2"), &["a neighbour"]);
    newest
        .subagent("a", json!({}))
        .write_prompts(&["a subagent"]);
    older.append("{\"type\":\"mode\"}\n");
    service.owner().summary(&older.id);
    newest.write_prompts(&["newest 2"]);
    assert_eq!(stream.next_contents(1), ["newest 2"]);
    older.write_prompts(&["older 2"]);
    assert_eq!(stream.next_contents(2), ["older 1", "older 2"]);
    let current = shop.get(FEED).ok();
    assert_eq!(
        json!([contents(&current), current["start"], current["more"]]),
        json!([["older 1", "older 2"], 2, true])
    );
    assert_eq!(
        contents(&shop.get(&format!("{FEED}?limit=3")).ok()),
        ["newest 2", "older 1", "older 2"]
    );
    assert_eq!(
        each(
            &shop.get(&format!("{FEED}?session=latest")).ok()["lines"],
            "/n"
        ),
        [0, 1]
    );

    drop(service);
    newest.replace(&["rewritten"]);
    let service = machine.serve(&[]);
    let page = service
        .with_token(&token)
        .get(&format!("{FEED}?since=0"))
        .ok();
    assert_eq!(
        json!([contents(&page), page["cursor"], page["gap"], page["epoch"]]),
        json!([
            ["older 1", "older 2", "rewritten"],
            5,
            true,
            current["epoch"]
        ])
    );
}

#[test]
fn a_workspace_shows_only_its_own_transcripts_and_changes() {
    let machine = Machine::new();
    let ours = machine.transcript_in(&format!("{CWD}/api"), &["ours"]);
    let theirs = machine.transcript_in("/home/dev-shop", &["theirs"]);
    theirs
        .subagent("a", json!({}))
        .write_prompts(&["theirs too"]);
    let service = machine.serve(&[]);
    let shop = service.with_token(&machine.add_local_workspace());
    service.owner().list("");
    let list = shop.get("/workspaces/shop/transcripts").ok();
    assert_eq!(
        each(&list["transcripts"], "/href"),
        [format!("/workspaces/shop/transcripts/{}", ours.id)]
    );
    assert_eq!(
        shop.get(&format!(
            "/workspaces/shop/transcripts?parent={}",
            theirs.id
        ))
        .ok()["transcripts"],
        json!([])
    );
    let unknown = shop
        .get("/workspaces/shop/transcripts/unknown")
        .refused(404);
    for id in [theirs.id.clone(), format!("{}.a", theirs.id)] {
        assert_eq!(
            shop.get(&format!("{FEED}?session={id}")).refused(404),
            unknown
        );
        for route in [
            "",
            "/lines",
            "/lines/0",
            "/lines/0/images/0",
            "/records",
            "/stream",
        ] {
            assert_eq!(
                shop.get(&format!("/workspaces/shop/transcripts/{id}{route}"))
                    .refused(404),
                unknown
            );
        }
    }
    let mut changes = shop.stream("/workspaces/shop/changes");
    for transcript in [&theirs, &ours] {
        fs::remove_file(&transcript.path).unwrap();
        service
            .owner()
            .get(&format!("/api/v1/transcripts/{}", transcript.id))
            .refused(404);
    }
    assert_eq!(
        changes.expect("gone"),
        json!({"id": ours.id, "workspace": "shop"})
    );
}

#[test]
fn a_workspaces_errors_are_checked_in_the_documented_order() {
    let machine = Machine::new();
    let token = machine.add_local_workspace();
    let graph = machine.run_ok("workspace add graph --cwd /srv --runtime langgraph");
    let remote = machine.run_ok("workspace add remote");
    let service = machine.serve(&[]);
    for (token, path, status) in [
        ("unknown", "/workspaces/a%20b/transcript", 400),
        ("unknown", "/workspaces/nobody/transcript", 401),
        (&token, "/workspaces/nobody/transcript?since=x", 404),
        (&graph, "/workspaces/shop/transcript?since=x", 401),
        (&remote, "/workspaces/remote/transcript?since=x", 400),
        (&remote, "/workspaces/remote/transcript", 503),
        (&token, "/workspaces/shop/memories?scope=TEAM", 400),
    ] {
        service.with_token(token).get(path).refused(status);
    }
    let main_fields = |token, path| {
        let page = service.with_token(token).get(path).ok();
        json!([
            page["runtime"],
            page["supported"],
            page["live"],
            page["lines"],
            page["cursor"]
        ])
    };
    assert_eq!(
        main_fields(&token, FEED),
        json!(["claude-code", true, true, [], 0])
    );
    assert_eq!(
        main_fields(&graph, "/workspaces/graph/transcript"),
        json!(["langgraph", false, false, [], 0])
    );
}

#[test]
fn a_folders_notes_are_served_only_if_all_its_transcripts_belong() {
    let machine = Machine::new();
    let notes = machine.transcript(&["ours"]).path.with_file_name("memory");
    fs::create_dir(&notes).unwrap();
    fs::write(notes.join("prices.md"), "\u{feff}In cents.").unwrap();
    fs::write(notes.join("key.json"), "secret").unwrap();
    fs::write(machine.home.join("secret.md"), "secret").unwrap();
    symlink(machine.home.join("secret.md"), notes.join("link.md")).unwrap();
    let service = machine.serve(&[]);
    let shop = service.with_token(&machine.add_local_workspace());
    let entries = shop.get("/workspaces/shop/memories?scope=LOCAL").ok()["entries"].take();
    assert_eq!(
        json!([each(&entries, "/id"), contents(&entries)]),
        json!([["-home-dev-shop/prices.md"], ["In cents."]])
    );

    for n in 0..9 {
        fs::write(notes.join(format!("{n}.md")), "x".repeat(300_000)).unwrap();
    }
    let large = shop.get("/workspaces/shop/memories");
    assert!(large.body.len() <= 1_000_000);
    assert_eq!(large.ok()["more"], true);
    assert_eq!(large.ok()["entries"][0]["cut"], 300_000);

    // This directory is outside the workspace, but its project folder has the same name.
    let outsider = machine.transcript_in("/home/dev-shop", &["the same folder"]);
    service.owner().summary(&outsider.id);
    assert_eq!(
        shop.get("/workspaces/shop/memories").ok(),
        json!({"entries": []})
    );
}
