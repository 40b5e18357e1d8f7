//! The programs in `examples/`.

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
pub fn start_examples(url: &str, token: &str) -> Vec<Running> {
    let examples = [
        ("bash", "command -v curl && command -v jq", "examples/poll.sh"),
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
        Some(Running::start(
            program(interpreter).args([path, url, "shop"]).env("LOGGIA_TOKEN", token),
        ))
    };
    examples.into_iter().filter_map(start).collect()
}

/// Plays two sessions to the examples, and checks that each prints them and exits.
pub fn play_to(mut examples: Vec<Running>, machine: &Machine, close: impl FnOnce(&Transcript)) {
    let expect =
        |line| examples.iter().for_each(|example| assert_eq!(example.line().as_deref(), line));
    machine.transcript(&["first\u{1b}\nsession"]).answer("Done.");
    expect(Some("user: first session"));
    expect(Some("agent: Done."));
    let second = machine.transcript(&["second"]);
    expect(Some("user: second"));
    close(&second);
    expect(None);
    assert!(examples.iter_mut().all(|example| example.status().success()));
}

#[test]
fn each_follows_a_workspace_until_it_is_no_longer_live() {
    let machine = Machine::new();
    let service = machine.serve(&[]);
    play_to(start_examples(&service.url, &machine.shop()), &machine, |last| {
        service.register(&last.id).ok();
        service.post("/api/v1/sessions/close", json!({"ref": REF})).ok();
    });
    assert!(
        start_examples(&service.url, "unknown")
            .iter_mut()
            .all(|example| example.status().code() == Some(1))
    );
}
