//! The audit log names everyone who was given a transcript's entries, by whatever route.

use crate::support::*;

/// The names of the tokens in the events that the `session` filter finds, sorted.
fn readers_of(admin: &Bearer, session: &str) -> Vec<String> {
    let names = each(
        &admin.audit_events(&format!("session={session}")),
        "/actorName",
    );
    let mut names: Vec<String> = names
        .iter()
        .filter_map(Value::as_str)
        .map(Into::into)
        .collect();
    names.sort();
    names.dedup();
    names
}

/// Reads `wanted` in each way with a token named for that way, and checks who the log names.
fn check_each_route(admin: &Bearer, wanted: &Transcript, other: &Transcript) {
    let reader = |name: &str| admin.issue(json!({"role": "read", "name": name})).1;
    let id = &wanted.id;
    search_hits(admin, &format!("{SHOP}/search?q=zebrafish"));
    let routes = [
        ("entry", format!("{SHOP}/transcripts/{id}/lines/0")),
        ("export", format!("{SHOP}/transcripts/{id}/export")),
        ("feed", FEED.into()),
        ("fleet search", "/api/v1/search?q=zebrafish".into()),
        ("latest", format!("{FEED}?session=latest")),
        ("page", shop_lines(id)),
        ("search", format!("{SHOP}/search?q=zebrafish")),
    ];
    for (name, path) in &routes {
        assert!(
            reader(name).get(path).text().contains("zebrafish"),
            "{name}"
        );
    }
    let mut stream = reader("stream").stream(&format!("{SHOP}/transcripts/{id}/stream?since=0"));
    assert_eq!(stream.next_contents(1), ["zebrafish"]);
    reader("tool").call_tool("search_transcripts", json!({"q": "zebrafish"}));
    reader("list only").get(&format!("{SHOP}/transcripts")).ok();
    reader("bystander").get(&shop_lines(&other.id)).ok();

    let mut named = readers_of(admin, id);
    named.retain(|name| name != "owner");
    let expected: Vec<_> = routes
        .iter()
        .map(|(name, _)| *name)
        .chain(["stream", "tool"])
        .collect();
    assert_eq!(named, expected);
    let of_other = readers_of(admin, &other.id);
    assert!(of_other.contains(&"bystander".into()));
    for name in ["search", "latest", "list only"] {
        assert!(!of_other.contains(&name.into()), "{name}");
    }
}

/// Writes an older transcript and then the one that the checks read, and returns the newer first.
fn two_transcripts(machine: &Machine) -> (Transcript, Transcript) {
    let mut other = machine.transcript(NO_PROMPTS);
    other.minutes_ago = 5;
    other.write_prompts(&["aardvark"]);
    (machine.transcript(&["zebrafish"]), other)
}

#[test]
fn every_reader_of_a_local_transcript_is_named() {
    let machine = Machine::new();
    let (wanted, other) = two_transcripts(&machine);
    machine.add_local_workspace();
    check_each_route(&machine.serve(&[]).owner(), &wanted, &other);
    machine.run_ok("audit verify");
}

#[test]
fn every_reader_of_a_pushed_or_remote_transcript_is_named() {
    on_both_databases(|gateway_machine| {
        let admin = gateway_machine.run_ok("token create --role admin");
        let gateway = gateway_machine.gateway(&[]);
        let admin = gateway.with_token(&admin);
        let machine = Machine::new();
        let token = gateway_machine.run_ok("workspace add shop --push");
        let (wanted, other) = two_transcripts(&machine);
        stdout(machine.push(&gateway.url, &token));
        check_each_route(&admin, &wanted, &other);
        admin.delete("/admin/orgs/default/workspaces/shop").ok();

        let machine = Machine::new();
        let token = gateway_machine.run_ok("workspace add shop");
        let (wanted, other) = two_transcripts(&machine);
        let _node = machine.join(&gateway, "shop", &token);
        check_each_route(&admin, &wanted, &other);
        gateway_machine.run_ok("audit verify");
    });
}

#[test]
fn an_answer_from_several_transcripts_lists_them_and_a_stream_names_each_as_it_comes() {
    on_both_databases(|gateway_machine| {
        let token = gateway_machine.run_ok("workspace add shop --push");
        let admin = gateway_machine.run_ok("token create --role admin");
        let gateway = gateway_machine.gateway(&[]);
        let admin = gateway.with_token(&admin);
        let (follower_id, follower) = admin.issue(json!({"role": "read"}));
        let mut stream = follower.stream(&format!("{FEED}/stream?since=0"));
        let machine = Machine::new();
        let ids = ["one", "two"].map(|text| {
            let mut transcript = machine.transcript(&[text]);
            stdout(machine.push(&gateway.url, &token));
            transcript.write_prompts(&["again"]);
            stdout(machine.push(&gateway.url, &token));
            assert_eq!(stream.next_contents(2), [text, "again"]);
            transcript.id
        });
        assert_eq!(
            each(
                &admin.audit_events(&format!("actor={follower_id}")),
                "/session"
            ),
            [json!(ids[1]), json!(ids[0]), Value::Null]
        );

        let (poller_id, poller) = admin.issue(json!({"role": "read"}));
        poller.get(&format!("{FEED}?since=0")).ok();
        for id in &ids {
            let events = admin.audit_events(&format!("session={id}&actor={poller_id}"));
            assert_eq!(each(&events, "/sessions"), [json!(ids)]);
        }

        gateway_machine.run_ok("audit verify");
        let verify = || one_line_failure(gateway_machine.run(&["audit", "verify"]));
        gateway_machine.sql("DELETE FROM event_sessions");
        assert!(verify().contains("hidden from the session filter"));
        gateway_machine.sql("UPDATE events SET sessions = NULL");
        assert!(verify().contains("was changed"));
    });
}

#[test]
fn filters_combine_and_page_without_gaps() {
    on_both_databases(|machine| {
        let token = machine.run_ok("workspace add shop --push");
        let admin = machine.run_ok("token create --role admin");
        let gateway = machine.gateway(&[]);
        let admin = gateway.with_token(&admin);
        let node_machine = Machine::new();
        let ids = ["one", "two"].map(|text| node_machine.transcript(&[text]).id);
        stdout(node_machine.push(&gateway.url, &token));
        let (reader_id, reader) = admin.issue(json!({"role": "read"}));
        for _ in 0..3 {
            reader.get(&shop_lines(&ids[0])).ok();
            reader.get(&format!("{FEED}?since=0")).ok();
            reader.get(&shop_lines(&ids[1])).ok();
        }
        let all = admin.audit_events(&format!("actor={reader_id}"));
        let mut of_first = all.clone();
        of_first
            .as_array_mut()
            .unwrap()
            .retain(|event| event["session"] != ids[1]);
        assert_eq!(each(&of_first, "/id").len(), 6);

        let filter = format!(
            "session={}&workspace=shop&from=2001-01-01T00:00:00Z&to=2999-01-01T00:00:00Z",
            ids[0]
        );
        let (mut paged, mut after) = (Vec::new(), Some(String::new()));
        while let Some(cursor) = after {
            let page = admin
                .get(&format!(
                    "/admin/orgs/default/audit-logs?{filter}&limit=4&after={cursor}"
                ))
                .ok();
            paged.extend(each(&page["events"], "/id"));
            after = page["next"].as_str().map(Into::into);
        }
        assert_eq!(paged, each(&of_first, "/id"));
    });
}

#[test]
fn the_transcript_that_another_server_really_gave_is_named() {
    let machine = Machine::new();
    let token = machine.run_ok("workspace add shop");
    let admin = machine.run_ok("token create --role admin");
    let gateway = machine.gateway(&[]);
    let upstream = Upstream::start();
    upstream.respond_with(
        "200 OK",
        &Upstream::PAGE.replace(r#""type""#, r#""session": "given", "type""#),
    );
    let caller = gateway.with_token(&token);
    caller
        .post(
            "/registry/register",
            json!({"id": "shop", "url": upstream.url}),
        )
        .ok();
    caller.get(&format!("{FEED}?session=asked")).ok();
    let events = gateway.with_token(&admin).audit_events("session=given");
    assert_eq!(each(&events, "/sessions"), [json!(["asked", "given"])]);
}
