//! How a node follows a harness's process: through its hooks' ancestors, and through its locks.

use std::{
    fs,
    io::{PipeWriter, Write},
    os::unix::fs::PermissionsExt,
    process::Command,
};

use crate::support::*;

/// A shell that has a harness's name, and runs the commands that the test gives it.
struct StandIn {
    process: Process,
    input: PipeWriter,
}

impl StandIn {
    fn start(machine: &Machine, program: &str, arguments: &[&str]) -> Self {
        let (reader, input) = std::io::pipe().unwrap();
        let mut command = Command::new("sh");
        command
            .arg(Self::install(machine, program))
            .args(arguments)
            .stdin(reader);
        command
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .env("HOME", &machine.home);
        command.envs([
            ("LOGGIA", machine.binary.as_str()),
            ("LOGGIA_REF", REF),
            ("TMUX_PANE", "%7"),
        ]);
        let process = Process::start(command.env("LOGGIA_DATA_DIR", &machine.data));
        Self { process, input }
    }

    fn install(machine: &Machine, program: &str) -> std::path::PathBuf {
        let path = machine.home.join(program);
        if !path.exists() {
            fs::write(
                &path,
                "while read -r line; do eval \"$line\"; echo done; done\n",
            )
            .unwrap();
            fs::set_permissions(&path, fs::Permissions::from_mode(0o700)).unwrap();
        }
        path
    }

    fn run(&mut self, command: &str) {
        writeln!(self.input, "{command}").unwrap();
        assert_eq!(self.process.line().unwrap(), "done");
    }

    fn hook(&mut self, payload: &str, session: &str, changes: Value) {
        self.run(&hook_command(payload, session, changes));
    }
}

fn hook_command(payload: &str, session: &str, changes: Value) -> String {
    format!(
        "printf %s '{}' | \"$LOGGIA\" hook",
        hook_payload(payload, session, changes)
    )
}

#[test]
fn a_killed_harness_has_ended_even_if_the_node_was_away() {
    for (runtime, program, start) in [
        ("claude-code", "claude", "SessionStart"),
        ("codex", "codex", "SessionStart"),
        ("gemini-cli", "gemini", "SessionStart"),
        ("pi", "pi", "session_start"),
    ] {
        let machine = Machine::new();
        let id = machine.open_session(runtime);
        let mut service = machine.serve(&[]);
        for restarts in [false, true] {
            let mut harness = StandIn::start(&machine, program, &[]);
            harness.hook(&format!("{runtime}/{start}"), &id, json!({"cwd": CWD}));
            let process = json!({"pid": harness.process.id(), "tmuxPane": "%7"});
            assert_fields(
                &service.owner().summary(&id),
                json!({"state": "working", "process": process}),
            );
            if restarts {
                drop(service);
                drop(harness);
                service = machine.serve(&[]);
            } else {
                drop(harness);
            }
            assert_fields(
                &service.owner().wait_for_state(&id, "ended"),
                json!({"process": null, "inferred": null}),
            );
        }
    }
}

#[test]
fn a_script_that_runs_the_hook_is_not_taken_for_the_harness() {
    let machine = Machine::new();
    let id = machine.open_session("gemini-cli");
    let service = machine.serve(&[]);
    let mut script = StandIn::start(&machine, "my-hook", &["gemini"]);
    script.hook("gemini-cli/SessionStart", &id, json!({}));
    assert_fields(
        &service.owner().summary(&id),
        json!({"state": "working", "process": null}),
    );
}

#[test]
fn a_command_that_starts_shows_that_its_prompt_was_approved() {
    let machine = Machine::new();
    let service = machine.serve(&[]);
    let (gemini, codex) = (
        machine.open_session("gemini-cli"),
        machine.open_session("codex"),
    );
    let details = json!({"details": {"type": "exec", "command": "touch x; cat -u"}});
    for (program, id, payload, changes, command) in [
        (
            "gemini",
            gemini,
            "gemini-cli/Notification",
            details,
            "cat -u <&3",
        ),
        (
            "codex",
            codex,
            "codex/PermissionRequest",
            json!({}),
            "CODEX_TOOL_CALL_ID=call_1 cat <&3",
        ),
    ] {
        let mut harness = StandIn::start(&machine, program, &[]);
        harness.hook(payload, &id, changes);
        assert_fields(
            &service.owner().summary(&id),
            json!({"state": "waiting", "inferred": null}),
        );
        // The command reads a pipe that the stand-in holds open, and so ends with it.
        let held = machine.home.join(format!("{program}.fifo"));
        harness.run(&format!(
            "mkfifo {0}; {{ exec 3<{0}; {command}; }} & exec 4>{0}",
            held.display()
        ));
        service.owner().wait_for_state(&id, "working");
    }
}

#[test]
fn a_session_that_only_inherited_a_work_item_leaves_it_alone() {
    let machine = Machine::new();
    let service = machine.serve(&[]);
    let registered = || each(&service.get("/api/v1/sessions").ok(), "/harnessSessionId");
    let mut outer = StandIn::start(&machine, "claude", &[]);
    outer.hook("claude-code/SessionStart", "outer", json!({}));

    let (gemini, script) = (
        StandIn::install(&machine, "gemini"),
        machine.home.join("commands"),
    );
    fs::write(
        &script,
        hook_command("gemini-cli/SessionStart", "nested", json!({})) + "\n",
    )
    .unwrap();
    let nested = format!("sh {} <{} >/dev/null", gemini.display(), script.display());
    outer.run(&nested);
    let mut daemon = StandIn::start(&machine, "codex", &["app-server"]);
    daemon.hook("codex/SessionStart", "in-daemon", json!({}));
    assert_eq!(registered(), ["outer"]);

    outer.run(&format!("LOGGIA_REF=jira:SHOP-2 {nested}"));
    assert_eq!(registered(), ["outer", "nested"]);
}

#[test]
fn codexs_lock_shows_a_session_as_running_killed_or_ended() {
    let machine = Machine::new();
    let id = machine.open_session("codex");
    let folder = machine.home.join(".codex/thread-writer-locks");
    fs::create_dir(&folder).unwrap();
    let lock = folder.join(format!("{id}.lock"));
    let hold = || {
        // The file appears only once it is locked, and with the process that the system names.
        let mut command = Command::new("flock");
        let script = format!("mv held {}; echo locked; exec sleep 600", lock.display());
        command
            .args(["--no-fork", "held", "sh", "-c", &script])
            .current_dir(&machine.home);
        let holder = Process::start(&mut command);
        holder.line();
        holder
    };
    let holder = hold();
    let service = machine.serve(&[]);
    wait_until(|| service.owner().summary(&id)["process"]["pid"] == holder.id());
    fs::remove_file(&lock).unwrap();
    service.owner().wait_for_state(&id, "ended");

    let resumed = hold();
    service.owner().wait_for_state(&id, "working");
    drop(resumed);
    service.owner().wait_for_state(&id, "ended");
}

#[test]
fn a_short_codex_run_whose_lock_was_never_seen_has_ended() {
    let machine = Machine::new();
    fs::create_dir_all(machine.home.join(".codex/thread-writer-locks")).unwrap();
    let id = machine.open_session("codex");
    machine.serve(&[]).owner().wait_for_state(&id, "ended");
}

#[test]
fn copilots_lock_names_its_process() {
    let machine = Machine::new();
    let id = machine.open_session("copilot-cli");
    let harness = Process::start(Command::new("sleep").arg("600"));
    let lock = format!(".copilot/session-state/{id}/inuse.{}.lock", harness.id());
    fs::write(machine.home.join(lock), "").unwrap();
    let service = machine.serve(&[]);
    wait_until(|| service.owner().summary(&id)["process"]["pid"] == harness.id());
    drop(harness);
    service.owner().wait_for_state(&id, "ended");
}

#[test]
fn neither_an_earlier_command_nor_another_tool_is_taken_for_an_approval() {
    let machine = Machine::new();
    let id = machine.open_session("gemini-cli");
    let service = machine.serve(&["--allow-answers"]);
    let mut harness = StandIn::start(&machine, "gemini", &[]);
    let held = machine.home.join("fifo");
    harness.run(&format!(
        "mkfifo {0}; cat -u <{0} & exec 4>{0}",
        held.display()
    ));
    let details = json!({"details": {"type": "exec", "command": "cat -u && rm -r build"}});
    harness.hook("gemini-cli/Notification", &id, details);
    let other_tool = json!({"hook_event_name": "AfterTool", "tool_input": {"file_path": "a"}});
    harness.hook("gemini-cli/Notification", &id, other_tool);
    // An answer makes the node look at the processes first, and is then refused.
    let answer = json!({"request": "none", "decision": "deny"});
    service
        .owner()
        .post(&format!("/api/v1/transcripts/{id}/answer"), answer)
        .refused(409);
    assert_eq!(service.owner().summary(&id)["state"], "waiting");
}
