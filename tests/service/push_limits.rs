//! Pushes that a gateway refuses, its quota, and the deletion and expiry of pushed transcripts.

use reqwest::Method;

use crate::support::*;

fn send_push(caller: &Bearer, body: Vec<u8>) -> Reply {
    Reply::to(
        caller
            .request(Method::POST, "/internal/v1/push/shop")
            .header("Content-Type", "application/json")
            .header("Content-Encoding", "zstd")
            .body(body),
    )
}

fn compressed(text: impl AsRef<[u8]>) -> Vec<u8> {
    zstd::bulk::compress(text.as_ref(), 1).unwrap()
}

#[test]
fn a_push_is_checked_and_bounded() {
    let gateway_machine = Machine::new();
    let node_machine = Machine::new();
    let [token, other, reader] = [
        "workspace add shop --push",
        "workspace add other --push",
        "token create --role read",
    ]
    .map(|command| gateway_machine.run_ok(command));
    let gateway = gateway_machine.gateway(&[]);
    let transcript = node_machine.transcript(&["real"]);
    let node = gateway.with_token(&token);
    let query_about = |id: &str| {
        compressed(json!({"sent": "2026-01-01T00:00:00Z", "asks": [id], "parts": []}).to_string())
    };
    assert_eq!(
        send_push(&node, query_about("abc")).ok()["abc"]["editions"],
        json!([])
    );
    send_push(&gateway.with_token(&other), query_about("abc")).refused(401);
    send_push(&gateway.with_token(&reader), query_about("abc")).refused(403);
    let error = send_push(&node, query_about("../abc")).refused(400);
    assert!(error.contains("ill-formed"), "{error}");
    let error = send_push(&node, b"{}".to_vec()).refused(400);
    assert!(error.contains("Zstandard"), "{error}");
    send_push(&node, compressed("[".repeat(100_000))).refused(400);
    let error = send_push(&node, compressed(vec![b' '; 200 << 20])).refused(413);
    assert!(error.contains("unpacked"), "{error}");

    assert!(one_line_failure(node_machine.push(&gateway.url, &other)).contains("token"));
    assert_eq!(node.list(""), json!([]));
    stdout(node_machine.push(&gateway.url, &token));
    assert_eq!(
        contents(&node.read_all_pages(&shop_lines(&transcript.id), 0)),
        ["real"]
    );
}

#[test]
fn a_push_fails_if_the_workspace_is_not_pushed_or_the_gateway_is_silent() {
    let gateway_machine = Machine::new();
    let node_machine = Machine::new();
    let token = gateway_machine.run_ok("workspace add shop");
    let gateway = gateway_machine.gateway(&[]);
    node_machine.transcript(&["a"]);
    assert!(one_line_failure(node_machine.push(&gateway.url, &token)).contains("--push"));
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
        node_machine
            .command(&flags)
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
    on_both_databases(|gateway_machine| {
        let node_machine = Machine::new();
        let token = gateway_machine.run_ok("workspace add shop --push");
        let admin = gateway_machine.run_ok("token create --role admin");
        let gateway = gateway_machine.gateway(&["--quota", "100kB"]);
        let viewer = gateway.with_token(&token);
        let admin = gateway.with_token(&admin);
        let mut first = node_machine.transcript(&["secret ".repeat(9000)]);
        let mut child = first.subagent("a1", json!({}));
        child.write_prompts(&["secret too"]);
        stdout(node_machine.push(&gateway.url, &token));
        let second = node_machine.transcript(&["public ".repeat(9000)]);
        assert!(one_line_failure(node_machine.push(&gateway.url, &token)).contains("quota"));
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
            gateway_machine.count("SELECT count(*) FROM archive_chunks")
                + gateway_machine.count("SELECT count(*) FROM search_sources"),
            0
        );
        let events = admin.get("/api/v1/events?type=transcript.deleted").ok();
        assert_eq!(each(&events, "/session"), [&*child.id, &*first.id]);

        first.write_prompts(&["secret again"]);
        stdout(node_machine.push(&gateway.url, &token));
        assert_eq!(each(&viewer.list(""), "/id"), [&*second.id]);
        assert_eq!(
            search_hits(&viewer, &format!("{SHOP}/search?q=secret")).len(),
            0
        );
        let feed = viewer.get(&format!("{FEED}?since=0")).ok();
        assert_eq!(feed["gap"], true);
        assert_eq!(feed["cursor"], 2);
        assert_eq!(each(&feed["lines"], "/session"), [&*second.id]);

        admin.delete("/admin/orgs/default/workspaces/shop").ok();
        wait_until(|| gateway_machine.count("SELECT count(*) FROM archive_transcripts") == 0);
        assert_eq!(
            gateway_machine.count("SELECT count(*) FROM archive_chunks")
                + gateway_machine.count("SELECT count(*) FROM search_sources"),
            0
        );
    });
}

#[test]
fn an_old_transcript_expires_and_returns_only_if_it_grows() {
    on_both_databases(|gateway_machine| {
        let node_machine = Machine::new();
        let token = gateway_machine.run_ok("workspace add shop --push");
        let admin = gateway_machine.run_ok("token create --role admin");
        let mut old = node_machine.transcript(&["old"]);
        let gateway = gateway_machine.gateway(&[]);
        stdout(node_machine.push(&gateway.url, &token));
        gateway_machine.sql("UPDATE archive_transcripts SET grown = grown - 8 * 86400000");
        let new = node_machine.transcript(&["new"]);
        stdout(node_machine.push(&gateway.url, &token));
        drop(gateway);

        let gateway = gateway_machine.gateway(&["--keep-days", "7"]);
        let admin = gateway.with_token(&admin);
        let expired = || {
            each(
                &admin.get("/api/v1/events?type=transcript.expired").ok(),
                "/session",
            )
        };
        wait_until(|| expired() == [&*old.id]);
        stdout(node_machine.push(&gateway.url, &token));
        assert_eq!(each(&admin.list(""), "/id"), [&*new.id]);
        old.write_prompts(&["resumed"]);
        stdout(node_machine.push(&gateway.url, &token));
        assert_eq!(
            contents(&admin.read_all_pages(&shop_lines(&old.id), 0)),
            ["old", "resumed"]
        );
    });
}

#[test]
fn a_subagent_that_appears_after_its_session_was_deleted_is_not_stored() {
    on_both_databases(|gateway_machine| {
        let token = gateway_machine.run_ok("workspace add shop --push");
        let admin = gateway_machine.run_ok("token create --role admin");
        let gateway = gateway_machine.gateway(&[]);
        let admin = gateway.with_token(&admin);
        let node_machine = Machine::new();
        let session = node_machine.transcript(&["secret"]);
        stdout(node_machine.push(&gateway.url, &token));
        admin
            .delete(&format!("{SHOP}/transcripts/{}", session.id))
            .ok();

        let mut later = session.subagent("a", json!({}));
        for text in ["secret again", "and again"] {
            later.write_prompts(&[text]);
            stdout(node_machine.push(&gateway.url, &token));
            admin.get(&shop_lines(&later.id)).refused(404);
        }
        assert_eq!(
            gateway_machine.count("SELECT count(*) FROM archive_chunks"),
            0
        );
    });
}

#[test]
fn a_session_with_too_many_subagents_to_list_is_stored_with_their_number() {
    const SUBAGENTS: usize = 2600;
    let node_machine = Machine::new();
    let crowded = node_machine.transcript(&["fan out"]);
    let ordinary = node_machine.transcript(&["ordinary"]);
    let mut first = crowded.subagent("first", json!({}));
    first.write_prompts(&["one part"]);
    for n in 1..SUBAGENTS {
        std::fs::hard_link(
            &first.path,
            first.path.with_file_name(format!("agent-{n:090}.jsonl")),
        )
        .unwrap();
    }
    on_both_databases(|gateway_machine| {
        let token = gateway_machine.run_ok("workspace add shop --push");
        let gateway = gateway_machine.gateway(&["--no-search"]);
        stdout(node_machine.push(&gateway.url, &token));
        let viewer = gateway.with_token(&token);
        let summary = viewer.summary(&crowded.id);
        assert_eq!(summary["subagentCount"], SUBAGENTS);
        assert!(summary["subagents"].as_array().unwrap().len() < SUBAGENTS);
        assert_eq!(viewer.summary(&ordinary.id).get("subagentCount"), None);
        assert_eq!(
            gateway_machine.count("SELECT count(*) FROM archive_chunks"),
            SUBAGENTS as i64 + 2
        );
    });
}

#[test]
fn without_search_the_backlog_stays_small_and_search_can_be_turned_on_later() {
    on_both_databases(|gateway_machine| {
        let token = gateway_machine.run_ok("workspace add shop --push");
        let gateway = gateway_machine.gateway(&["--no-search"]);
        let node_machine = Machine::new();
        let mut transcript = node_machine.transcript(NO_PROMPTS);
        for text in numbered(0..5) {
            transcript.write_prompts(&[text]);
            stdout(node_machine.push(&gateway.url, &token));
        }
        assert_eq!(
            gateway_machine.count("SELECT count(*) FROM archive_backlog"),
            1
        );
        drop(gateway);
        let gateway = gateway_machine.gateway(&[]);
        assert_eq!(
            search_hits(
                &gateway.with_token(&token),
                &format!("{SHOP}/search?q=prompt")
            )
            .len(),
            5
        );
    });
}
