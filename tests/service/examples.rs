//! Runs the example clients in `examples/` against a node and against a gateway.

use std::process::Command;

use crate::support::*;

fn program(name: &str) -> Command {
    let mut command = Command::new(name);
    command
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .current_dir(env!("CARGO_MANIFEST_DIR"));
    command
}

/// Starts each example whose tools are installed.
fn start_examples(url: &str, token: &str) -> Vec<Process> {
    let examples = [
        (
            "bash",
            "command -v curl && command -v jq",
            "examples/poll.sh",
        ),
        ("python3", "import httpx", "examples/consume.py"),
    ];
    let start = |(interpreter, check, path)| {
        if !program(interpreter)
            .args(["-c", check])
            .output()
            .is_ok_and(|output| output.status.success())
        {
            skip(&format!("{path}, since `{check}` fails in {interpreter}"));
            return None;
        }
        Some(Process::start(
            program(interpreter)
                .args([path, url, "shop"])
                .env("LOGGIA_TOKEN", token),
        ))
    };
    examples.into_iter().filter_map(start).collect()
}

/// Writes two sessions and closes the second. Each example must print both and then exit.
fn check_examples_follow_two_sessions(
    mut examples: Vec<Process>,
    machine: &Machine,
    node: &Service,
) {
    let expect = |line| {
        for example in &examples {
            assert_eq!(example.line().as_deref(), line);
        }
    };
    machine
        .transcript(&["first\u{1b}\nsession"])
        .write_reply("Done.");
    expect(Some("user: first session"));
    expect(Some("agent: Done."));
    let second = machine.transcript(&["second"]);
    expect(Some("user: second"));
    node.owner()
        .post(
            "/api/v1/sessions/register",
            json!({"ref": REF, "harness": "claude", "harnessSessionId": second.id, "cwd": CWD}),
        )
        .ok();
    node.owner()
        .post("/api/v1/sessions/close", json!({"ref": REF}))
        .ok();
    expect(None);
    assert!(
        examples
            .iter_mut()
            .all(|example| example.status().success())
    );
}

#[test]
fn each_example_follows_a_workspace_until_it_is_no_longer_live() {
    let machine = Machine::new();
    let service = machine.serve(&[]);
    check_examples_follow_two_sessions(
        start_examples(&service.url, &machine.add_local_workspace()),
        &machine,
        &service,
    );
    assert!(
        start_examples(&service.url, "unknown")
            .iter_mut()
            .all(|example| example.status().code() == Some(1))
    );
}

#[test]
fn each_example_works_unchanged_through_a_gateway() {
    let gateway_machine = Machine::new();
    let remote = Machine::new();
    let token = gateway_machine.run_ok("workspace add shop");
    let gateway = gateway_machine.gateway(&[]);
    let examples = start_examples(&gateway.url, &token);
    check_examples_follow_two_sessions(examples, &remote, &remote.join(&gateway, "shop", &token));
}
