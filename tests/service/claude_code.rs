//! What Claude Code's records become.

use std::fs;

use crate::support::*;

const VERSIONS: [&str; 4] = ["2.1.358-print", "2.1.358-tui", "2.1.358-move-and-gc", "2.1.50"];

/// Each transcript's summary and entries, subagents included, less what depends on the machine or the day.
fn read_all(owner: &Bearer) -> Vec<(Value, Value)> {
    let mut ids = each(&owner.list(""), "/id");
    let mut all = Vec::new();
    while let Some(id) = ids.pop() {
        let mut summary = owner.summary(id.as_str().unwrap());
        ids.extend(each(&summary["subagents"], ""));
        summary.as_object_mut().unwrap().retain(|key, _| {
            !["path", "href", "bytes", "state", "inferred", "reason", "since"]
                .contains(&key.as_str())
        });
        all.push((summary, owner.entries(id.as_str().unwrap())));
    }
    all
}

#[test]
fn recorded_sessions_read_as_they_happened() {
    for version in VERSIONS {
        let machine = Machine::new();
        machine.load(version);
        let mut text = String::new();
        for (summary, mut entries) in read_all(&machine.serve(&[]).owner()) {
            assert_eq!((&summary["unknown"], &summary["damaged"]), (&json!({}), &json!(0)));
            text += &format!("\n{summary}\n");
            for entry in entries.as_array_mut().unwrap() {
                entry["content"] =
                    entry["content"].as_str().unwrap().chars().take(70).collect::<String>().into();
                entry["tool"] = entry["tool"]["kind"].take();
                entry.as_object_mut().unwrap().retain(|key, value| {
                    !["session", "time"].contains(&key.as_str()) && !value.is_null()
                });
                text += &format!("{entry}\n");
            }
        }
        insta::assert_snapshot!(version, text);
    }
}

#[test]
fn a_file_as_people_save_it_reads_the_same() {
    let machine = Machine::new();
    machine.load("2.1.358-tui");
    let service = machine.serve(&[]);
    let (clean, path) = (
        read_all(&service.owner()),
        machine.root.join(format!("-home-dev-shop/{}.jsonl", scenario(21))),
    );
    let text = fs::read_to_string(&path).unwrap();
    for saved in [
        format!("\u{feff}{text}"),
        text.replace('\n', "\r\n"),
        text.replace('\n', "\n\n \t\n"),
        text.trim_end().into(),
    ] {
        fs::write(&path, saved).unwrap();
        service.owner().summary(&scenario(21));
        assert_eq!(read_all(&service.owner()), clean);
    }
}

#[test]
fn large_output_and_images_come_on_request() {
    let machine = Machine::new();
    machine.load("2.1.358-print");
    let service = machine.serve(&[]);
    let with = |number, field| {
        let entries = service.owner().entries(&scenario(number));
        let entry =
            entries.as_array().unwrap().iter().find(|entry| entry.get(field).is_some()).unwrap();
        format!("/api/v1/transcripts/{}/lines/{}", scenario(number), entry["n"])
    };
    let side_file =
        machine.root.join(format!("-home-dev-shop/{}/tool-results/bff72riuk.txt", scenario(4)));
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

    let image = service.owner().get(&format!("{}/images/0", with(5, "images")));
    assert_eq!(
        (image.header("content-type"), &image.body[..4]),
        (Some("image/png"), &b"\x89PNG"[..])
    );
    assert!(image.header("content-security-policy").unwrap().contains("sandbox"));
    service.owner().get(&format!("{}/images/1", with(5, "images"))).refused(404);
}

#[test]
fn an_image_that_could_hold_a_script_is_not_served() {
    let machine = Machine::new();
    let mut transcript = machine.transcript(&[""; 0]);
    transcript.write("user", json!({"content": [{"type": "image", "source": {"media_type": "image/svg+xml", "data": "PHN2Zy8+"}}]}));
    machine
        .serve(&[])
        .owner()
        .get(&format!("/api/v1/transcripts/{}/lines/0/images/0", transcript.id))
        .refused(404);
}

#[test]
fn whole_records_are_saved_from_damage() {
    let machine = Machine::new();
    let mut transcript = machine.transcript(&["first"]);
    let [a, b, c, d, twice, half] =
        ["a", "b", "c", "d", "twice", "half @"].map(|text| transcript.prompt(text));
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
    assert_eq!((&summary["damaged"], &summary["unknown"]), (&json!(2), &json!({"new": 1})));
}

#[test]
fn a_subagent_hangs_on_the_call_that_started_it_at_any_depth() {
    let machine = Machine::new();
    let mut top = machine.transcript(&["go"]);
    let call = top.call("Agent", json!({"prompt": "look"}));
    top.answer("It runs in the background.");
    let service = machine.serve(&[]);
    let owner = service.owner();
    assert_eq!(
        (owner.entries(&top.id)[1].get("subagent"), &owner.summary(&top.id)["state"]),
        (None, &json!("idle"))
    );

    let mut child = top.subagent("a1", json!({"toolUseId": call}));
    let inner_call = child.call("Agent", json!({"prompt": "deeper"}));
    child.answer("Started.");
    let mut grandchild =
        top.subagent("a2", json!({"toolUseId": inner_call, "parentAgentId": "a1"}));
    grandchild.say(&["deeper"]);
    assert_eq!(owner.summary(&grandchild.id)["parent"], child.id);
    assert_eq!(owner.entries(&child.id)[0]["subagent"], grandchild.id);
    assert_eq!(owner.entries(&top.id)[1]["subagent"], child.id);
    assert_eq!(each(&owner.list(&format!("parent={}", top.id)), "/id"), [&*child.id]);
    assert_eq!(each(&owner.list(""), "/state"), ["working"]);
}
