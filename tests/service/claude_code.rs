//! Claude Code's format: side files, images, damaged records and subagents.

use std::fs;

use crate::support::*;

#[test]
fn large_outputs_and_images_are_served_by_their_own_routes() {
    let machine = Machine::new();
    machine.load_claude_fixture("2.1.358-print");
    let service = machine.serve(&[]);
    // The path of the first entry in a recorded session that has this field.
    let entry_with = |number, field| {
        let entries = service.owner().entries(&scenario(number));
        let entry = entries
            .as_array()
            .unwrap()
            .iter()
            .find(|entry| entry.get(field).is_some())
            .unwrap();
        format!(
            "/api/v1/transcripts/{}/lines/{}",
            scenario(number),
            entry["n"]
        )
    };
    let side_file = machine.root.join(format!(
        "-home-dev-shop/{}/tool-results/bff72riuk.txt",
        scenario(4)
    ));
    let whole = service.owner().get(&entry_with(4, "cut")).ok();
    assert_eq!(
        whole["content"].as_str(),
        Some(&*fs::read_to_string(&side_file).unwrap())
    );
    assert_eq!(whole.get("cut"), None);

    fs::write(machine.home.join("secret.txt"), "secret").unwrap();
    fs::remove_file(&side_file).unwrap();
    symlink(machine.home.join("secret.txt"), side_file).unwrap();
    assert!(
        service.owner().get(&entry_with(4, "cut")).ok()["content"]
            .as_str()
            .unwrap()
            .starts_with("<persisted-output>")
    );

    let image = service
        .owner()
        .get(&format!("{}/images/0", entry_with(5, "images")));
    assert_eq!(image.header("content-type"), Some("image/png"));
    assert_eq!(image.body[..4], b"\x89PNG"[..]);
    assert!(
        image
            .header("content-security-policy")
            .unwrap()
            .contains("sandbox")
    );
    service
        .owner()
        .get(&format!("{}/images/1", entry_with(5, "images")))
        .refused(404);
}

#[test]
fn complete_records_are_recovered_from_damaged_lines() {
    let machine = Machine::new();
    let mut transcript = machine.transcript(&["first"]);
    let [a, b, c, d, twice, half] =
        ["a", "b", "c", "d", "twice", "half @"].map(|text| transcript.prompt_record(text));
    let half = half.replace('@', "\\ud83d");
    let lines = [
        // Two records with no newline between them.
        format!("{a}{b}"),
        // Zeros before a record, as a crash can leave.
        format!("\0\0\0{c}"),
        // A record that was cut off, followed by a complete one.
        format!("{{\"type\":\"mode\",\"mo{d}"),
        twice.clone(),
        twice,
        r#"{"type":"new"}"#.into(),
        // Half of a surrogate pair.
        half,
    ];
    transcript.append(lines.join("\n") + "\n");
    let service = machine.serve(&[]);
    assert_eq!(
        contents(&service.owner().entries(&transcript.id)),
        [
            "first",
            "a",
            "b",
            "3 unreadable bytes, starting with zeros",
            "c",
            "{\"type\":\"mode\",\"mo",
            "d",
            "twice",
            "half \u{fffd}"
        ]
    );
    let summary = service.owner().summary(&transcript.id);
    assert_eq!(summary["damaged"], 2);
    assert_eq!(summary["unknown"], json!({"new": 1}));
}

#[test]
fn a_subagent_is_linked_to_the_call_that_started_it_at_any_depth() {
    let machine = Machine::new();
    let mut top = machine.transcript(&["go"]);
    let call = top.write_tool_call("Agent", json!({"prompt": "look"}));
    top.write_reply("It runs in the background.");
    let service = machine.serve(&[]);
    let owner = service.owner();
    assert_eq!(owner.entries(&top.id)[1].get("subagent"), None);
    assert_eq!(owner.summary(&top.id)["state"], "idle");

    let mut child = top.subagent("a1", json!({"toolUseId": call}));
    let inner_call = child.write_tool_call("Agent", json!({"prompt": "deeper"}));
    child.write_reply("Started.");
    let mut grandchild = top.subagent(
        "a2",
        json!({"toolUseId": inner_call, "parentAgentId": "a1"}),
    );
    grandchild.write_prompts(&["deeper"]);
    assert_eq!(owner.summary(&grandchild.id)["parent"], child.id);
    assert_eq!(owner.entries(&child.id)[0]["subagent"], grandchild.id);
    assert_eq!(owner.entries(&top.id)[1]["subagent"], child.id);
    assert_eq!(
        each(&owner.list(&format!("parent={}", top.id)), "/id"),
        [&*child.id]
    );
    assert_eq!(each(&owner.list(""), "/state"), ["working"]);
}
