//! What a gateway refuses to store, and what it removes.

use reqwest::Method;

use crate::support::*;

fn send(caller: &Bearer, body: Vec<u8>) -> Reply {
    Reply::to(
        caller
            .request(Method::POST, "/internal/v1/push/shop")
            .header("Content-Type", "application/json")
            .header("Content-Encoding", "zstd")
            .body(body),
    )
}

fn packed(text: impl AsRef<[u8]>) -> Vec<u8> {
    zstd::bulk::compress(text.as_ref(), 1).unwrap()
}

#[test]
fn a_push_is_checked_and_bounded() {
    let (hub, job) = (Machine::new(), Machine::new());
    let [token, other, reader] = [
        "workspace add shop --push",
        "workspace add other --push",
        "token create --role read",
    ]
    .map(|verb| hub.run_ok(verb));
    let (gateway, transcript) = (hub.gateway(&[]), job.transcript(&["real"]));
    let node = gateway.with_token(&token);
    let asking = |id: &str| {
        packed(json!({"sent": "2026-01-01T00:00:00Z", "asks": [id], "parts": []}).to_string())
    };
    assert_eq!(
        send(&node, asking("abc")).ok()["abc"]["editions"],
        json!([])
    );
    send(&gateway.with_token(&other), asking("abc")).refused(401);
    send(&gateway.with_token(&reader), asking("abc")).refused(403);
    assert!(
        send(&node, asking("../abc"))
            .refused(400)
            .contains("ill-formed")
    );
    assert!(
        send(&node, b"{}".to_vec())
            .refused(400)
            .contains("Zstandard")
    );
    send(&node, packed("[".repeat(100_000))).refused(400);
    assert!(
        send(&node, packed(vec![b' '; 200 << 20]))
            .refused(413)
            .contains("unpacked")
    );

    assert!(one_line_failure(job.push(&gateway.url, &other)).contains("token"));
    assert_eq!(node.list(""), json!([]));
    stdout(job.push(&gateway.url, &token));
    assert_eq!(
        contents(&node.read_all_pages(&shop_lines(&transcript.id), 0)),
        ["real"]
    );
}

#[test]
fn push_fails_if_there_is_nowhere_to_store() {
    let (hub, job) = (Machine::new(), Machine::new());
    let (token, gateway) = (hub.run_ok("workspace add shop"), hub.gateway(&[]));
    job.transcript(&["a"]);
    assert!(one_line_failure(job.push(&gateway.url, &token)).contains("--push"));
    let silent = Upstream::start();
    silent.respond_raw(String::new());
    let flags = [
        "push",
        "--join",
        &silent.url,
        "--workspace",
        "shop",
        "--all",
        "--timeout",
        "1s",
    ];
    let failure = one_line_failure(
        job.command(&flags)
            .env("LOGGIA_TOKEN", &token)
            .checked_output(),
    );
    assert!(
        failure.contains("1 of 1 transcripts are not stored"),
        "{failure}"
    );
}

#[test]
fn a_full_workspace_drops_nothing_and_a_deletion_makes_room() {
    on_both_databases(|hub| {
        let (job, token, admin) = (
            Machine::new(),
            hub.run_ok("workspace add shop --push"),
            hub.run_ok("token create --role admin"),
        );
        let gateway = hub.gateway(&["--quota", "100kB"]);
        let (viewer, admin) = (gateway.with_token(&token), gateway.with_token(&admin));
        let mut first = job.transcript(&["secret ".repeat(9000)]);
        let mut child = first.subagent("a1", json!({}));
        child.write_prompts(&["secret too"]);
        stdout(job.push(&gateway.url, &token));
        let second = job.transcript(&["public ".repeat(9000)]);
        assert!(one_line_failure(job.push(&gateway.url, &token)).contains("quota"));
        assert_eq!(each(&viewer.list(""), "/id"), [&*first.id]);
        assert_eq!(
            search_hits(&viewer, &format!("{SHOP}/search?q=secret")).len(),
            2
        );

        let path = format!("{SHOP}/transcripts/{}", first.id);
        let mut stream = viewer.stream(&format!("{path}/stream"));
        viewer.delete(&path).refused(403);
        admin.delete(&path).ok();
        admin.delete(&path).refused(404);
        stream.expect("gone");
        assert_eq!(
            hub.count("SELECT count(*) FROM archive_chunks")
                + hub.count("SELECT count(*) FROM search_sources"),
            0
        );
        let events = admin.get("/api/v1/events?type=transcript.deleted").ok();
        assert_eq!(each(&events, "/session"), [&*child.id, &*first.id]);

        first.write_prompts(&["secret again"]);
        stdout(job.push(&gateway.url, &token));
        assert_eq!(each(&viewer.list(""), "/id"), [&*second.id]);
        assert_eq!(
            search_hits(&viewer, &format!("{SHOP}/search?q=secret")).len(),
            0
        );
        let feed = viewer.get(&format!("{FEED}?since=0")).ok();
        assert_eq!((&feed["gap"], &feed["cursor"]), (&json!(true), &json!(2)));
        assert_eq!(each(&feed["lines"], "/session"), [&*second.id]);

        admin.delete("/admin/orgs/default/workspaces/shop").ok();
        eventually(|| (hub.count("SELECT count(*) FROM archive_transcripts") == 0).then_some(()));
        assert_eq!(
            hub.count("SELECT count(*) FROM archive_chunks")
                + hub.count("SELECT count(*) FROM search_sources"),
            0
        );
    });
}

#[test]
fn an_old_transcript_expires_and_returns_only_if_it_grows() {
    on_both_databases(|hub| {
        let (job, token, admin) = (
            Machine::new(),
            hub.run_ok("workspace add shop --push"),
            hub.run_ok("token create --role admin"),
        );
        let (mut old, gateway) = (job.transcript(&["old"]), hub.gateway(&[]));
        stdout(job.push(&gateway.url, &token));
        hub.sql("UPDATE archive_transcripts SET grown = grown - 8 * 86400000");
        let new = job.transcript(&["new"]);
        stdout(job.push(&gateway.url, &token));
        drop(gateway);

        let gateway = hub.gateway(&["--keep-days", "7"]);
        let admin = gateway.with_token(&admin);
        let expired = || {
            each(
                &admin.get("/api/v1/events?type=transcript.expired").ok(),
                "/session",
            )
        };
        eventually(|| (expired() == [&*old.id]).then_some(()));
        stdout(job.push(&gateway.url, &token));
        assert_eq!(each(&admin.list(""), "/id"), [&*new.id]);
        old.write_prompts(&["resumed"]);
        stdout(job.push(&gateway.url, &token));
        assert_eq!(
            contents(&admin.read_all_pages(&shop_lines(&old.id), 0)),
            ["old", "resumed"]
        );
    });
}
