//! What is particular to each harness that keeps its sessions in a database.

use crate::support::*;

fn id_with(service: &Service, own: &str) -> String {
    let ids = each(&service.owner().list(""), "/id");
    ids.iter()
        .filter_map(Value::as_str)
        .find(|id| id.starts_with(own))
        .unwrap()
        .into()
}

fn runtimes_in(client: &Bearer, workspace: &str) -> Vec<Value> {
    let list = client.get_when_indexed(&format!("/workspaces/{workspace}/transcripts"));
    each(&list["transcripts"], "/runtime")
}

fn position_of(page: &Value) -> String {
    format!(
        "since={}&epoch={}",
        page["cursor"],
        page["epoch"].as_str().unwrap()
    )
}

#[test]
fn new_changed_and_deleted_sessions_are_noticed_with_events_and_without() {
    for flags in [&[][..], &["--poll"]] {
        let machine = Machine::new();
        let service = machine.serve(flags);
        let mut changes = service.owner().stream("/api/v1/changes");
        let store = Store::load(&machine, "opencode", "2.2.5");
        store.add_session("ses_new");
        store.put_prompt("ses_new", 1, "One");
        changes.wait_for_summary("ses_new", |summary| summary["state"] == "working");
        let mut entries = service.owner().stream("/api/v1/transcripts/ses_new/stream");
        store.put_prompt("ses_new", 2, "Two");
        assert_eq!(entries.next_contents(1), ["Two"]);

        store.run("UPDATE session_v2 SET title = 'Renamed', tokens_input = 7 WHERE id = 'ses_new'");
        changes.wait_for_summary("ses_new", |summary| {
            summary["title"] == "Renamed" && summary["usage"]["input"] == 7
        });
        store.run("DELETE FROM session_v2 WHERE id = 'ses_new'");
        wait_until(|| !each(&service.owner().list(""), "/id").contains(&json!("ses_new")));
    }
}

#[test]
fn rows_that_are_deleted_or_damaged_cost_only_themselves() {
    let machine = Machine::new();
    let store = Store::load(&machine, "opencode", "2.2.5");
    store.add_session("ses_a");
    for (number, text) in ["One", "Two", "Three"].into_iter().enumerate() {
        store.put_prompt("ses_a", number, text);
    }
    let service = machine.serve(&[]);
    let position = position_of(&service.owner().page("ses_a", ""));
    store.run("DELETE FROM session_message WHERE id = 'ses_a2'");
    store.put_prompt("ses_a", 3, "Four");
    let page = service.owner().page("ses_a", &position);
    assert_eq!(
        (&page["reset"], contents(&page)),
        (
            &json!(true),
            vec![json!("One"), json!("Two"), json!("Four")]
        )
    );

    // A change to an old row shows only once the session is read whole again.
    service.terminate();
    store.run(r#"UPDATE session_message SET data = '{"text": ' WHERE id = 'ses_a1'"#);
    let entries = machine.serve(&[]).owner().entries("ses_a");
    assert_eq!(
        each(&entries, "/kind"),
        [Value::Null, json!("damaged"), Value::Null]
    );
}

#[test]
fn a_variable_names_one_more_database_and_nothing_beside_it() {
    let mut machine = Machine::new();
    let folder = machine.home.join("elsewhere #1?");
    let folder = if cfg!(windows) {
        machine.home.join("elsewhere #1")
    } else {
        folder
    };
    copy(&fixture("opencode/1.19.5"), &folder);
    copy(
        &fixture("opencode/2.2.5-midturn/opencode.db"),
        &folder.join("work.sqlite3"),
    );
    machine.set_variable("OPENCODE_DB", folder.join("work.sqlite3").to_str().unwrap());
    assert_eq!(
        each(&machine.serve(&[]).owner().list(""), "/runtimeVersion"),
        ["2.2.5"]
    );
}

#[test]
fn a_compaction_in_goose_repeats_nothing_and_another_machines_session_has_another_id() {
    let machine = Machine::new();
    let store = Store::load(&machine, "goose", "1.52.0");
    let service = machine.serve(&[]);
    let id = id_with(&service, "20261226_1.");
    assert_eq!(service.owner().summary(&id)["resume"][4], "20261226_1");
    service
        .register_with("20261226_1", json!({"harness": "goose"}))
        .ok();
    assert_eq!(service.tail("").ok()["totalLines"], 17);

    let position = position_of(&service.owner().page(&id, ""));
    store.run(
        r#"BEGIN; CREATE TEMP TABLE old AS SELECT * FROM messages WHERE session_id = '20261226_1';
        DELETE FROM messages WHERE session_id = '20261226_1';
        UPDATE old SET id = id + 100, timestamp = '2027-01-01', metadata_json = json_set(metadata_json, '$.agentVisible', json('false'));
        INSERT INTO messages SELECT * FROM old;
        INSERT INTO messages (message_id, session_id, role, content_json, created_timestamp, metadata_json) VALUES
          ('a', '20261226_1', 'user', '[{"type":"text","text":"So far"}]', 1798312999, '{"userVisible":false}'),
          ('b', '20261226_1', 'assistant', '[{"type":"text","text":"Your context was compacted."}]', 1798312999, '{"userVisible":false}');
        COMMIT"#,
    );
    let check = |service: Service| {
        let page = service.owner().page(&id, &position);
        assert_eq!(page["reset"], false);
        assert_eq!(
            each(&page["lines"], "/kind"),
            ["compaction", "summary", "context"]
        );
    };
    check(service);
    check(machine.serve(&[]));

    let other = Machine::new();
    other.load_fixture("goose", "1.52.0-midturn");
    assert_ne!(id_with(&other.serve(&[]), "20261226_1."), id);
}

#[test]
fn a_session_from_before_gooses_ledger_counts_its_tokens_once() {
    let machine = Machine::new();
    let store = Store::load(&machine, "goose", "1.52.0-midturn");
    store.run("DELETE FROM usage_ledger");
    let service = machine.serve(&[]);
    let id = id_with(&service, "20261226_1.");
    assert_eq!(service.owner().summary(&id)["usage"]["output"], 9);
    store.run(
        "BEGIN; INSERT INTO usage_ledger (session_id, created_timestamp, output_tokens, cost_source)
        VALUES ('20261226_1', 1798312999, 9, 'carried_forward'), ('20261226_1', 1798312999, 4, NULL);
        UPDATE sessions SET accumulated_output_tokens = 13; COMMIT",
    );
    assert_eq!(service.owner().summary(&id)["usage"]["output"], 13);
}

#[test]
fn hermes_shows_an_undo_and_a_compaction_without_the_copies() {
    const SESSION: &str = "20261226_192200_f5c3cc";
    let machine = Machine::new();
    let store = Store::load(&machine, "hermes", "0.19.0");
    let service = machine.serve(&[]);
    let position = position_of(&service.owner().page(SESSION, ""));
    let add = |rows: &str| {
        store.run(&format!("INSERT INTO messages (session_id, role, content, timestamp) SELECT '{SESSION}', * FROM (VALUES {rows})"))
    };
    store.run(&format!("UPDATE messages SET active = 0 WHERE id BETWEEN 7 AND 10; UPDATE sessions SET rewind_count = 1 WHERE id = '{SESSION}'"));
    assert_eq!(
        contents(&service.owner().page(SESSION, &position)),
        ["Conversation rewound"]
    );
    add("('user', 'Again', 1798314000)");
    assert_eq!(
        service.owner().page(SESSION, &position)["lines"][1]["rewind"],
        6
    );

    store.run(&format!("BEGIN; UPDATE messages SET active = 0, compacted = 1 WHERE session_id = '{SESSION}' AND active"));
    add(
        "('user', 'Fix the cart total', 1798315000), ('assistant', '[CONTEXT SUMMARY]: So far', 1798315000.000001), ('user', 'Again', 1798315000.000002)",
    );
    store.run("COMMIT");
    service.owner().page(SESSION, &position);
    add("('user', 'Again', 1798316000)");
    let expected = [
        "Conversation rewound",
        "Again",
        "Conversation compacted",
        "[CONTEXT SUMMARY]: So far",
        "Again",
    ];
    assert_eq!(
        contents(&service.owner().page(SESSION, &position)),
        expected
    );
    drop(service);
    assert_eq!(
        contents(&machine.serve(&[]).owner().page(SESSION, &position)),
        expected
    );
}

#[test]
fn hermes_keeps_new_calls_after_a_compaction_and_shows_every_undo() {
    const SESSION: &str = "20261226_192200_f5c3cc";
    let machine = Machine::new();
    let store = Store::load(&machine, "hermes", "0.19.0");
    store.run(&format!(
        r#"UPDATE messages SET content = '' WHERE tool_calls IS NOT NULL;
        UPDATE messages SET active = 0, compacted = 1 WHERE session_id = '{SESSION}';
        INSERT INTO messages (id, session_id, role, content, tool_calls, tool_call_id, timestamp) VALUES
          (101, '{SESSION}', 'user', 'First', NULL, NULL, 1798314000),
          (102, '{SESSION}', 'assistant', '', '[{{"id":"new","function":{{"name":"terminal","arguments":"{{}}"}}}}]', NULL, 1798315000),
          (103, '{SESSION}', 'tool', 'done', NULL, 'new', 1798315000.000001),
          (104, '{SESSION}', 'user', 'Second', NULL, NULL, 1798316000);
        INSERT INTO sessions (id, source, started_at) VALUES ('my chat/1', 'cli', 1);
        INSERT INTO messages (id, session_id, role, content, timestamp) VALUES (100, 'my chat/1', 'user', 'Hi', 1)"#
    ));
    let service = machine.serve(&[]);
    let ids = each(&service.owner().entries(SESSION), "/tool/id");
    assert_eq!(ids.iter().filter(|id| *id == "new").count(), 2);
    for (undos, first_row) in [(1, 104), (2, 101)] {
        store.run(&format!(
            "BEGIN; UPDATE messages SET active = 0 WHERE id >= {first_row};
            UPDATE sessions SET rewind_count = {undos}; COMMIT"
        ));
        let texts = each(&service.owner().entries(SESSION), "/content");
        assert_eq!(
            texts
                .iter()
                .filter(|text| *text == "Conversation rewound")
                .count(),
            undos
        );
    }
    assert!(
        machine
            .run_ok("doctor")
            .contains("state.db has sessions with no valid id, which are not served (1)")
    );
}

#[test]
fn a_total_that_rises_before_its_response_is_stored_counts_once() {
    let machine = Machine::new();
    let store = Store::load(&machine, "opencode", "2.2.5");
    store.add_session("ses_a");
    store.put_prompt("ses_a", 1, "One");
    store.run("UPDATE session_v2 SET tokens_input = 1007 WHERE id = 'ses_a'");
    let service = machine.serve(&[]);
    assert_eq!(service.owner().summary("ses_a")["usage"]["input"], 1007);
    let reply = json!({
        "time": {"completed": 2}, "finish": "stop", "tokens": {"input": 1000},
        "content": [{"type": "text", "text": "Done"}],
    });
    store.put_message("ses_a", 2, "assistant", &reply);
    assert_fields(&service.owner().summary("ses_a"), json!({"total": 2}));
    assert_eq!(service.owner().summary("ses_a")["usage"]["input"], 1007);
}

#[test]
fn openclaw_may_compress_a_row_or_rewrite_a_session() {
    const SESSION: &str = "06d919f7-3841-46fa-b440-12eb86f950be";
    let machine = Machine::new();
    let store = Store::load(&machine, "openclaw", "2026.9.6");
    let service = machine.serve(&[]);
    let position = position_of(&service.owner().page(SESSION, ""));
    let record =
        json!({"type": "message", "message": {"role": "user", "content": "Packed"}}).to_string();
    let insert = "INSERT INTO transcript_events (session_id, seq, created_at, event_zstd) VALUES (?1, 99, 0, ?2)";
    store.run("PRAGMA ignore_check_constraints = ON");
    store
        .connection
        .execute(
            insert,
            (SESSION, zstd::encode_all(record.as_bytes(), 0).unwrap()),
        )
        .unwrap();
    assert_eq!(
        contents(&service.owner().page(SESSION, &position)),
        ["Packed"]
    );

    store.run("UPDATE transcript_events SET event_json = replace(event_json, 'Fix the cart total', 'Redacted') WHERE seq = 4;
        UPDATE transcript_rewrite_watermarks SET generation = 'next'");
    let page = service.owner().page(SESSION, &position);
    assert_eq!(
        (&page["reset"], &contents(&page)[0]),
        (&json!(true), &json!("Redacted"))
    );
}

#[test]
fn personal_chats_are_shared_only_by_name_and_totals_reach_the_gateway_once() {
    let gateway_machine = Machine::new();
    let token = gateway_machine.run_ok("workspace add shop --push");
    let gateway = gateway_machine.gateway(&[]);
    let runtimes = || {
        let mut runtimes = runtimes_in(&gateway.with_token(&token), "shop");
        runtimes.sort_by_key(Value::to_string);
        runtimes.dedup();
        runtimes
    };
    let mut machine = Machine::new();
    let store = Store::load(&machine, "hermes", "0.19.0");
    for (runtime, version) in [("openclaw", "2026.9.6"), ("kilo-cli", "7.7.7")] {
        machine.load_fixture(runtime, version);
    }
    let printed = String::from_utf8(machine.push(&gateway.url, &token).stderr).unwrap();
    assert!(
        printed.contains("kilo-cli") && !printed.contains("hermes"),
        "{printed}"
    );
    assert_eq!(runtimes(), ["kilo-cli"]);

    machine.transcript(&["Not named"]);
    machine.set_variable("LOGGIA_RUNTIMES", "hermes,kilo-cli");
    let node = machine.serve_and_push(&gateway.url, &token);
    assert!(
        node.log()
            .contains("sharing the sessions of hermes, kilo-cli")
    );
    wait_until(|| runtimes() == ["hermes", "kilo-cli"]);
    let input_tokens = || {
        let report = gateway
            .with_token(&token)
            .get("/workspaces/shop/usage?runtime=hermes")
            .ok();
        each(&report["rows"], "/usage/input")
            .iter()
            .filter_map(Value::as_u64)
            .sum::<u64>()
    };
    wait_until(|| input_tokens() == 12_410);
    store.run("UPDATE sessions SET input_tokens = input_tokens + 1");
    wait_until(|| input_tokens() == 12_413);

    let refusal = one_line_failure(machine.run(&["push", "--runtimes", "cursor"]));
    assert!(refusal.contains("loggia reads claude-code"), "{refusal}");
}

#[test]
fn a_local_workspace_holds_personal_chats_only_if_it_names_their_runtime() {
    let machine = Machine::new();
    machine.load_fixture("hermes", "0.19.0");
    let general = machine.add_local_workspace();
    let named = machine.run_ok(&format!("workspace add chats --cwd {CWD} --runtime hermes"));
    let service = machine.serve(&[]);
    assert!(runtimes_in(&service.with_token(&general), "shop").is_empty());
    assert_eq!(
        runtimes_in(&service.with_token(&named), "chats"),
        ["hermes"; 2]
    );
}
