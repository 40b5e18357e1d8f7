//! Reports of tokens by day, project and model.

use std::fs;

use super::Reader;
use crate::support::*;

pub fn usage_counts_a_copied_response_once(reader: Reader) {
    let machine = Machine::new();
    // These are a session with 300 output tokens, and a fork that copies it and adds 50.
    machine.load_fixture("pi", "1.10.0");
    let deployment = reader.start(&machine);
    assert_eq!(each(&deployment.list(""), "/usage/output"), [50, 300]);

    let expected = json!({
        "day": "2026-12-25",
        "cwd": CWD,
        "runtime": "pi",
        "model": "mock-1",
        "workspace": reader.workspace(),
    });
    assert_fields(&deployment.usage("")[0], expected);
    assert_eq!(
        deployment.usage("tz=Pacific/Auckland")[0]["day"],
        "2026-12-26"
    );
    for (query, output_tokens) in [
        ("", vec![350]),
        (
            "from=2026-12-25T00:00:00Z&to=2026-12-26T00:00:00Z",
            vec![350],
        ),
        ("from=2026-12-26T00:00:00Z", vec![]),
        ("to=2026-12-25T00:00:00Z", vec![]),
        ("runtime=pi&cwd=/home/dev", vec![350]),
        ("runtime=codex", vec![]),
        ("cwd=/srv", vec![]),
    ] {
        assert_eq!(
            each(&deployment.usage(query), "/usage/output"),
            output_tokens,
            "{query}"
        );
    }
}

pub fn usage_has_list_prices_and_never_guesses(reader: Reader) {
    let machine = Machine::new();
    let mut transcript = machine.transcript_in("/home/dev/shop/.claude/worktrees/qty", &["Spend"]);
    let mut tokens = json!({
        "input_tokens": 1000, "output_tokens": 500,
        "cache_read_input_tokens": 20_000, "cache_creation_input_tokens": 3000,
    });
    transcript.write_usage("our-own-model", tokens.clone());
    transcript.write_usage("claude-haiku-4-5", tokens.clone());
    tokens["cache_creation"] = json!({"ephemeral_1h_input_tokens": 3000});
    transcript
        .subagent("a1", json!({}))
        .write_usage("claude-haiku-4-5", tokens);
    let deployment = reader.start(&machine);

    let own_price = json!({"listPriceUsd": 0.00925, "partlyPriced": true});
    assert_fields(&deployment.summary(&transcript.id), own_price);
    let report = deployment
        .get(&format!("usage?by=session&project={CWD}"))
        .ok();
    assert_eq!(report["unpriced"], json!(["our-own-model"]));
    assert_eq!(
        each(&report["rows"], "/listPriceUsd"),
        [json!(0.02075), Value::Null]
    );
    assert_fields(
        &report["rows"][0],
        json!({"project": CWD, "session": transcript.id, "title": "Spend"}),
    );
}

/// Codex writes a response's tokens in a record of their own, which gives no entry.
pub fn usage_includes_tokens_recorded_after_the_last_entry(reader: Reader) {
    let machine = Machine::new();
    let tokens = json!({"output_tokens": 50});
    let counts = json!({"total_token_usage": tokens, "last_token_usage": tokens});
    let records = [
        ("09:59:00", "session_meta", json!({"id": "s", "cwd": CWD})),
        (
            "09:59:00",
            "event_msg",
            json!({"type": "user_message", "message": "go"}),
        ),
        (
            "10:01:00",
            "event_msg",
            json!({"type": "token_count", "info": counts}),
        ),
    ];
    let lines = records.map(|(time, kind, payload)| {
        let timestamp = format!("2026-01-01T{time}Z");
        format!(
            "{}\n",
            json!({"timestamp": timestamp, "type": kind, "payload": payload})
        )
    });
    let folder = machine.home.join(".codex/archived_sessions");
    fs::create_dir_all(&folder).unwrap();
    fs::write(
        folder.join("rollout-2026-01-01T09-59-00-s.jsonl"),
        lines.concat(),
    )
    .unwrap();
    let deployment = reader.start(&machine);

    for query in ["", "from=2026-01-01T10:00:00Z"] {
        assert_eq!(
            each(&deployment.usage(query), "/usage/output"),
            [50],
            "{query}"
        );
    }
}

pub fn usage_follows_a_copy_that_appears_after_a_report(reader: Reader) {
    let machine = Machine::new();
    let write = |transcript: &mut Transcript, id: &str, tokens: u64| {
        let usage = json!({"output_tokens": tokens});
        let mut record = transcript.record(
            "assistant",
            json!({"id": id, "content": "ok", "usage": usage}),
        );
        record["requestId"] = id.into();
        transcript.append(format!("{record}\n"));
    };
    let mut original = machine.transcript(&["go"]);
    write(&mut original, "shared", 100);
    let deployment = reader.start(&machine);
    let wait_for_tokens = |query: &str, expected: u64| {
        let total = || {
            each(&deployment.usage(query), "/usage/output")
                .iter()
                .filter_map(Value::as_u64)
                .sum::<u64>()
        };
        wait_until(|| total() == expected);
    };
    wait_for_tokens("", 100);

    let mut fork = machine.transcript_in(&format!("{CWD}/fork"), &["go on"]);
    write(&mut fork, "shared", 100);
    write(&mut fork, "own", 20);
    deployment.sync(&fork);
    wait_for_tokens(&format!("cwd={CWD}/fork"), 120);
    wait_for_tokens("", 120);
    write(&mut original, "later", 3);
    deployment.sync(&original);
    wait_for_tokens("", 123);
}
