//! The audit log: every request becomes an event, which is committed before the answer is sent.

use crate::support::*;

#[test]
fn every_answered_request_is_in_the_log_after_kill_9() {
    let machine = Machine::new();
    let transcript = machine.transcript(&["hello"]);
    let service = machine.serve(&[]);
    service.register(&transcript.id).ok();
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                for _ in 0..25 {
                    assert_eq!(service.tail("").status, 200);
                }
            });
        }
    });
    service.get("/api/v1/health").ok();
    service.get("/metrics");
    service.get("/api/v1/nothing?secret=1").refused(404);
    drop(service);

    let events = machine
        .serve(&[])
        .get("/api/v1/events?type=api.request&limit=1000")
        .ok();
    let paths = [
        &["/api/v1/sessions/register"][..],
        &["/api/v1/sessions/transcript"; 200],
        &["/api/v1/nothing"],
    ];
    assert_eq!(each(&events, "/path"), paths.concat());
    let read = &events[1];
    let expected = json!({
        "id": read["id"], "ts": read["ts"], "event": "api.request", "method": "GET", "path": read["path"], "status": 200,
        "actor": "local", "address": "127.0.0.1", "workItem": REF, "session": transcript.id,
    });
    assert_eq!(*read, expected);
}

#[test]
fn events_can_be_filtered_and_a_local_caller_does_not_see_other_callers() {
    let machine = Machine::new();
    let service = machine.serve(&[]);
    service.register("s").ok();
    service.register_with("t", json!({"ref": "jira:A-1"})).ok();
    service
        .post(
            "/api/v1/sessions/link-pr",
            json!({"ref": REF, "pullRequest": "41"}),
        )
        .ok();
    service
        .post("/api/v1/sessions/close", json!({"ref": REF}))
        .ok();
    service
        .get_with("/api/v1/sessions", "Host", "elsewhere.example")
        .refused(401);
    let trail = each(
        &service
            .get("/api/v1/events?workItem=github:octo/shop%2335")
            .ok(),
        "/event",
    );
    assert_eq!(
        trail,
        [
            "session.registered",
            "api.request",
            "session.linked",
            "api.request",
            "session.closed",
            "api.request"
        ]
    );
    assert_eq!(
        each(
            &service
                .get("/api/v1/events?type=session.registered&limit=1")
                .ok(),
            "/session"
        ),
        ["t"]
    );
    assert!(!each(&service.get("/api/v1/events").ok(), "/status").contains(&json!(401)));
}

#[test]
fn nothing_is_served_while_the_log_cannot_be_written() {
    let machine = Machine::new();
    let transcript = machine.transcript(&["private"]);
    let service = machine.serve(&[]);
    service.register(&transcript.id).ok();
    machine.sql(
        "CREATE TRIGGER full BEFORE INSERT ON events BEGIN SELECT RAISE(FAIL, 'disk full'); END",
    );
    assert!(service.tail("").refused(503).contains("audit log"));
    Reply::to(service.rpc(
        "tools/call",
        json!({"name": "session_transcript", "arguments": {"ref": REF}}),
    ))
    .refused(503);
    machine.sql("DROP TRIGGER full");
    assert_eq!(service.tail_prompts(REF), ["private"]);
}
