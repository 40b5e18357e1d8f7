//! The soak test's agent that asks for permission, and the person who is alerted and answers.

use std::{
    collections::{HashMap, HashSet},
    fs,
    thread::sleep,
    time::Duration,
};

use crate::support::*;

/// A prompt is given up after this many tries, since its node may have been killed meanwhile.
const TRIES: usize = 40;

fn tried<T>(mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    (0..TRIES).find_map(|_| {
        sleep(Duration::from_millis(50));
        attempt()
    })
}

/// Opens one prompt after another, each in a session of its own. Returns the sessions whose prompt
/// was alerted, and whose hook then got the answer that was given.
pub fn keep_asking(
    machine: &Machine,
    receiver: &Receiver,
    is_running: impl Fn() -> bool,
) -> Vec<String> {
    let http = reqwest::blocking::Client::builder()
        .no_proxy()
        .build()
        .unwrap();
    let token = machine.owner_token();
    let mut answered = Vec::new();
    while is_running() {
        let mut transcript = machine.transcript_in("/home/dev/other", &["go"]);
        let id = transcript.id.clone();
        let input = json!({"command": format!("deploy {id}")});
        let call = transcript.write_tool_call("Bash", input.clone());
        let changes = json!({"tool_name": "Bash", "tool_input": input});
        let hook = machine.start_hook("claude-code/PermissionRequest", &id, changes);
        let answer = || {
            alerts_by_session(receiver).get(&id)?;
            let address = fs::read(machine.in_data("service.json")).ok()?;
            let address: Value = serde_json::from_slice(&address).ok()?;
            let url = format!("{}/api/v1/transcripts/{id}", address["url"].as_str()?);
            let summary: Value = http
                .get(&url)
                .bearer_auth(&token)
                .send()
                .ok()?
                .json()
                .ok()?;
            let body =
                json!({"request": summary["request"]["id"], "decision": "deny", "message": id});
            let request = http.post(url + "/answer").bearer_auth(&token).json(&body);
            request.send().ok()?.error_for_status().ok()
        };
        // The node may be killed between taking an answer and handing it over.
        if let Some(line) = tried(answer).and_then(|_| hook.line()) {
            let output: Value = serde_json::from_str(&line).unwrap();
            let decision = json!({"behavior": "deny", "message": id});
            assert_fields(&output["hookSpecificOutput"]["decision"], decision);
            answered.push(id);
        }
        transcript.write_result(&call);
        transcript.write_reply("Done.");
    }
    answered
}

/// Returns the ids of the alerts about each session. One alert may be delivered several times.
fn alerts_by_session(receiver: &Receiver) -> HashMap<String, HashSet<String>> {
    let mut alerts = HashMap::<_, HashSet<_>>::new();
    for delivery in receiver.wait_for(0) {
        let session = delivery.json()["data"]["id"].as_str().unwrap().to_owned();
        let own = alerts.entry(session).or_default();
        own.insert(delivery.headers["webhook-id"].clone());
    }
    alerts
}

/// Checks that each answered prompt gave one alert and was audited, and that none is still open.
pub fn check(answered: &[String], owner: &Bearer, receiver: &Receiver) {
    assert!(answered.len() > 3, "{answered:?}");
    let alerts = alerts_by_session(receiver);
    assert!(answered.iter().all(|id| alerts[id].len() == 1));
    for id in answered {
        let events = owner.audit_events(&format!("session={id}"));
        assert!(
            each(&events, "/event").contains(&json!("request.answered")),
            "{events}"
        );
    }
    wait_until(|| owner.list("state=waiting") == json!([]));
}
