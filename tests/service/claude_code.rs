//! What Claude Code's records become.

use std::fs;

use crate::support::*;

#[test]
fn large_output_and_images_come_on_request() {
    let machine = Machine::new();
    machine.load_claude_fixture("2.1.358-print");
    let service = machine.serve(&[]);
    let with = |number, field| {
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
    let whole = service.owner().get(&with(4, "cut")).ok();
    assert_eq!(
        (whole["content"].as_str(), whole.get("cut")),
        (Some(&*fs::read_to_string(&side_file).unwrap()), None)
    );

    fs::write(machine.home.join("secret.txt"), "secret").unwrap();
    fs::remove_file(&side_file).unwrap();
    std::os::unix::fs::symlink(machine.home.join("secret.txt"), side_file).unwrap();
    assert!(
        service.owner().get(&with(4, "cut")).ok()["content"]
            .as_str()
            .unwrap()
            .starts_with("<persisted-output>")
    );

    let image = service
        .owner()
        .get(&format!("{}/images/0", with(5, "images")));
    assert_eq!(
        (image.header("content-type"), &image.body[..4]),
        (Some("image/png"), &b"\x89PNG"[..])
    );
    assert!(
        image
            .header("content-security-policy")
            .unwrap()
            .contains("sandbox")
    );
    service
        .owner()
        .get(&format!("{}/images/1", with(5, "images")))
        .refused(404);
}

#[test]
fn whole_records_are_saved_from_damage() {
    let machine = Machine::new();
    let mut transcript = machine.transcript(&["first"]);
    let [a, b, c, d, twice, half] =
        ["a", "b", "c", "d", "twice", "half @"].map(|text| transcript.prompt_record(text));
    let half = half.replace('@', "\\ud83d");
    transcript.append(format!("{a}{b}\n\0\0\0{c}\n{{\"type\":\"mode\",\"mo{d}\n{twice}\n{twice}\n{{\"type\":\"new\"}}\n{half}\n"));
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
    assert_eq!(
        (&summary["damaged"], &summary["unknown"]),
        (&json!(2), &json!({"new": 1}))
    );
}

#[test]
fn a_subagent_hangs_on_the_call_that_started_it_at_any_depth() {
    let machine = Machine::new();
    let mut top = machine.transcript(&["go"]);
    let call = top.write_tool_call("Agent", json!({"prompt": "look"}));
    top.write_reply("It runs in the background.");
    let service = machine.serve(&[]);
    let owner = service.owner();
    assert_eq!(
        (
            owner.entries(&top.id)[1].get("subagent"),
            &owner.summary(&top.id)["state"]
        ),
        (None, &json!("idle"))
    );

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
