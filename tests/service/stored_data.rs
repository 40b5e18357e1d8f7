//! What each release stored opens whole, and still gives the answers that it gave.
//!
//! `tests/fixtures/stored/<version>` is never changed once it is released. To add this version's:
//! `cargo test -- --ignored write_what_this_version_stores`.

use std::{fs, path::Path};

use crate::support::*;

/// These depend on the day, on where the test runs, or on what was asked since.
const PASSING: [&str; 8] = [
    "state",
    "reason",
    "since",
    "inferred",
    "live",
    "path",
    "transcriptPath",
    "indexing",
];

fn start(machine: &Machine, verb: &[&str]) -> Service {
    Service::start(machine.command(verb).args(["--audit-days", "99999"]))
}

/// Objects may have gained fields.
fn still_holds(then: &Value, now: &Value) -> bool {
    match (then, now) {
        (Value::Object(then), _) => then
            .iter()
            .all(|(name, value)| PASSING.contains(&&**name) || still_holds(value, &now[name])),
        (Value::Array(then), Value::Array(now)) => {
            then.len() == now.len()
                && then
                    .iter()
                    .zip(now)
                    .all(|(then, now)| still_holds(then, now))
        }
        _ => then == now,
    }
}

fn answer(service: &Service, token: &str, path: &str) -> Value {
    eventually(|| {
        let reply = service.with_token(token).get(path);
        let body: Value = serde_json::from_slice(&reply.body).unwrap();
        (body["indexing"] != true).then(|| {
            if reply.status == 200 {
                body
            } else {
                reply.status.into()
            }
        })
    })
}

fn check(machine: &Machine, verb: &[&str], answers: &Path) {
    let saved: Value = serde_json::from_slice(&fs::read(answers).unwrap()).unwrap();
    let service = start(machine, verb);
    for asked in saved["answers"].as_array().unwrap() {
        let now = answer(
            &service,
            asked["token"].as_str().unwrap(),
            asked["path"].as_str().unwrap(),
        );
        assert!(still_holds(&asked["answer"], &now), "{asked}\nis now {now}");
    }
    fs::write(machine.home.join("heads"), saved["heads"].as_str().unwrap()).unwrap();
    machine.run_ok("audit verify --heads heads");
}

#[test]
fn every_release_opens_whole() {
    for release in fs::read_dir(fixture("stored"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        let machine = Machine::new();
        copy(&release.join("data"), &machine.data);
        copy(&release.join("projects"), &machine.root);
        check(&machine, &["serve", "--keep"], &release.join("node.json"));
        if let Some(postgres) = Postgres::start() {
            let dump = release.join("postgres.sql");
            postgres.client(
                "psql",
                &[
                    "-X",
                    "--set=ON_ERROR_STOP=1",
                    "--file",
                    dump.to_str().unwrap(),
                ],
            );
            check(
                &Machine::with_postgres(&postgres),
                &["gateway"],
                &release.join("gateway.json"),
            );
        }
    }
}

/// Fills the tables that both databases have. Gives an admin's token, and what to ask with which.
fn fill_a_gateway(hub: &Machine, gateway: &Service) -> (String, Vec<(String, String)>) {
    let (admin, job) = (hub.run_ok("token create --role admin"), Machine::new());
    let pusher = hub.run_ok("workspace add shop --push");
    let (mut rewritten, deleted) = (
        job.transcript(&["first edition"]),
        job.transcript(&["unwanted"]),
    );
    let mut parent = job.transcript(&["Fix the café's total"]);
    parent.write_command("cargo test", "1 failed", true);
    let call = parent.write_tool_call("Agent", json!({"prompt": "Look"}));
    parent
        .subagent("a1", json!({"toolUseId": call}))
        .write_prompts(&["Look"]);
    parent.write("assistant", json!({"id": "m", "model": "mock", "content": [{"type": "text", "text": "Done"}], "usage": {"input_tokens": 3, "output_tokens": 5}}));
    stdout(job.push(&gateway.url, &pusher));
    rewritten.replace(&["second edition"]);
    stdout(job.push(&gateway.url, &pusher));
    gateway
        .with_token(&admin)
        .delete(&format!("/workspaces/shop/transcripts/{}", deleted.id))
        .ok();

    let node = hub.run_ok("workspace add box --org acme");
    gateway
        .with_token(&node)
        .post(
            "/registry/register",
            json!({"id": "box", "url": "http://127.0.0.1:9", "readKey": "key"}),
        )
        .ok();
    let revoked = gateway
        .with_token(&admin)
        .post("/admin/orgs/default/tokens", json!({"role": "read"}))
        .ok();
    gateway
        .with_token(&admin)
        .delete(&format!(
            "/admin/orgs/default/tokens/{}",
            revoked["id"].as_str().unwrap()
        ))
        .ok();

    let viewer = hub.run_ok("token create --role read --workspace shop");
    let mut asks = vec![
        (revoked["token"].as_str().unwrap().into(), FEED.into()),
        (pusher.clone(), format!("{FEED}?since=0")),
        (pusher, format!("{FEED}?since=0&types=agent,tool_result")),
        (
            hub.run_ok("token create --role admin --org acme"),
            "/admin/orgs/acme/workspaces".into(),
        ),
        (admin.clone(), "/admin/orgs/default/workspaces".into()),
        (
            admin.clone(),
            format!(
                "/admin/orgs/default/audit-logs?to={}",
                jiff::Timestamp::now().strftime("%FT%T%.3fZ")
            ),
        ),
    ];
    let pages =
        [&rewritten, &deleted, &parent].map(|each| format!("transcripts/{}/lines", each.id));
    let others = [
        "transcripts",
        &format!("transcripts?parent={}", parent.id),
        "search?q=edition",
        "search?q=failed&types=tool_result",
        "search?q=caf%C3%A9",
        "usage",
    ]
    .map(String::from);
    asks.extend(
        pages
            .iter()
            .chain(&others)
            .map(|route| (viewer.clone(), format!("/workspaces/shop/{route}"))),
    );
    (admin, asks)
}

fn save_answers(machine: &Machine, service: Service, asks: Vec<(String, String)>, file: &Path) {
    let each = |(token, path): (String, String)| json!({"answer": answer(&service, &token, &path), "token": token, "path": path});
    let answers: Vec<_> = asks.into_iter().map(each).collect();
    service.terminate();
    fs::write(
        file,
        format!(
            "{:#}\n",
            json!({"heads": machine.run_ok("audit verify"), "answers": answers})
        ),
    )
    .unwrap();
}

#[test]
#[ignore = "it writes a fixture, once for each release that changes what is stored"]
fn write_what_this_version_stores() {
    let release = fixture("stored").join(env!("CARGO_PKG_VERSION"));
    fs::create_dir_all(fixture("stored")).unwrap();
    fs::create_dir(&release).expect("a release's fixture is written once");

    let machine = Machine::new();
    let local = machine.run_ok(&format!("workspace add here --cwd {CWD}"));
    let (mut stays, goes) = (
        machine.transcript(&["stays"]),
        machine.transcript_in("/other", &["outlives its file"]),
    );
    let node = start(&machine, &["serve", "--keep"]);
    node.register(&stays.id).ok();
    node.post(
        "/api/v1/sessions/link-pr",
        json!({"ref": REF, "pullRequest": "41", "harnessSessionId": goes.id}),
    )
    .ok();
    node.post("/api/v1/sessions/close", json!({"ref": REF}))
        .ok();
    let mut feed = node
        .with_token(&local)
        .stream("/workspaces/here/transcript/stream");
    machine.transcript(&["a second session"]);
    feed.next_contents(1);
    stays.write_prompts(&["goes on"]);
    feed.next_contents(1);
    let (admin, mut asks) = fill_a_gateway(&machine, &node);
    eventually(|| {
        (machine.count("SELECT count(*) FROM archive_transcripts WHERE workspace = 'kept'") == 3)
            .then_some(())
    });
    fs::remove_file(&goes.path).unwrap();
    eventually(|| {
        (search_hits(&node.with_token(&admin), "/api/v1/search?q=outlives").len() == 1
            && node.with_token(&admin).summary(&goes.id)["fileGone"] == true)
            .then_some(())
    });
    let pages = [&stays, &goes].map(|each| format!("transcripts/{}/lines", each.id));
    let others = ["sessions", "transcripts", "search?q=outlives"].map(String::from);
    asks.extend(
        pages
            .iter()
            .chain(&others)
            .map(|route| (admin.clone(), format!("/api/v1/{route}"))),
    );
    asks.push((local, "/workspaces/here/transcript?since=0".into()));
    asks.push((admin, "/admin/orgs/default/tokens".into()));
    save_answers(&machine, node, asks, &release.join("node.json"));
    copy(&machine.data, &release.join("data"));
    copy(&machine.root, &release.join("projects"));

    let postgres = Postgres::start().unwrap();
    let hub = Machine::with_postgres(&postgres);
    let gateway = start(&hub, &["gateway"]);
    let (_, asks) = fill_a_gateway(&hub, &gateway);
    save_answers(&hub, gateway, asks, &release.join("gateway.json"));
    let dump = postgres.client("pg_dump", &["--no-owner", "--no-comments"]);
    let statements = dump
        .lines()
        .filter(|line| !(line.is_empty() || line.starts_with("--") || line.contains("restrict ")));
    fs::write(
        release.join("postgres.sql"),
        statements
            .map(|line| format!("{line}\n"))
            .collect::<String>(),
    )
    .unwrap();
}
