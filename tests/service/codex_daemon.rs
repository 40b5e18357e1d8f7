//! Following and answering Codex through its daemon, which a stand-in plays from recorded messages.

use std::{
    fs,
    os::unix::net::{UnixListener, UnixStream},
};

use tokio_tungstenite::tungstenite::{Message, WebSocket, accept};

use crate::support::*;

struct Daemon {
    socket: WebSocket<UnixStream>,
    thread: String,
}

impl Daemon {
    /// Takes loggia's connection, and tells it of one thread with this status.
    fn accept(machine: &Machine, thread: &str, status: Value) -> Self {
        let mut daemon = Self::listen(machine, thread);
        daemon.reply("initialize", json!({}));
        daemon.expect("initialized");
        daemon.reply("thread/loaded/list", json!({"data": [thread]}));
        daemon.reply(
            "thread/read",
            json!({"thread": {"id": thread, "status": status}}),
        );
        daemon
    }

    fn listen(machine: &Machine, thread: &str) -> Self {
        let (folder, target) = (
            machine.home.join(".codex/app-server-control"),
            machine.home.join("s"),
        );
        fs::create_dir_all(&folder).unwrap();
        let listener = UnixListener::bind(&target).unwrap();
        symlink(target, folder.join("app-server-control.sock")).unwrap();
        listener.set_nonblocking(true).unwrap();
        let (stream, _) = eventually(|| listener.accept().ok());
        stream.set_nonblocking(false).unwrap();
        stream.set_read_timeout(Some(TIMEOUT)).unwrap();
        Self {
            socket: accept(stream).unwrap(),
            thread: thread.into(),
        }
    }

    fn send(&mut self, message: Value) {
        self.socket
            .send(Message::text(message.to_string()))
            .unwrap();
    }

    fn receive(&mut self) -> Value {
        serde_json::from_str(self.socket.read().unwrap().to_text().unwrap()).unwrap()
    }

    #[track_caller]
    fn expect(&mut self, method: &str) -> Value {
        let message = self.receive();
        assert_eq!(message["method"], method, "{message}");
        message
    }

    #[track_caller]
    fn reply(&mut self, method: &str, result: Value) {
        let id = self.expect(method)["id"].take();
        self.send(json!({"id": id, "result": result}));
    }

    fn set_status(&mut self, status: Value) {
        self.send(json!({"method": "thread/status/changed", "params": {"threadId": self.thread, "status": status}}));
    }

    fn send_recorded(&mut self, name: &str) {
        let mut request = hook_payload(name, "", json!({}));
        request["params"]["threadId"] = json!(self.thread);
        self.send(request);
    }
}

fn active(flags: &[&str]) -> Value {
    json!({"type": "active", "activeFlags": flags})
}

fn answerable_request(service: &Service, id: &str) -> Value {
    eventually(|| {
        Some(service.owner().summary(id)["request"].take())
            .filter(|request| request["answerable"] == true)
    })
}

fn answer(service: &Service, id: &str, request: &Value, mut body: Value) -> Reply {
    body["request"] = request["id"].clone();
    service
        .owner()
        .post(&format!("/api/v1/transcripts/{id}/answer"), body)
}

#[test]
fn a_command_a_question_and_a_patch_are_answered() {
    let machine = Machine::new();
    let id = machine.open_session("codex");
    let service = machine.serve(&["--allow-answers"]);
    let mut daemon = Daemon::accept(&machine, &id, active(&["waitingOnApproval"]));
    let changes = json!([{"path": "/home/out.txt", "kind": {"type": "add"}, "diff": "hello\n"}]);
    let turns =
        json!({"data": [{"items": [{"type": "fileChange", "id": "patch", "changes": changes}]}]});
    daemon.reply(
        "thread/resume",
        json!({"thread": {"id": id}, "initialTurnsPage": turns}),
    );

    daemon.send_recorded("codex/app-server.requestApproval");
    let request = answerable_request(&service, &id);
    assert_eq!(request["text"], "/bin/bash -lc 'touch f-cx'");
    assert_eq!(request["tool"]["input"]["cwd"], CWD);
    answer(
        &service,
        &id,
        &request,
        json!({"decision": "deny", "message": "Use make"}),
    )
    .ok();
    assert_eq!(
        daemon.expect("turn/steer")["params"]["input"][0]["text"],
        "Use make"
    );
    assert_eq!(
        daemon.receive(),
        json!({"id": 1, "result": {"decision": "decline"}})
    );

    daemon.send_recorded("codex/app-server.requestUserInput");
    let request = answerable_request(&service, &id);
    answer(
        &service,
        &id,
        &request,
        json!({"decision": "allow", "answers": {"Which database?": "SQLite"}}),
    )
    .ok();
    assert_eq!(
        daemon.receive(),
        json!({"id": 6, "result": {"answers": {"db": {"answers": ["SQLite"]}}}})
    );

    daemon.send(json!({"id": 7, "method": "item/fileChange/requestApproval", "params": {"threadId": id, "itemId": "patch"}}));
    let request = answerable_request(&service, &id);
    assert_fields(
        &request["edits"][0],
        json!({"path": "/home/out.txt", "added": 1}),
    );
    answer(&service, &id, &request, json!({"decision": "allow"})).ok();
    assert_eq!(
        daemon.receive(),
        json!({"id": 7, "result": {"decision": "accept"}})
    );
}

#[test]
fn the_terminals_answer_wins_and_the_thread_is_let_go() {
    let machine = Machine::new();
    let id = machine.open_session("codex");
    let service = machine.serve(&["--allow-answers"]);
    let mut daemon = Daemon::accept(&machine, &id, active(&[]));
    daemon.set_status(active(&["waitingOnApproval"]));
    daemon.reply("thread/resume", json!({}));
    daemon
        .send(json!({"id": 9, "method": "a/request/from/the/future", "params": {"threadId": id}}));
    daemon.send_recorded("codex/app-server.requestApproval");
    let request = answerable_request(&service, &id);

    daemon.send(
        json!({"method": "serverRequest/resolved", "params": {"threadId": id, "requestId": 1}}),
    );
    daemon.set_status(active(&[]));
    // Nothing came before this, so the unknown request was not refused.
    daemon.expect("thread/unsubscribe");
    service.owner().wait_for_state(&id, "working");
    answer(&service, &id, &request, json!({"decision": "allow"})).refused(409);
    daemon.set_status(json!({"type": "notLoaded"}));
    service.owner().wait_for_state(&id, "ended");
}

#[test]
fn a_daemon_that_goes_away_takes_its_requests_with_it() {
    let machine = Machine::new();
    let id = machine.open_session("codex");
    let service = machine.serve(&["--allow-answers"]);
    let mut daemon = Daemon::accept(&machine, &id, active(&["waitingOnApproval"]));
    daemon.reply("thread/resume", json!({}));
    daemon.send_recorded("codex/app-server.requestApproval");
    answerable_request(&service, &id);
    assert!(
        machine
            .run_ok("doctor --json")
            .contains(r#""daemon":"followed""#)
    );
    drop(daemon);
    service.owner().wait_for_state(&id, "working");
}

#[test]
fn doctor_says_why_a_daemon_is_not_followed() {
    let machine = Machine::new();
    let _service = machine.serve(&[]);
    let mut daemon = Daemon::listen(&machine, "");
    let id = daemon.expect("initialize")["id"].take();
    daemon.send(json!({"id": id, "error": {"code": -32600, "message": "no"}}));
    wait_until(|| {
        machine
            .run_ok("doctor")
            .contains("not followed: it does not know loggia's requests")
    });
}
