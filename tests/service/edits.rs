//! The edits that each harness records, in the one form that they all share.

use std::fs;

use crate::support::*;

const CART: &str = "/home/dev/shop/cart.py";
const HUNK: &str = "@@ -1,2 +1,2 @@\n def total(items):\n-    return sum(i[\"price\"] for i in items)\n+    return sum(i[\"price\"] * i[\"qty\"] for i in items)\n";

/// Returns the edits that were made in these records, oldest first, with only their own fields.
fn made_in(file: &str, records: &[Value]) -> Value {
    let machine = Machine::new();
    let path = machine.home.join(file);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(
        path,
        String::from_iter(records.iter().map(|record| format!("{record}\n"))),
    )
    .unwrap();
    made_on(&machine)
}

fn made_on(machine: &Machine) -> Value {
    let node = machine.serve(&[]);
    let mut edits = each(
        &node.owner().get_when_indexed("/api/v1/edits?path=/")["edits"],
        "",
    );
    edits.sort_by_key(|edit| edit["n"].as_u64());
    let fields = ["path", "action", "added", "removed", "patch"];
    edits
        .iter()
        .map(|edit| json!(fields.map(|field| &edit[field])))
        .collect()
}

#[test]
fn recorded_edits_show_whole_lines_with_their_numbers() {
    for (runtime, version) in [
        ("claude-code", "2.1.358-print"),
        ("codex", "0.177.3-exec"),
        ("gemini-cli", "0.72.0"),
    ] {
        let machine = Machine::new();
        machine.load_fixture(runtime, version);
        let edits = each(&made_on(&machine), "");
        let note = "@@ -0,0 +1,1 @@\n+Totals now use qty.\n";
        for expected in [
            json!([CART, "update", 1, 1, HUNK]),
            json!(["/home/dev/shop/NOTES.md", "create", 1, 0, note]),
        ] {
            assert!(
                edits.contains(&expected),
                "{runtime}: {expected} is not in {edits:?}"
            );
        }
    }
}

#[test]
fn claude_codes_results_win_over_its_calls() {
    let machine = Machine::new();
    let mut transcript = machine.transcript(&["go"]);
    let recorded = |lines: Value| {
        let hunk =
            json!({"oldStart": 1, "oldLines": 3, "newStart": 1, "newLines": 3, "lines": lines});
        json!({"filePath": CART, "structuredPatch": [hunk]})
    };
    let write = json!({"file_path": CART, "content": "a\nd\n"});
    transcript.write_change(
        "Write",
        write.clone(),
        recorded(json!([" a", "-b", "-c", "+d"])),
    );
    let all = json!({"file_path": CART, "old_string": "x", "new_string": "y", "replace_all": true});
    transcript.write_change(
        "Edit",
        all,
        recorded(json!(["-x", "-x", "-x", "+y", "+y", "+y"])),
    );
    transcript.write_edit(CART, "one\r\ntwo\r\n", "");
    transcript.write_change("Write", write, Value::Null);
    let steps = ["a", "b"].map(|old| json!({"old_string": old, "new_string": "c"}));
    transcript.write_change(
        "MultiEdit",
        json!({"file_path": CART, "edits": steps}),
        Value::Null,
    );
    let call = transcript.write_tool_call(
        "Edit",
        json!({"file_path": CART, "old_string": "a", "new_string": "b"}),
    );
    transcript.write(
        "user",
        json!({"content": [{"type": "tool_result", "tool_use_id": call, "is_error": true}]}),
    );

    let expected = json!([
        [CART, "update", 1, 2, "@@ -1,3 +1,3 @@\n a\n-b\n-c\n+d\n"],
        [
            CART,
            "update",
            3,
            3,
            "@@ -1,3 +1,3 @@\n-x\n-x\n-x\n+y\n+y\n+y\n"
        ],
        [CART, "update", 0, 2, "@@\n-one\n-two\n"],
        [CART, null, 2, null, "@@ -0,0 +1,2 @@\n+a\n+d\n"],
        [CART, "update", 2, 2, "@@\n-a\n+c\n@@\n-b\n+c\n"],
    ]);
    assert_eq!(made_on(&machine), expected);
}

#[test]
fn a_codex_patch_gives_each_file_its_own_edit() {
    let record = |kind, payload| json!({"timestamp": "2026-01-01T10:00:00Z", "type": kind, "payload": payload});
    let call = |id, sections| {
        let input = format!("*** Begin Patch\n{sections}*** End Patch");
        record(
            "response_item",
            json!({"type": "custom_tool_call", "name": "apply_patch", "call_id": id, "input": input}),
        )
    };
    let output = |id| {
        record(
            "response_item",
            json!({"type": "custom_tool_call_output", "call_id": id, "output": "Success."}),
        )
    };
    let changes = json!({CART: {"type": "update", "unified_diff": HUNK}});
    let records = [
        record("session_meta", json!({"id": "s", "cwd": CWD})),
        call(
            "1",
            "*** Add File: a\n+new\n*** Delete File: b\n*** Update File: c\n*** Move to: d\n@@ def f():\n-x\n+y\n",
        ),
        output("1"),
        // Codex applies a patch itself when a shell command asks for one.
        record(
            "response_item",
            json!({"type": "function_call", "name": "shell", "call_id": "2"}),
        ),
        record(
            "event_msg",
            json!({"type": "patch_apply_end", "call_id": "2", "changes": changes}),
        ),
        output("2"),
    ];
    let expected = json!([
        [
            "/home/dev/shop/a",
            "create",
            1,
            0,
            "@@ -0,0 +1,1 @@\n+new\n"
        ],
        ["/home/dev/shop/b", "delete", 0, null, ""],
        ["/home/dev/shop/c", "delete", 0, 0, ""],
        ["/home/dev/shop/d", "create", 1, 1, "@@ def f():\n-x\n+y\n"],
        [CART, "update", 1, 1, HUNK],
    ]);
    assert_eq!(
        made_in(
            ".codex/archived_sessions/rollout-2026-01-01T10-00-00-s.jsonl",
            &records
        ),
        expected
    );
}

#[test]
fn pis_diffs_take_their_path_from_the_call() {
    let mut records = vec![json!({"type": "session", "id": "s", "cwd": CWD, "version": 3})];
    let numbered = "   ...\n  9 keep\n+10 new\n    ...\n-20 old\n 21 last";
    for (id, details) in [
        ("1", json!({"patch": format!("--- a\n+++ a\n{HUNK}")})),
        ("2", json!({"diff": numbered})),
        ("3", json!({})),
    ] {
        let arguments = json!({"path": "cart.py", "edits": [{"oldText": "a", "newText": "b"}]});
        let call = json!({"type": "toolCall", "id": id, "name": "edit", "arguments": arguments});
        records
            .push(json!({"type": "message", "message": {"role": "assistant", "content": [call]}}));
        records.push(json!({"type": "message", "message": {"role": "toolResult", "toolCallId": id, "details": details}}));
    }
    let expected = json!([
        [CART, "update", 1, 1, HUNK],
        [
            CART,
            "update",
            1,
            1,
            "@@ -9,1 +9,2 @@\n keep\n+new\n@@ -20,2 +21,1 @@\n-old\n last\n"
        ],
        [CART, "update", 1, 1, "@@\n-a\n+b\n"],
    ]);
    assert_eq!(
        made_in(
            ".pi/agent/sessions/--home-dev-shop--/2026-01-01T10-00-00-000Z_s.jsonl",
            &records
        ),
        expected
    );
}

#[test]
fn copilots_diff_counts_only_for_a_call_that_edits() {
    let diff = format!(
        "\ndiff --git a{CART} b{CART}\nindex 0000000..0000000 100644\n--- a{CART}\n+++ b{CART}\n{HUNK}"
    );
    let mut records =
        vec![json!({"type": "session.start", "data": {"sessionId": "s", "context": {"cwd": CWD}}})];
    for tool in ["view", "edit"] {
        let arguments = json!({"path": CART, "old_str": "a", "new_str": "b"});
        records.push(json!({"type": "tool.execution_start", "data": {"toolCallId": tool, "toolName": tool, "arguments": arguments}}));
        records.push(json!({"type": "tool.execution_complete", "data": {"toolCallId": tool, "result": {"content": "ok", "detailedContent": diff}}}));
    }
    assert_eq!(
        made_in(".copilot/session-state/s/events.jsonl", &records),
        json!([[CART, "update", 1, 1, HUNK]])
    );
}

#[test]
fn an_edit_that_a_fork_copied_belongs_to_the_original() {
    let machine = Machine::new();
    let mut original = machine.transcript(&["Add tax"]);
    original.write_edit(CART, "a", "b");
    let mut fork = machine.transcript(NO_PROMPTS);
    fork.append(fs::read(&original.path).unwrap());
    fork.write_prompts(&["Go on"]);
    let node = machine.serve(&[]);
    let history = node
        .owner()
        .get_when_indexed(&format!("/api/v1/edits?path={CART}"));
    assert_eq!(each(&history["edits"], "/session"), [original.id]);
}
