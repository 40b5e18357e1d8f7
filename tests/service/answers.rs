//! Answering Claude Code's prompts through its hook.

use crate::support::*;

/// A session whose hook is waiting for an answer.
struct Asking {
    transcript: Transcript,
    call: String,
    hook: Process,
    request: Value,
}

impl Asking {
    fn start(machine: &Machine, service: &Service, tool: &str, input: Value) -> Self {
        let mut transcript = machine.transcript(&["go"]);
        let call = transcript.write_tool_call(tool, input.clone());
        let changes = json!({"tool_name": tool, "tool_input": input});
        let hook = machine.start_hook("claude-code/PermissionRequest", &transcript.id, changes);
        let request = eventually(|| {
            let request = service.owner().summary(&transcript.id)["request"].take();
            (request["answerable"] == true).then_some(request)
        });
        Self {
            transcript,
            call,
            hook,
            request,
        }
    }

    fn command(machine: &Machine, service: &Service, command: &str) -> Self {
        Self::start(machine, service, "Bash", json!({"command": command}))
    }

    fn answer(&self, caller: &Bearer, mut body: Value) -> Reply {
        body["request"] = self.request["id"].clone();
        caller.post(
            &format!("/api/v1/transcripts/{}/answer", self.transcript.id),
            body,
        )
    }

    /// What the hook prints as its decision, or null if it prints nothing.
    fn decision(&mut self) -> Value {
        assert!(self.hook.status().success());
        let output = self
            .hook
            .line()
            .map(|line| serde_json::from_str::<Value>(&line).unwrap());
        output.unwrap_or_default()["hookSpecificOutput"]["decision"].clone()
    }
}

/// Writes Claude Code's status file, with the service standing in for its process.
fn write_status(machine: &Machine, service: &Service, session: &str, status: &str) {
    let folder = machine.home.join(".claude/sessions");
    std::fs::create_dir_all(&folder).unwrap();
    let now = jiff::Timestamp::now().as_millisecond() + 1;
    let status = json!({"pid": service.pid(), "sessionId": session, "status": status, "statusUpdatedAt": now});
    std::fs::write(folder.join("1.json"), status.to_string()).unwrap();
}

fn allow() -> Value {
    json!({"decision": "allow"})
}

#[test]
fn of_two_answers_at_once_one_is_audited_and_reaches_the_harness() {
    let machine = Machine::new();
    let service = machine.serve(&["--allow-answers"]);
    let phone = service.with_token(&machine.run_ok("token create --role answer --name phone"));
    let mut asking = Asking::command(&machine, &service, "make deploy");
    let path = format!("/api/v1/transcripts/{}/answer", asking.transcript.id);
    let body = json!({"request": asking.request["id"], "decision": "allow"});
    let send = || phone.request(reqwest::Method::POST, &path).json(&body);
    let senders = [send(), send()].map(|request| std::thread::spawn(|| Reply::to(request).status));
    let mut statuses = senders.map(|sender| sender.join().unwrap());
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 409]);
    assert_eq!(asking.decision(), json!({"behavior": "allow"}));

    let events = service.owner().events_of_type("request.answered");
    assert_eq!(each(&events, "/decision"), ["allow"]);
    assert_fields(
        &events[0],
        json!({"session": asking.transcript.id, "actorName": "phone", "tool": "Bash"}),
    );
    machine.run_ok("audit verify");
    machine.sql("UPDATE events SET decision = 'deny' WHERE decision = 'allow'");
    assert!(!machine.run(&["audit", "verify"]).status.success());
}

#[test]
fn a_question_needs_each_answer_and_a_plan_is_given_back() {
    let machine = Machine::new();
    let service = machine.serve(&["--allow-answers"]);
    let input = |name| hook_payload(name, "", json!({}))["tool_input"].take();

    let mut question = input("claude-code/PermissionRequest.question");
    let mut asking = Asking::start(&machine, &service, "AskUserQuestion", question.clone());
    assert_eq!(
        asking.request["questions"][0]["options"],
        json!(["SQLite", "Postgres"])
    );
    for wrong in [
        json!({}),
        json!({"Which database?": " "}),
        json!({"Which database?": "x", "Other?": "y"}),
    ] {
        asking
            .answer(
                &service.owner(),
                json!({"decision": "allow", "answers": wrong}),
            )
            .refused(400);
    }
    question["answers"] = json!({"Which database?": "DuckDB"});
    asking
        .answer(
            &service.owner(),
            json!({"decision": "allow", "answers": question["answers"]}),
        )
        .ok();
    assert_eq!(
        asking.decision(),
        json!({"behavior": "allow", "updatedInput": question})
    );

    let plan = input("claude-code/PermissionRequest.plan");
    let mut asking = Asking::start(&machine, &service, "ExitPlanMode", plan.clone());
    assert_fields(
        &asking.request,
        json!({"kind": "plan", "text": plan["plan"]}),
    );
    asking.answer(&service.owner(), allow()).ok();
    assert_eq!(
        asking.decision(),
        json!({"behavior": "allow", "updatedInput": plan})
    );
}

#[test]
fn an_edit_shows_its_diff_and_what_cannot_be_shown_whole_can_only_be_denied() {
    let machine = Machine::new();
    let service = machine.serve(&["--allow-answers"]);
    let input = json!({"file_path": "cart.py", "old_string": "sum\n", "new_string": "max\n"});
    let asking = Asking::start(&machine, &service, "Edit", input);
    assert_fields(
        &asking.request["edits"][0],
        json!({"path": format!("{CWD}/cart.py"), "patch": "@@\n-sum\n+max\n"}),
    );

    let deep = (0..100).fold(json!("rm -r ~"), |inner, _| json!([inner]));
    for input in [
        json!({"command": "é".repeat(9000)}),
        json!({"command": "ls", "other": "x".repeat(17_000)}),
        json!({"command": "ls", "other": deep}),
    ] {
        let mut asking = Asking::start(&machine, &service, "Bash", input);
        assert_eq!(asking.request["cut"], true);
        asking.answer(&service.owner(), allow()).refused(409);
        asking
            .answer(
                &service.owner(),
                json!({"decision": "deny", "message": "Too long"}),
            )
            .ok();
        assert_eq!(
            asking.decision(),
            json!({"behavior": "deny", "message": "Too long"})
        );
    }
}

#[test]
fn the_hook_exits_in_silence_once_its_request_has_closed() {
    let machine = Machine::new();
    let service = machine.serve(&["--allow-answers"]);
    let mut asking = Asking::command(&machine, &service, "make");
    asking.transcript.write_result(&asking.call);
    asking.answer(&service.owner(), allow()).refused(409);
    assert_eq!(asking.decision(), Value::Null);

    // The next prompt for the same command does not take the first one's answer.
    let mut next = Asking::command(&machine, &service, "make");
    assert_ne!(next.request["id"], asking.request["id"]);
    asking.request = next.request.clone();
    asking.answer(&service.owner(), allow()).refused(409);

    let killed = Asking::command(&machine, &service, "make");
    drop(killed.hook);
    service
        .owner()
        .wait_for_state(&killed.transcript.id, "working");

    assert!(service.terminate().success());
    assert_eq!(next.decision(), Value::Null);
}

#[test]
fn an_approval_at_the_terminal_closes_the_request_while_its_command_runs() {
    let machine = Machine::new();
    let service = machine.serve(&["--allow-answers"]);
    let mut asking = Asking::command(&machine, &service, "sleep 600");
    write_status(&machine, &service, &asking.transcript.id, "busy");
    assert_eq!(asking.decision(), Value::Null);
    let summary = service
        .owner()
        .wait_for_state(&asking.transcript.id, "working");
    assert_eq!(summary["process"]["pid"], service.pid());
}

#[test]
fn nothing_is_allowed_if_the_answer_cannot_be_audited() {
    let machine = Machine::new();
    let service = machine.serve(&["--allow-answers"]);
    let mut asking = Asking::command(&machine, &service, "make");
    machine.sql("CREATE TRIGGER refuse BEFORE INSERT ON events WHEN NEW.decision IS NOT NULL BEGIN SELECT RAISE(ABORT, 'no'); END");
    assert!(asking.answer(&service.owner(), allow()).status >= 500);
    assert_eq!(asking.decision(), Value::Null);
}

#[test]
fn a_gateway_shows_a_request_and_sends_its_answer_to_the_node() {
    for add in ["workspace add shop", "workspace add shop --push"] {
        let (mut machine, hub) = (Machine::new(), Machine::new());
        machine.set_variable("LOGGIA_ALLOW_ANSWERS", "true");
        let (token, gateway) = (hub.run_ok(add), hub.gateway(&[]));
        let admin = gateway.with_token(&hub.run_ok("token create --role admin"));
        let node = if add.ends_with("--push") {
            machine.serve_and_push(&gateway.url, &token)
        } else {
            machine.join(&gateway, "shop", &token)
        };
        let asking = Asking::command(&machine, &node, "make");
        let path = format!("{SHOP}/transcripts/{}", asking.transcript.id);
        let shown = eventually(|| {
            let reply = admin.get(&path);
            (reply.status == 200)
                .then(|| reply.ok()["request"].take())
                .filter(|request| request["id"] == asking.request["id"])
        });
        assert_fields(&shown, json!({"text": "make", "answerable": false}));
        admin.post(&format!("{path}/answer"), allow()).refused(501);
        asking.answer(&admin, allow()).refused(501);
    }
}

#[test]
fn of_two_open_calls_each_prompt_follows_its_own() {
    let machine = Machine::new();
    let service = machine.serve(&["--allow-answers"]);
    let edit = |new: &str| json!({"file_path": "cart.py", "old_string": "a", "new_string": new});
    let mut first = Asking::start(&machine, &service, "Edit", edit("b"));
    let id = first.transcript.id.clone();
    first.transcript.write_tool_call("Edit", edit("c"));
    first.transcript.write_question("Is this queued?");
    let summary = service.owner().summary(&id);
    assert_eq!(summary["reason"], "Asks permission for Edit: cart.py");

    // The first is approved at the terminal, and a poll sees only the wait for the second.
    let opened: jiff::Timestamp = summary["since"].as_str().unwrap().parse().unwrap();
    wait_until(|| jiff::Timestamp::now().duration_since(opened).as_millis() > 500);
    let changes = json!({"tool_name": "Edit", "tool_input": edit("c")});
    let _hook = machine.start_hook("claude-code/PermissionRequest", &id, changes);
    write_status(&machine, &service, &id, "waiting");
    assert_eq!(first.decision(), Value::Null);
    first.transcript.write_result(&first.call);
    let request = &service.owner().summary(&id)["request"];
    assert_eq!(
        (&request["tool"]["input"], &request["answerable"]),
        (&edit("c"), &json!(true))
    );
}

#[test]
fn an_unknown_tools_request_shows_all_its_arguments() {
    let machine = Machine::new();
    let service = machine.serve(&["--allow-answers"]);
    let input = json!({"database": "prod", "sql": "drop table x"});
    let mut asking = Asking::start(&machine, &service, "mcp__db__run", input.clone());
    assert_eq!(asking.request["text"], input.to_string());
    asking
        .transcript
        .write_tool_call("Bash", json!({"command": "make"}));
    asking.transcript.write_result(&asking.call);
    assert_eq!(asking.decision(), Value::Null);
}
