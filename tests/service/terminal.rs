//! The output of `loggia ls` and `loggia tail`.

use std::{fs, io::Read, process::Stdio};

use crate::support::*;

#[test]
fn output_has_no_control_characters_and_marks_failed_calls() {
    let machine = Machine::new();
    let mut transcript = machine
        .transcript(&["a\u{1b}]0;title\u{7}b\u{9b}\u{202e}\r\u{7f}\tc\n00:00:00 agent    forged"]);
    transcript.write_command("false", "\u{1b}[31mExit code 1\u{1b}[0m", true);
    transcript.write_command("seq", &numbered(0..30).join("\n"), false);
    let _service = machine.serve(&[]);
    let shown = machine.run_ok(&format!("tail {}", &transcript.id[..8]));
    let lines: Vec<_> = shown.lines().map(|line| &line[9..]).collect();
    assert_eq!(
        lines[..4],
        [
            "user     ab\tc",
            "         00:00:00 agent    forged",
            "call     Bash: false",
            "FAILED   Exit code 1"
        ]
    );
    assert!(shown.contains("22 more lines"));
    assert!(machine.run_ok("tail --full").contains("prompt 15"));
    for arguments in ["ls", "ls --json", "tail --json"] {
        assert!(
            !machine
                .run_ok(arguments)
                .contains(|c: char| c == '\u{202e}' || (c.is_control() && c != '\n')),
            "{arguments}"
        );
    }
    let last: Value = serde_json::from_str(&machine.run_ok("tail -n 1 --json")).unwrap();
    assert_eq!(last["n"], 4);
    let coloured = |no_colour| {
        stdout(
            machine
                .command(&["tail"])
                .env("CLICOLOR_FORCE", "1")
                .env("NO_COLOR", no_colour)
                .checked_output(),
        )
        .contains('\u{1b}')
    };
    assert!(coloured(""));
    assert!(!coloured("1"));
}

#[test]
fn a_unique_prefix_of_an_id_is_enough() {
    let machine = Machine::new();
    machine.load_claude_fixture("2.1.358-print");
    let _service = machine.serve(&[]);
    let listed = machine.run_ok(&format!("ls --parent {}", scenario(6)));
    assert!(listed.starts_with("ID "), "{listed}");
    assert!(
        listed.contains(&format!("{}.a19cc", scenario(6))),
        "{listed}"
    );
    assert!(
        machine
            .run_ok(&format!("tail {}.a19", scenario(6)))
            .contains("call ")
    );
    assert!(one_line_failure(machine.run(&["tail", "0000"])).contains("give more of it"));
    assert!(one_line_failure(machine.run(&["tail", "ffff"])).contains("loggia ls"));
}

#[test]
fn following_waits_for_a_session_and_outlives_the_service() {
    let machine = Machine::new();
    machine.add_local_workspace();
    let service = machine.serve(&[]);
    let followers = [&[][..], &["--workspace", "shop"]]
        .map(|flags| Process::start(machine.command(&["tail", "-f"]).args(flags)));
    let expect = |text| {
        for follower in &followers {
            assert!(follower.line().unwrap().ends_with(text));
        }
    };
    let mut transcript = machine.transcript(&["one"]);
    expect("one");
    drop(service);
    transcript.write_prompts(&["two"]);
    let _service = machine.serve(&[]);
    transcript.write_prompts(&["three"]);
    expect("two");
    expect("three");
    fs::remove_file(&transcript.path).unwrap();
    assert_eq!(followers[0].line(), None);
}

#[test]
fn a_closed_pipe_ends_a_follow_quietly() {
    let machine = Machine::new();
    machine.transcript(&["one"]);
    let _service = machine.serve(&[]);
    let mut tail = machine
        .command(&["tail", "-f"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    tail.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
    eventually(|| tail.try_wait().unwrap());
    let output = tail.wait_with_output().unwrap();
    assert!(output.status.success());
    assert!(output.stderr.is_empty());
}
