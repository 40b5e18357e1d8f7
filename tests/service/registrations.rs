//! Registering, linking and closing, over HTTP and from the command line.

use std::{fs::File, process::Stdio};

use crate::support::*;

const LINK: &str = "/api/v1/sessions/link-pr";
const CLOSE: &str = "/api/v1/sessions/close";

#[test]
fn registrations_links_and_closures_survive_kill_9() {
    let machine = Machine::new();
    let work = machine.transcript(&["work"]);
    let review = machine.transcript(&["review"]);
    let service = machine.serve(&[]);
    assert_eq!(
        service.register("early").ok(),
        json!({"workItem": REF, "harness": "claude", "harnessSessionId": "early"})
    );
    assert!(service.register(&work.id).refused(400).contains("force"));
    for linked in [true, false] {
        assert_eq!(
            service
                .post(LINK, json!({"ref": REF, "pullRequest": "#41"}))
                .ok()["linked"],
            linked
        );
    }
    service.register_with(&work.id, json!({"force": true})).ok();
    service
        .post(
            LINK,
            json!({"ref": REF, "pullRequest": "42", "harnessSessionId": review.id}),
        )
        .ok();
    for closed in [true, false] {
        assert_eq!(
            service.post(CLOSE, json!({"ref": REF})).ok()["closed"],
            closed
        );
    }
    service
        .register_with("other", json!({"ref": "jira:SHOP-12"}))
        .ok();
    let before = service.get("/api/v1/sessions").ok();
    drop(service);

    let service = machine.serve(&[]);
    assert_eq!(service.get("/api/v1/sessions").ok(), before);
    assert_eq!(
        each(&service.get("/api/v1/sessions?status=active").ok(), "/ref"),
        ["jira:SHOP-12"]
    );
    let one = service
        .get("/api/v1/sessions/one?ref=github:octo/shop%2335")
        .ok();
    assert_eq!(one["status"], "closed");
    assert_eq!(one["transcriptPath"], json!(work.path));
    assert_eq!(
        each(&one["pullRequests"], "/ref"),
        ["github:octo/shop#41", "github:octo/shop#42"]
    );
    assert_eq!(service.tail_prompts(REF), ["work"]);
    assert_eq!(service.tail_prompts("github:octo/shop#41"), ["work"]);
    assert_eq!(service.tail_prompts("github:octo/shop#42"), ["review"]);
    service.register(&review.id).ok();
    assert_eq!(service.tail_prompts("github:octo/shop#41"), ["review"]);
}

#[test]
fn exactly_one_of_several_concurrent_registrations_succeeds() {
    let machine = Machine::new();
    let service = &machine.serve(&[]);
    let statuses: Vec<u16> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..8)
            .map(|n| scope.spawn(move || service.register(&format!("s{n}")).status))
            .collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    });
    let winners: Vec<_> = (0..8)
        .filter(|&n| statuses[n] == 200)
        .map(|n| format!("s{n}"))
        .collect();
    assert_eq!(
        each(&service.get("/api/v1/sessions").ok(), "/harnessSessionId"),
        winners
    );
}

#[test]
fn an_invalid_request_names_the_field_at_fault() {
    let machine = Machine::new();
    let service = machine.serve(&[]);
    for (field, value) in [
        ("ref", json!("shop#35")),
        ("ref", json!(35)),
        ("harness", json!("emacs")),
        ("harnessSessionId", json!("../x")),
        ("cwd", json!("shop")),
        ("cwd", json!(null)),
        ("force", json!("yes")),
    ] {
        assert!(
            service
                .register_with("s", json!({field: value}))
                .refused(400)
                .contains(&format!("`{field}`")),
            "{field}"
        );
    }
    let error = service.post(CLOSE, json!({})).refused(400);
    assert!(error.contains("`ref`"), "{error}");
    let error = service.post(CLOSE, json!([REF])).refused(400);
    assert!(error.contains("object"), "{error}");
    service
        .post(LINK, json!({"ref": REF, "pullRequest": "41"}))
        .refused(404);
    let error = service
        .post(LINK, json!({"ref": REF, "pullRequest": "x"}))
        .refused(400);
    assert!(error.contains("`pullRequest`"), "{error}");
    let error = service.get("/api/v1/sessions?status=open").refused(400);
    assert!(error.contains("`status`"), "{error}");
    let error = service.get("/api/v1/sessions/one").refused(400);
    assert!(error.contains("`ref`"), "{error}");
    assert_eq!(service.get("/api/v1/sessions?unknown=1").ok(), json!([]));
}

#[test]
fn the_command_registers_the_real_directory() {
    let machine = Machine::new();
    assert!(
        one_line_failure(machine.run(&["register", REF, "--session", "s"]))
            .contains("loggia serve")
    );
    let service = machine.serve(&[]);
    assert_eq!(
        stdout(machine.run(&["register", REF, "--session", "s"])),
        format!("registered {REF} to session s\n")
    );
    assert_eq!(
        service.get("/api/v1/sessions").ok()[0]["cwd"],
        json!(machine.home)
    );
    assert!(one_line_failure(machine.run(&["register", REF, "--session", "t"])).contains("force"));
    let answer = stdout(machine.run(&[
        "register",
        REF,
        "--session",
        "t",
        "--force",
        "--json",
        "--url",
        &service.url,
    ]));
    assert_eq!(answer.parse::<Value>().unwrap()["harnessSessionId"], "t");
}

/// Runs `loggia hook`, checks that it succeeds and prints nothing, and returns its standard
/// error.
fn hook(machine: &Machine, work_item: &str, flags: &[&str], payload: impl Into<Stdio>) -> String {
    let output = machine
        .command(&["hook"])
        .args(flags)
        .env("LOGGIA_REF", work_item)
        .stdin(payload)
        .checked_output();
    let stderr = String::from_utf8(output.stderr.clone()).unwrap();
    assert_eq!(stdout(output), "");
    stderr
}

fn payload() -> File {
    File::open(fixture("claude-code/session-start.json")).unwrap()
}

#[test]
fn the_hook_registers_each_start_of_a_session() {
    let machine = Machine::new();
    machine.load_claude_fixture("2.1.358-tui");
    let service = machine.serve(&[]);
    service.register("before-clear").ok();
    assert_eq!(hook(&machine, REF, &[], payload()), "");
    assert_eq!(service.tail("").ok()["harnessSessionId"], scenario(21));
}

#[test]
fn the_hook_never_fails_or_holds_up_the_harness() {
    let machine = Machine::new();
    assert_eq!(hook(&machine, "", &[], payload()), "");
    assert!(hook(&machine, REF, &[], payload()).contains("no loggia is running"));
    assert!(hook(&machine, REF, &["--nonsense"], payload()).contains("--nonsense"));
    let service = machine.serve(&[]);
    assert!(hook(&machine, "not-a-ref", &[], payload()).contains("LOGGIA_REF"));
    assert!(hook(&machine, REF, &[], Stdio::null()).contains("payload"));
    let (silent, _held_open) = std::io::pipe().unwrap();
    assert!(hook(&machine, REF, &[], silent).contains("gave up"));
    #[cfg(unix)]
    service.while_suspended(|| assert!(hook(&machine, REF, &[], payload()).contains("gave up")));
    drop(service);
}
