//! Lists, summaries and subagents.

use super::Reader;
use crate::support::*;

pub fn lists_are_filtered_and_paged_by_latest_activity(reader: Reader) {
    let machine = Machine::new();
    for (folder, minutes_ago) in [("a", 13 * 60), ("a/b", 3), ("a-b", 2), ("c", 1)] {
        let mut transcript = machine.transcript_in(&format!("{CWD}/{folder}"), NO_PROMPTS);
        transcript.minutes_ago = minutes_ago;
        transcript.write_prompts(&[folder]);
    }
    let deployment = reader.start(&machine);

    let all = vec!["c", "a-b", "a/b", "a"];
    let (ended, working) = match reader {
        // A transcript whose file is gone has ended.
        Reader::KeptAfterDeletion => (all.clone(), vec![]),
        _ => (vec!["a"], vec!["c", "a-b", "a/b"]),
    };
    for (query, titles) in [
        ("", all.clone()),
        ("runtime=claude-code", all.clone()),
        ("runtime=codex", vec![]),
        ("state=ended", ended),
        ("state=working", working),
        ("cwd=/home/dev/shop/a", vec!["a/b", "a"]),
        ("cwd=/home/dev/shop/a/", vec!["a/b", "a"]),
        ("cwd=/home/dev/shop/a&limit=1", vec!["a/b"]),
        ("cwd=%00", vec![]),
        ("parent=unknown", vec![]),
        ("parent=%00", vec![]),
        ("unknown=1", all.clone()),
    ] {
        assert_eq!(each(&deployment.list(query), "/title"), titles, "{query}");
    }

    let first = deployment.get("transcripts?limit=3").ok();
    assert_eq!(each(&first["transcripts"], "/title"), all[..3]);
    let unreachable = reader.is_fleet().then(|| json!([]));
    assert_fields(
        &first,
        json!({"indexing": false, "unreachable": unreachable}),
    );
    let next = first["next"].as_str().unwrap();
    let last = deployment
        .get(&format!("transcripts?limit=1&after={next}"))
        .ok();
    assert_eq!(each(&last["transcripts"], "/title"), ["a"]);
    assert_eq!(last.get("next"), None);
}

pub fn summaries_describe_the_transcript(reader: Reader) {
    let machine = Machine::new();
    let empty = machine.transcript(NO_PROMPTS);
    empty.append(format!("{}\n", json!({"type": "mode", "cwd": CWD})));
    let mut transcript = machine.transcript(&["Fix the total"]);
    transcript.append("not json\n{\"type\":\"novel\"}\n");
    let usage = json!({"input_tokens": 3, "output_tokens": 5});
    transcript.write(
        "assistant",
        json!({"model": "small", "content": "On it.", "usage": usage}),
    );
    let questions = json!({"questions": [{"question": "Round it?"}]});
    transcript.write_tool_call("AskUserQuestion", questions);
    machine.serve(&[]).register(&transcript.id).ok();
    let bytes = transcript.path.metadata().unwrap().len();
    let deployment = reader.start(&machine);

    let summary = deployment.summary(&transcript.id);
    let expected = json!({
        "id": transcript.id,
        "runtime": "claude-code",
        "path": transcript.path,
        "href": deployment.expected_href(&transcript.id),
        "workspace": reader.workspace(),
        "cwd": CWD,
        "model": "small",
        "title": "Fix the total",
        "total": 4,
        "bytes": bytes,
        "damaged": 1,
        "unknown": {"novel": 1},
        "usage": {"input": 3, "output": 5, "cacheRead": 0, "cacheWrite": 0},
        "parent": null,
        "subagents": [],
        "workItems": [REF],
    });
    assert_fields(&summary, expected);
    let state = match reader {
        Reader::KeptAfterDeletion => json!({"state": "ended", "fileGone": true}),
        _ => json!({"state": "waiting", "reason": "Round it?", "fileGone": null}),
    };
    assert_fields(&summary, state);
    assert_eq!(deployment.list("")[0], summary);

    assert_fields(
        &deployment.summary(&empty.id),
        json!({"total": 0, "title": null}),
    );
    assert_fields(
        &deployment.page(&empty.id, ""),
        json!({"lines": [], "cursor": 0}),
    );
}

pub fn subagents_are_listed_under_their_parent(reader: Reader) {
    let machine = Machine::new();
    let mut top = machine.transcript(&["go"]);
    let call = top.write_tool_call("Agent", json!({"prompt": "look"}));
    let mut child = top.subagent("a1", json!({"toolUseId": call}));
    let inner_call = child.write_tool_call("Agent", json!({"prompt": "deeper"}));
    let metadata = json!({"toolUseId": inner_call, "parentAgentId": "a1"});
    let mut grandchild = top.subagent("a2", metadata);
    grandchild.write_prompts(&["deeper"]);
    let deployment = reader.start(&machine);

    assert_eq!(each(&deployment.list(""), "/id"), [&*top.id]);
    for (parent, subagent, call_position) in [(&top, &child, 1), (&child, &grandchild, 0)] {
        let listed = deployment.list(&format!("parent={}", parent.id));
        assert_eq!(each(&listed, "/id"), [&*subagent.id]);
        assert_eq!(deployment.summary(&subagent.id)["parent"], parent.id);
        assert_eq!(
            deployment.summary(&parent.id)["subagents"],
            json!([subagent.id])
        );
        let entries = &deployment.page(&parent.id, "")["lines"];
        assert_eq!(entries[call_position]["subagent"], subagent.id);
    }
    assert_eq!(contents(&deployment.page(&grandchild.id, "")), ["deeper"]);
}

pub fn subagents_are_linked_to_their_call_when_they_appear(reader: Reader) {
    let machine = Machine::new();
    let mut top = machine.transcript(&["go"]);
    let call = top.write_tool_call("Agent", json!({"prompt": "look"}));
    top.write_reply("It runs in the background.");
    let deployment = reader.start(&machine);
    let before = deployment.page(&top.id, "");
    assert_eq!(before["lines"][1].get("subagent"), None);
    assert_eq!(deployment.summary(&top.id)["state"], "idle");

    let mut child = top.subagent("a1", json!({"toolUseId": call}));
    child.write_prompts(&["look"]);
    deployment.sync(&child);
    let after = deployment.page(&top.id, "");
    assert_eq!(after["lines"][1]["subagent"], child.id);
    assert_eq!(after["epoch"], before["epoch"]);
    assert_eq!(
        deployment.get_in(&top.id, "lines/1").ok()["subagent"],
        child.id
    );
    assert_eq!(each(&deployment.list(""), "/state"), ["working"]);
}

pub fn workspaces_hide_transcripts_from_other_directories(reader: Reader) {
    let machine = Machine::new();
    let inside = machine.transcript(&["needle"]);
    let outside = machine.transcript_in("/home/dev-shop", &["needle"]);
    let mut subagent = outside.subagent("a", json!({}));
    subagent.write_prompts(&["needle"]);
    let deployment = reader.start(&machine);
    let client = deployment.client();

    let listed = client.get(&format!("{SHOP}/transcripts")).ok();
    assert_eq!(
        each(&listed["transcripts"], "/href"),
        [format!("{SHOP}/transcripts/{}", inside.id)]
    );
    let children = client
        .get(&format!("{SHOP}/transcripts?parent={}", outside.id))
        .ok();
    assert_eq!(children["transcripts"], json!([]));
    let hits = search_hits(&client, &format!("{SHOP}/search?q=needle"));
    assert_eq!(each(&hits.into(), "/session"), [&*inside.id]);

    // The error must not reveal that the transcript exists.
    for template in [
        "transcript?session=ID",
        "transcripts/ID",
        "transcripts/ID/lines",
        "transcripts/ID/lines/0",
        "transcripts/ID/lines/0/images/0",
        "transcripts/ID/records",
        "transcripts/ID/stream",
        "transcripts/ID/export",
    ] {
        let error_for = |id: &str| {
            let route = template.replace("ID", id);
            client.get(&format!("{SHOP}/{route}")).refused(404)
        };
        assert_eq!(error_for(&outside.id), error_for("unknown"), "{template}");
        assert_eq!(error_for(&subagent.id), error_for("unknown"), "{template}");
    }
}

pub fn a_subagent_whose_parent_is_gone_is_listed_at_the_top(reader: Reader) {
    let machine = Machine::new();
    let parent = machine.transcript(&["Delegate"]);
    let mut orphan = parent.subagent("a1", json!({}));
    orphan.write_prompts(&["Look"]);
    std::fs::remove_file(&parent.path).unwrap();
    let listed = reader.start(&machine).list("");
    assert_eq!(each(&listed, "/id"), [&*orphan.id]);
    assert_fields(&listed[0], json!({"parent": parent.id, "parentGone": true}));
}
