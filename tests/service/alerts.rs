//! Alerts: which episodes give one, how it is delivered, and that it is delivered once.
//!
//! To show that no further alert was sent, a test causes a later one and finds nothing before it.

use std::process::Command;

use crate::support::*;

const SECRET: &str = "whsec_a2tra2tra2tra2tra2tra2tra2tra2tra2tra2tra2s=";
const HOSTILE: &str = "<!channel> @everyone <b>&\r\nX-Injected: 1 $(touch x) \u{1b}[31m";

fn flags<'a>(receiver: &'a Receiver, more: &[&'a str]) -> Vec<&'a str> {
    [
        &["--alert-webhook", &receiver.url, "--alert-after", "0s"],
        more,
    ]
    .concat()
}

fn asking(machine: &Machine, question: &str) -> (Transcript, String) {
    let mut transcript = machine.transcript(&["go"]);
    let call = transcript.write_question(question);
    (transcript, call)
}

fn wait_until_sent(machine: &Machine, count: i64) {
    wait_until(|| machine.count("SELECT count(*) FROM alerts WHERE sent_at IS NOT NULL") >= count);
}

#[test]
fn an_episode_gives_one_signed_alert_across_failures_and_restarts() {
    let (mut machine, receiver) = (Machine::new(), Receiver::start(&[500]));
    machine.set_variable("LOGGIA_ALERT_SECRET", SECRET);
    let flags = flags(&receiver, &["--public-url", "https://loggia.example"]);
    let (mut transcript, call) = asking(&machine, "Drop the table?");
    let service = machine.serve(&flags);
    let deliveries = receiver.wait_for(2);
    assert_eq!(
        deliveries[0].headers["webhook-id"],
        deliveries[1].headers["webhook-id"]
    );
    let expected = json!({
        "id": transcript.id, "runtime": "claude-code", "project": CWD, "title": "go",
        "reason": "Drop the table?", "url": format!("https://loggia.example/#/t/{}", transcript.id),
    });
    assert_eq!(deliveries[1].json()["data"], expected);
    wait_until_sent(&machine, 1);
    assert!(!service.log().contains("secret-path"));
    drop(service);

    let service = machine.serve(&flags);
    let (later, _) = asking(&machine, "Later?");
    assert_eq!(
        receiver.alerts(3)[2],
        format!("session.waiting {}", later.id)
    );
    transcript.write_result(&call);
    wait_until(|| machine.count("SELECT count(*) FROM alerts WHERE ended_at IS NOT NULL") == 1);
    transcript.write_question("And the index?");
    let next = &receiver.wait_for(4)[3];
    assert_eq!(next.json()["data"]["reason"], "And the index?");
    assert_ne!(
        next.headers["webhook-id"],
        deliveries[0].headers["webhook-id"]
    );
    let audited = each(&service.owner().events_of_type("alert.sent"), "/session");
    assert_eq!(audited, [transcript.id.clone(), later.id, transcript.id]);

    let python = |script: &str| {
        let mut command = Command::new("python3");
        command
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap());
        let arguments = [SECRET, &next.body, &json!(next.headers).to_string()];
        command.args(["-c", script]).args(arguments).output()
    };
    if !python("import standardwebhooks").is_ok_and(|output| output.status.success()) {
        return skip("the signature's check, since `import standardwebhooks` fails in python3");
    }
    let verify = "import json, sys, standardwebhooks as s; s.Webhook(sys.argv[1]).verify(sys.argv[2], json.loads(sys.argv[3]))";
    stdout(python(verify).unwrap());
}

#[test]
fn an_episode_that_ends_in_time_gives_no_alert() {
    let (machine, receiver) = (Machine::new(), Receiver::start(&[]));
    let service = machine.serve(&["--alert-webhook", &receiver.url, "--alert-after", "8s"]);
    let mut changes = service.owner().stream("/api/v1/changes");
    let (mut quick, call) = asking(&machine, "Quick?");
    changes.wait_for_summary(&quick.id, |summary| summary["state"] == "waiting");
    quick.write_result(&call);
    let (slow, _) = asking(&machine, "Slow?");
    assert_eq!(receiver.alerts(1), [format!("session.waiting {}", slow.id)]);
}

#[test]
fn turns_and_conflicts_give_alerts_when_asked_for() {
    let (machine, receiver) = (Machine::new(), Receiver::start(&[]));
    machine
        .transcript(&["before"])
        .write_reply("This was over before the start.");
    let service = machine.serve(&flags(
        &receiver,
        &["--alert-on", "finished,conflict", "--alert-private"],
    ));
    asking(&machine, "Not asked for?");
    let mut first = machine.transcript(&["private words"]);
    first.write_reply("Done.");
    assert_eq!(
        receiver.alerts(1),
        [format!("session.finished {}", first.id)]
    );
    machine.run_hook("claude-code/SessionEnd", &first.id, json!({}));
    service.owner().wait_for_state(&first.id, "ended");

    let editors = [(); 2].map(|()| {
        let mut transcript = machine.transcript(&["private words"]);
        transcript.write_edit(&format!("{CWD}/cart.py"), "a", "b");
        format!("session.conflict {}", transcript.id)
    });
    let mut alerts = receiver.alerts(3).split_off(1);
    alerts.sort();
    assert_eq!(alerts, editors);
    assert!(
        receiver
            .wait_for(3)
            .iter()
            .all(|alert| !alert.body.contains("private") && !alert.body.contains("cart.py"))
    );
}

#[test]
fn transcript_text_is_never_a_mention_markup_or_a_header() {
    let deliver = |format| {
        let (machine, receiver) = (Machine::new(), Receiver::start(&[]));
        asking(&machine, HOSTILE);
        let _service = machine.serve(&flags(&receiver, &["--alert-format", format]));
        receiver.wait_for(1).remove(0)
    };
    let slack = deliver("slack").json();
    let text = slack["text"].as_str().unwrap();
    assert!(
        text.contains("&lt;!channel&gt; @\u{200b}everyone &lt;b&gt;&amp; X-Injected"),
        "{text}"
    );
    assert_eq!(slack["mrkdwn"], false);

    let ntfy = deliver("ntfy");
    assert_eq!(ntfy.headers["title"], "An agent needs you");
    assert!(
        !json!(ntfy.headers)
            .to_string()
            .to_lowercase()
            .contains("injected")
    );
    assert!(
        ntfy.body.contains("<!channel>") && !ntfy.body.contains('\u{1b}'),
        "{}",
        ntfy.body
    );
}

#[cfg(unix)]
#[test]
fn a_command_gets_json_and_no_secret_while_the_webhook_hangs() {
    use std::{fs, os::unix::fs::PermissionsExt};

    let (mut machine, receiver) = (Machine::new(), Receiver::start(&[Receiver::SILENCE]));
    machine.set_variable("LOGGIA_ALERT_SECRET", SECRET);
    let program = machine.home.join("on alert");
    fs::write(&program, "#!/bin/sh\nread -r json; printf '%s %s\\n' \"$#$LOGGIA_ALERT_SECRET\" \"$json\" >>\"$HOME/seen\"\n").unwrap();
    fs::set_permissions(&program, fs::Permissions::from_mode(0o700)).unwrap();
    asking(&machine, HOSTILE);
    let _service = machine.serve(&flags(&receiver, &["--alert-command", "./on alert"]));
    let seen = eventually(|| {
        fs::read_to_string(machine.home.join("seen"))
            .ok()
            .filter(|seen| seen.ends_with('\n'))
    });
    let alert: Value = serde_json::from_str(seen.strip_prefix("0 ").unwrap()).unwrap();
    assert!(
        alert["data"]["reason"]
            .as_str()
            .unwrap()
            .contains("$(touch x)")
    );

    let (next, _) = asking(&machine, "Next?");
    assert!(
        receiver
            .alerts(2)
            .contains(&format!("session.waiting {}", next.id))
    );
}

#[test]
fn replicas_send_one_alert_and_only_for_the_default_org() {
    let postgres = Postgres::start();
    let hub = postgres
        .as_ref()
        .map_or_else(Machine::new, Machine::with_postgres);
    let receiver = Receiver::start(&[]);
    let foreign_token = hub.run_ok("workspace add shop --push --org acme");
    let token = hub.run_ok("workspace add shop --push");
    let replicas = if postgres.is_some() { 2 } else { 1 };
    let gateways: Vec<_> = (0..replicas)
        .map(|_| hub.gateway(&flags(&receiver, &[])))
        .collect();

    let (foreign, machine) = (Machine::new(), Machine::new());
    asking(&foreign, "In another org?");
    stdout(foreign.push(&gateways[0].url, &foreign_token));
    let _node = machine.serve_and_push(&gateways[0].url, &token);
    let mut expected = Vec::new();
    for count in 1..=3 {
        expected.push(format!(
            "session.waiting {}",
            asking(&machine, "Drop it?").0.id
        ));
        wait_until_sent(&hub, count);
    }
    assert_eq!(receiver.alerts(3), expected);
    assert_eq!(receiver.wait_for(1)[0].json()["data"]["workspace"], "shop");
}

#[test]
fn a_test_alert_says_how_each_channel_fared() {
    let (machine, receiver) = (Machine::new(), Receiver::start(&[404]));
    let service = machine.serve(&[]);
    assert!(one_line_failure(machine.run(&["alert", "test"])).contains("--alert-webhook"));
    drop(service);
    let _service = machine.serve(&flags(&receiver, &[]));
    let failed = machine.run(&["alert", "test"]);
    assert!(!failed.status.success());
    assert!(String::from_utf8_lossy(&failed.stdout).contains("404"));
    assert_eq!(machine.run_ok("alert test"), "webhook: sent");
}

#[test]
fn a_restart_repeats_no_conflict_and_reports_no_session_that_died_before_it() {
    let (machine, receiver) = (Machine::new(), Receiver::start(&[]));
    let mut dead = machine.transcript(NO_PROMPTS);
    dead.minutes_ago = 300;
    dead.write_prompts(&["killed in this turn"]);
    for _ in 0..2 {
        machine
            .transcript(&["go"])
            .write_edit(&format!("{CWD}/cart.py"), "a", "b");
    }
    for count in 3..6 {
        let (transcript, _) = asking(&machine, "Still there?");
        let service = machine.serve(&flags(&receiver, &["--alert-on", "conflict,stuck,waiting"]));
        wait_until(|| service.owner().list("").to_string().contains("conflicts"));
        wait_until(|| {
            machine
                .count("SELECT count(*) FROM alerts WHERE ended_at IS NULL AND sent_at IS NOT NULL")
                >= count
        });
        let alerts = receiver.alerts(count as usize);
        assert_eq!(alerts.len() as i64, count, "{alerts:?}");
        assert!(alerts.contains(&format!("session.waiting {}", transcript.id)));
    }
}
