//! The current build works together with an earlier release, since nodes and gateways are
//! upgraded separately and in either order.
//!
//! These tests need that release's binary, so they are run by hand:
//!
//! ```sh
//! LOGGIA_RELEASED_BINARY=/path/to/loggia cargo test --test service released_binary -- --ignored
//! ```

use std::fs;

use crate::support::*;

const INSTRUCTIONS: &str = "\
Set LOGGIA_RELEASED_BINARY to the path of an earlier release's `loggia` binary. To build one, check \
out that release in another folder and run `cargo build` there. Then run:
  LOGGIA_RELEASED_BINARY=/path/to/loggia cargo test --test service released_binary -- --ignored";

/// The recordings of which this version makes other entries. 0.1.0 did not name Copilot CLI's
/// subagents.
const CORRECTED: [&str; 1] = ["fcd84317-2f89-476e-be61-67a1e7297ee6"];

#[derive(Clone, Copy, Debug)]
enum Build {
    Released,
    Current,
}

use Build::{Current, Released};

impl Build {
    fn path(self) -> String {
        match self {
            Current => env!("CARGO_BIN_EXE_loggia").into(),
            Released => {
                let Ok(given) = std::env::var("LOGGIA_RELEASED_BINARY") else {
                    panic!("{INSTRUCTIONS}");
                };
                // Commands run in a scratch home, where a relative path would not be found.
                match fs::canonicalize(&given) {
                    Ok(path) => path.to_str().unwrap().into(),
                    Err(error) => panic!("{given}: {error}\n{INSTRUCTIONS}"),
                }
            }
        }
    }

    fn machine(self) -> Machine {
        let mut machine = Machine::new();
        machine.binary = self.path();
        machine
    }
}

/// Writes a session that has a tool call, a subagent and token usage.
fn write_session(machine: &Machine) -> Transcript {
    let mut transcript = machine.transcript(&["Fix the café's total"]);
    let call = transcript.write_tool_call("Agent", json!({"prompt": "Look"}));
    transcript
        .subagent("a1", json!({"toolUseId": call}))
        .write_prompts(&["Look"]);
    write_response(&mut transcript, "first response");
    transcript
}

/// Writes one entry, which used 5 output tokens.
fn write_response(transcript: &mut Transcript, text: &str) {
    let usage = json!({"output_tokens": 5});
    let message = json!({"id": text, "model": "small", "content": text, "usage": usage});
    transcript.write("assistant", message);
}

/// What a client of the workspace `shop` relies on. Fields that a release may add are left out.
#[derive(Debug, PartialEq)]
struct Observed {
    /// The id, epoch and number of entries of each transcript, subagents included.
    transcripts: Vec<[Value; 3]>,
    feed_epoch: Value,
    feed_total: u64,
    /// The session, number and content of each entry in the feed.
    feed: Vec<[Value; 3]>,
    usage: Vec<Value>,
}

fn observe(client: &Bearer) -> Observed {
    let listed = client.get_when_indexed(&format!("{SHOP}/transcripts?limit=1000"));
    let mut ids = each(&listed["transcripts"], "/id");
    let mut transcripts = Vec::new();
    while let Some(id) = ids.pop() {
        let href = format!("{SHOP}/transcripts/{}", id.as_str().unwrap());
        ids.extend(each(&client.get(&href).ok()["subagents"], ""));
        let page = client.get(&format!("{href}/lines?limit=1")).ok();
        transcripts.push([id, page["epoch"].clone(), page["total"].clone()]);
    }
    transcripts.sort_by_key(|[id, ..]| id.to_string());
    let feed_page = client.get(FEED).ok();
    let entries = each(&client.read_all_pages(&format!("{FEED}?"), 0), "");
    let identify = |entry: &Value| ["session", "n", "content"].map(|field| entry[field].clone());
    Observed {
        transcripts,
        feed_epoch: feed_page["epoch"].clone(),
        feed_total: feed_page["total"].as_u64().unwrap(),
        feed: entries.iter().map(identify).collect(),
        usage: each(&client.get(&format!("{SHOP}/usage")).ok()["rows"], "/usage"),
    }
}

impl Observed {
    /// Checks that the only change since `before` is one `write_response` to the transcript `id`.
    #[track_caller]
    fn assert_one_response_added(&self, before: &Self, id: &str) {
        let mut transcripts = before.transcripts.clone();
        let [.., total] = transcripts
            .iter_mut()
            .find(|[each, ..]| each == id)
            .unwrap();
        *total = json!(total.as_u64().unwrap() + 1);
        assert_eq!(self.transcripts, transcripts);
        assert_eq!(self.feed_epoch, before.feed_epoch);
        assert_eq!(self.feed_total, before.feed_total + 1);
        assert_eq!(self.feed.split_last().unwrap().1, before.feed);
        assert_eq!(self.output_tokens(), before.output_tokens() + 5);
    }

    fn output_tokens(&self) -> u64 {
        self.usage
            .iter()
            .map(|usage| usage["output"].as_u64().unwrap())
            .sum()
    }
}

/// Runs `loggia push` with this build, and returns its report of what it sent.
fn push_with(build: Build, machine: &mut Machine, gateway: &Service, token: &str) -> String {
    machine.binary = build.path();
    // A release refuses a data folder that a newer one has migrated.
    machine.data = machine.home.join(format!("data-{build:?}"));
    let output = machine.push(&gateway.url, token);
    let report = String::from_utf8(output.stderr.clone()).unwrap();
    stdout(output);
    report
}

/// Pushes with each of `builds` in turn. Only a downgrade may make a push repeat anything.
fn check_that_pushes_resume(gateway_build: Build, builds: &[Build]) {
    let gateway_machine = gateway_build.machine();
    let token = gateway_machine.run_ok("workspace add shop --push");
    let gateway = gateway_machine.gateway(&[]);
    let client = gateway.with_token(&token);
    let mut machine = Machine::new();
    for (runtime, version) in [
        ("claude-code", "2.1.358-print"),
        ("codex", "0.177.3-tui"),
        ("copilot-cli", "1.0.102"),
        ("gemini-cli", "0.72.0"),
        ("pi", "1.10.0"),
    ] {
        machine.load_fixture(runtime, version);
    }
    let mut transcript = write_session(&machine);
    let mut push = |build| push_with(build, &mut machine, &gateway, &token);

    push(builds[0]);
    let mut before = observe(&client);
    assert!(before.transcripts.len() > 20);
    for &build in &builds[1..] {
        let report = push(build);
        let resumed = observe(&client);
        if matches!(build, Released) {
            // The release does not know this version's numbering, so it sends every file again.
            let sizes = |observed: &Observed| -> Vec<_> {
                let transcripts = observed.transcripts.iter();
                transcripts
                    .map(|[id, _, total]| [id.clone(), total.clone()])
                    .collect()
            };
            assert_eq!(sizes(&resumed), sizes(&before));
            before = observe(&client);
        } else if matches!(gateway_build, Current) {
            // A current gateway takes this version's corrections, which give their transcripts new
            // epochs and leave the feed and the usage alone.
            let pairs = before.transcripts.iter_mut().zip(&resumed.transcripts);
            for (before, now) in
                pairs.filter(|(_, [id, ..])| CORRECTED.iter().any(|each| id == each))
            {
                assert_ne!(before[1], now[1]);
                before.clone_from(now);
            }
        } else {
            assert!(report.contains("with 0 new entries"), "{report}");
        }
        assert_eq!(resumed, before);

        write_response(&mut transcript, &format!("pushed by {build:?}"));
        let report = push(build);
        assert!(report.contains("with 1 new entry"), "{report}");
        let after = observe(&client);
        after.assert_one_response_added(&before, &transcript.id);
        before = after;
    }
}

#[test]
#[ignore = "needs LOGGIA_RELEASED_BINARY"]
fn the_current_build_resumes_the_releases_push() {
    for gateway_build in [Current, Released] {
        check_that_pushes_resume(gateway_build, &[Released, Current]);
    }
}

#[test]
#[ignore = "needs LOGGIA_RELEASED_BINARY"]
fn a_downgraded_node_sends_its_files_once_more_and_then_resumes() {
    for gateway_build in [Current, Released] {
        check_that_pushes_resume(gateway_build, &[Current, Released]);
    }
}

fn check_remote_workspace(node_build: Build, gateway_build: Build) {
    let machine = node_build.machine();
    let gateway_machine = gateway_build.machine();
    let token = gateway_machine.run_ok("workspace add shop");
    let read_token = gateway_machine.run_ok("token create --role read");
    let mut transcript = write_session(&machine);
    let gateway = gateway_machine.gateway(&[]);
    let node = machine.join(&gateway, "shop", &token);
    let client = gateway.with_token(&read_token);

    let before = observe(&node.with_token(&token));
    assert_eq!(observe(&client), before);
    assert_eq!(observe(&gateway.with_token(&token)), before);
    assert_eq!(each(&client.list(""), "/id"), [&*transcript.id]);
    assert_eq!(search_hits(&client, "/api/v1/search?q=café").len(), 1);
    let href = format!("{SHOP}/transcripts/{}", transcript.id);
    assert_eq!(client.get(&format!("{href}/records")).ok()["totalLines"], 3);
    assert_eq!(
        client.get(&format!("{href}/lines/2")).ok()["content"],
        "first response"
    );
    assert_eq!(
        client.get(&format!("{SHOP}/memories")).ok()["entries"],
        json!([])
    );

    let mut feed = client.stream(&format!("{FEED}/stream"));
    let mut changes = client.stream("/api/v1/changes");
    write_response(&mut transcript, "second response");
    assert_eq!(feed.next_contents(1), ["second response"]);
    changes.wait_for_summary(&transcript.id, |summary| summary["total"] == 4);
    observe(&client).assert_one_response_added(&before, &transcript.id);
}

#[test]
#[ignore = "needs LOGGIA_RELEASED_BINARY"]
fn a_released_node_joins_the_current_gateway() {
    check_remote_workspace(Released, Current);
}

#[test]
#[ignore = "needs LOGGIA_RELEASED_BINARY"]
fn a_released_nodes_sessions_can_be_reviewed() {
    let machine = Released.machine();
    let mut transcript = machine.transcript(&["Add tax"]);
    transcript.write_edit("cart.py", "net", "net + tax");
    transcript.write_usage("claude-haiku-4-5", json!({"output_tokens": 1000}));
    let gateway_machine = Current.machine();
    let tokens = ["shop --push", "live"]
        .map(|workspace| gateway_machine.run_ok(&format!("workspace add {workspace}")));
    let read_token = gateway_machine.run_ok("token create --role read");
    let gateway = gateway_machine.gateway(&[]);
    let client = gateway.with_token(&read_token);
    stdout(machine.push(&gateway.url, &tokens[0]));
    let _node = machine.join(&gateway, "live", &tokens[1]);

    let files = json!([{"path": format!("{CWD}/cart.py"), "added": 1, "removed": 1, "n": 1}]);
    for workspace in ["shop", "live"] {
        let href = format!("/workspaces/{workspace}/transcripts/{}", transcript.id);
        assert_eq!(client.get(&format!("{href}/outline")).ok()["files"], files);
    }
    let pushed = client
        .get(&format!("{SHOP}/transcripts/{}", transcript.id))
        .ok();
    assert_fields(&pushed, json!({"project": CWD, "listPriceUsd": 0.005}));
    assert_eq!(
        client.get(&shop_lines(&transcript.id)).ok()["lines"][1]["edits"][0]["added"],
        1
    );
    assert_eq!(
        client
            .get(&format!("/api/v1/overview?project={CWD}&q=tax"))
            .ok()["total"],
        2
    );
    let history = client.get(&format!("/api/v1/edits?path={CWD}")).ok();
    assert_eq!(each(&history["edits"], "/workspace"), ["shop"]);
    assert_eq!(history["unreachable"], json!(["live"]));
}

#[test]
#[ignore = "needs LOGGIA_RELEASED_BINARY"]
fn a_current_node_joins_the_released_gateway() {
    check_remote_workspace(Current, Released);
}

#[test]
#[ignore = "needs LOGGIA_RELEASED_BINARY"]
fn a_released_nodes_data_folder_keeps_its_epochs_and_feed_positions() {
    let mut machine = Released.machine();
    let token = machine.add_local_workspace();
    let mut transcript = write_session(&machine);
    let node = machine.serve(&["--keep"]);
    let mut feed = node
        .with_token(&token)
        .stream(&format!("{FEED}/stream?since=0"));
    feed.next_contents(3);
    // After a rewrite, neither the epoch nor the feed could be rebuilt from the files alone.
    let mut rewritten = machine.transcript(&["before the rewrite"]);
    feed.next_contents(1);
    rewritten.replace(&["after the rewrite"]);
    feed.next_contents(1);
    let before = observe(&node.with_token(&token));
    assert!(node.terminate().success());

    machine.binary = Current.path();
    let node = machine.serve(&["--keep"]);
    let client = node.with_token(&token);
    assert_eq!(observe(&client), before);
    let mut feed = client.resume(&format!("{FEED}/stream"), &feed.last_id);
    write_response(&mut transcript, "after the upgrade");
    assert_eq!(feed.next_contents(1), ["after the upgrade"]);
    observe(&client).assert_one_response_added(&before, &transcript.id);
    machine.run_ok("audit verify");
}

#[test]
#[ignore = "needs LOGGIA_RELEASED_BINARY"]
fn a_released_gateways_data_folder_keeps_its_epochs_and_feed_positions() {
    let mut gateway_machine = Released.machine();
    let token = gateway_machine.run_ok("workspace add shop --push");
    let machine = Released.machine();
    let mut transcript = write_session(&machine);
    let gateway = gateway_machine.gateway(&[]);
    stdout(machine.push(&gateway.url, &token));
    let before = observe(&gateway.with_token(&token));
    assert!(gateway.terminate().success());

    gateway_machine.binary = Current.path();
    let gateway = gateway_machine.gateway(&[]);
    let client = gateway.with_token(&token);
    assert_eq!(observe(&client), before);
    write_response(&mut transcript, "after the upgrade");
    stdout(machine.push(&gateway.url, &token));
    observe(&client).assert_one_response_added(&before, &transcript.id);
    gateway_machine.run_ok("audit verify");
}
