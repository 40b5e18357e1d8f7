//! An upgrade from a release that read some records differently corrects those transcripts, and
//! leaves the others, the feeds and the usage totals alone.
//!
//! `tests/fixtures/upgrade` has a home folder, and the data folder that release 0.1.0 made from it.

use std::{fs, io::Write};

use crate::support::*;

/// A transcript of which 0.1.0 made the same entries.
const UNCHANGED: &str = "22222222-2222-4222-8222-222222222222";
/// A transcript with a teammate's message, which 0.1.0 showed as the person's own words.
const CORRECTED: &str = "11111111-1111-4111-8111-111111111111";
/// The workspace `here` is local, and `shop` is pushed.
const WORKSPACES: [&str; 2] = ["/workspaces/here", SHOP];

fn observe(owner: &Bearer, workspace: &str) -> Value {
    let lines = |id| {
        owner
            .get(&format!("{workspace}/transcripts/{id}/lines"))
            .ok()
    };
    let feed = owner.get(&format!("{workspace}/transcript")).ok();
    let usage = owner.get_when_indexed(&format!("{workspace}/usage"));
    let input = each(&usage["rows"], "/usage/input");
    json!({
        "unchangedEpoch": lines(UNCHANGED)["epoch"],
        "correctedEpoch": lines(CORRECTED)["epoch"],
        "correctedTypes": each(&lines(CORRECTED)["lines"], "/type"),
        "feedEpoch": feed["epoch"],
        "feedTotal": feed["total"],
        "inputTokens": input.iter().filter_map(Value::as_u64).sum::<u64>(),
    })
}

/// Pushes the machine's transcripts from a data folder of its own, as another node would.
fn push(machine: &Machine, service: &Service, token: &str) {
    let mut command = machine.command(&["push", "--workspace", "shop", "--all"]);
    command.args(["--join", &service.url, "--data-dir", "pusher"]);
    stdout(command.env("LOGGIA_TOKEN", token).checked_output());
}

fn append_prompt(machine: &Machine, id: &str) {
    let record = json!({
        "type": "user",
        "sessionId": id,
        "timestamp": jiff::Timestamp::now(),
        "message": {"content": format!("more in {id}")},
    });
    let path = machine.root.join(format!("-home-dev-shop/{id}.jsonl"));
    let mut file = fs::File::options().append(true).open(path).unwrap();
    file.write_all(format!("{record}\n").as_bytes()).unwrap();
}

/// Returns a machine as 0.1.0 left it, and what that release answered there.
fn machine_of_the_release() -> (Machine, Value) {
    let machine = Machine::new();
    copy(&fixture("upgrade/home"), &machine.home);
    copy(&fixture("upgrade/data"), &machine.data);
    let saved = fs::read(fixture("upgrade/saved.json")).unwrap();
    (machine, serde_json::from_slice(&saved).unwrap())
}

#[test]
fn an_upgrade_corrects_entries_and_usage_and_repeats_nothing_in_a_feed() {
    let (machine, saved) = machine_of_the_release();
    let token = saved["token"].as_str().unwrap();
    let service = machine.serve(&["--keep", "--audit-days", "99999"]);
    let owner = service.owner();

    // The second push finds nothing left to correct.
    for _ in 0..2 {
        push(&machine, &service, token);
        for workspace in WORKSPACES {
            let (before, now) = (&saved[workspace], observe(&owner, workspace));
            for same in ["unchangedEpoch", "feedEpoch", "feedTotal"] {
                assert_eq!(now[same], before[same], "{same} of {workspace}");
            }
            assert_ne!(now["correctedEpoch"], before["correctedEpoch"]);
            assert_eq!(before["correctedTypes"], json!(["user", "agent", "user"]));
            assert_eq!(now["correctedTypes"], json!(["user", "agent", "system"]));
            // 0.1.0 also counted the tokens that a Codex subagent had copied from its parent.
            assert_eq!(before["inputTokens"], 1530);
            assert_eq!(now["inputTokens"], 1130, "{workspace}");
        }
    }

    for (added, id) in (0..).zip([CORRECTED, UNCHANGED]) {
        append_prompt(&machine, id);
        push(&machine, &service, token);
        for workspace in WORKSPACES {
            let since = saved[workspace]["feedTotal"].as_u64().unwrap() + added;
            let page = owner.get(&format!("{workspace}/transcript?since={since}&wait=20"));
            assert_eq!(
                contents(&page.ok()),
                [format!("more in {id}")],
                "{workspace}"
            );
        }
    }
}

#[test]
fn a_corrected_transcript_that_grew_before_the_upgrade_adds_only_its_new_entries_to_a_feed() {
    let (machine, saved) = machine_of_the_release();
    append_prompt(&machine, CORRECTED);
    let service = machine.serve(&["--keep", "--audit-days", "99999"]);
    push(&machine, &service, saved["token"].as_str().unwrap());
    for workspace in WORKSPACES {
        let since = &saved[workspace]["feedTotal"];
        let page = service
            .owner()
            .get(&format!("{workspace}/transcript?since={since}&wait=20"));
        assert_eq!(
            contents(&page.ok()),
            [format!("more in {CORRECTED}")],
            "{workspace}"
        );
    }
}

#[test]
#[ignore = "it writes the fixture, and needs release 0.1.0 in LOGGIA_RELEASED_BINARY"]
fn write_the_data_of_the_release() {
    let mut machine = Machine::new();
    machine.binary = std::env::var("LOGGIA_RELEASED_BINARY").unwrap();
    machine.run_ok(&format!("workspace add here --cwd {CWD}"));
    let token = machine.run_ok("workspace add shop --push");
    let service = machine.serve(&["--keep", "--no-search"]);
    let owner = service.owner();
    // Every transcript that appears after the feed has begun joins it.
    owner.get("/workspaces/here/transcript").ok();
    copy(&fixture("upgrade/home"), &machine.home);
    wait_until(|| machine.count("SELECT count(*) FROM archive_transcripts") == 4);
    push(&machine, &service, &token);
    let mut saved = json!({"token": token});
    for workspace in WORKSPACES {
        saved[workspace] = observe(&owner, workspace);
    }
    service.terminate();
    fs::write(fixture("upgrade/saved.json"), format!("{saved:#}\n")).unwrap();
    fs::create_dir(fixture("upgrade/data")).unwrap();
    for name in ["loggia.db", "audit.key", "owner.token"] {
        copy(
            &machine.data.join(name),
            &fixture("upgrade/data").join(name),
        );
    }
}
