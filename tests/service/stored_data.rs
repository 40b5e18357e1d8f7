//! The data that each release stored still opens, and gives the same answers as it did then.
//!
//! `tests/fixtures/stored/<version>` is never changed once it is released. To add this version's:
//! `cargo test -- --ignored write_what_this_version_stores`.

use std::{fs, path::Path};

use crate::support::*;

/// These depend on the date, on where the test runs, or on earlier requests, so they are not
/// compared.
const VARIABLE_FIELDS: [&str; 8] = [
    "state",
    "reason",
    "since",
    "inferred",
    "live",
    "path",
    "transcriptPath",
    "indexing",
];

/// Starts a service that does not prune the old audit events in the fixtures.
fn start(machine: &Machine, arguments: &[&str]) -> Service {
    Service::start(machine.command(arguments).args(["--audit-days", "99999"]))
}

/// Whether an answer still has all that the saved one had. Objects may have gained fields.
fn still_matches(saved: &Value, now: &Value) -> bool {
    match (saved, now) {
        (Value::Object(saved), _) => saved.iter().all(|(name, value)| {
            VARIABLE_FIELDS.contains(&name.as_str()) || still_matches(value, &now[name])
        }),
        (Value::Array(saved), Value::Array(now)) => {
            saved.len() == now.len()
                && saved
                    .iter()
                    .zip(now)
                    .all(|(saved, now)| still_matches(saved, now))
        }
        _ => saved == now,
    }
}

/// The body of an answer once indexing is over, or only its status if that is an error.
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

fn check_saved_answers(machine: &Machine, arguments: &[&str], answers: &Path) {
    let saved: Value = serde_json::from_slice(&fs::read(answers).unwrap()).unwrap();
    let service = start(machine, arguments);
    for request in saved["answers"].as_array().unwrap() {
        let now = answer(
            &service,
            request["token"].as_str().unwrap(),
            request["path"].as_str().unwrap(),
        );
        assert!(
            still_matches(&request["answer"], &now),
            "{request}\nis now {now}"
        );
    }
    fs::write(machine.home.join("heads"), saved["heads"].as_str().unwrap()).unwrap();
    machine.run_ok("audit verify --heads heads");
}

#[test]
fn the_data_of_every_release_gives_the_same_answers() {
    for release in fs::read_dir(fixture("stored"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        let machine = Machine::new();
        copy(&release.join("data"), &machine.data);
        copy(&release.join("projects"), &machine.root);
        check_saved_answers(&machine, &["serve", "--keep"], &release.join("node.json"));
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
            check_saved_answers(
                &Machine::with_postgres(&postgres),
                &["gateway"],
                &release.join("gateway.json"),
            );
        }
    }
}

/// Fills the tables that both databases have. Returns an admin's token, and the token and path
/// of each request whose answer is to be saved.
fn fill_gateway(gateway_machine: &Machine, gateway: &Service) -> (String, Vec<(String, String)>) {
    let admin = gateway_machine.run_ok("token create --role admin");
    let node_machine = Machine::new();
    let pusher = gateway_machine.run_ok("workspace add shop --push");
    let mut rewritten = node_machine.transcript(&["first edition"]);
    let deleted = node_machine.transcript(&["unwanted"]);
    let mut parent = node_machine.transcript(&["Fix the café's total"]);
    parent.write_command("cargo test", "1 failed", true);
    let call = parent.write_tool_call("Agent", json!({"prompt": "Look"}));
    parent
        .subagent("a1", json!({"toolUseId": call}))
        .write_prompts(&["Look"]);
    parent.write(
        "assistant",
        json!({
            "id": "m",
            "model": "mock",
            "content": [{"type": "text", "text": "Done"}],
            "usage": {"input_tokens": 3, "output_tokens": 5},
        }),
    );
    stdout(node_machine.push(&gateway.url, &pusher));
    rewritten.replace(&["second edition"]);
    stdout(node_machine.push(&gateway.url, &pusher));
    gateway
        .with_token(&admin)
        .delete(&format!("/workspaces/shop/transcripts/{}", deleted.id))
        .ok();

    let node = gateway_machine.run_ok("workspace add box --org acme");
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

    let viewer = gateway_machine.run_ok("token create --role read --workspace shop");
    let mut requests = vec![
        (revoked["token"].as_str().unwrap().into(), FEED.into()),
        (pusher.clone(), format!("{FEED}?since=0")),
        (pusher, format!("{FEED}?since=0&types=agent,tool_result")),
        (
            gateway_machine.run_ok("token create --role admin --org acme"),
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
    requests.extend(
        pages
            .iter()
            .chain(&others)
            .map(|route| (viewer.clone(), format!("/workspaces/shop/{route}"))),
    );
    (admin, requests)
}

fn save_answers(machine: &Machine, service: Service, requests: Vec<(String, String)>, file: &Path) {
    let each = |(token, path): (String, String)| json!({"answer": answer(&service, &token, &path), "token": token, "path": path});
    let answers: Vec<_> = requests.into_iter().map(each).collect();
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
    let mut stays = machine.transcript(&["stays"]);
    let goes = machine.transcript_in("/other", &["outlives its file"]);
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
    let (admin, mut requests) = fill_gateway(&machine, &node);
    wait_until(|| {
        machine.count("SELECT count(*) FROM archive_transcripts WHERE workspace = 'kept'") == 3
    });
    fs::remove_file(&goes.path).unwrap();
    wait_until(|| {
        search_hits(&node.with_token(&admin), "/api/v1/search?q=outlives").len() == 1
            && node.with_token(&admin).summary(&goes.id)["fileGone"] == true
    });
    let pages = [&stays, &goes].map(|each| format!("transcripts/{}/lines", each.id));
    let others = ["sessions", "transcripts", "search?q=outlives"].map(String::from);
    requests.extend(
        pages
            .iter()
            .chain(&others)
            .map(|route| (admin.clone(), format!("/api/v1/{route}"))),
    );
    requests.push((local, "/workspaces/here/transcript?since=0".into()));
    requests.push((admin, "/admin/orgs/default/tokens".into()));
    save_answers(&machine, node, requests, &release.join("node.json"));
    copy(&machine.data, &release.join("data"));
    copy(&machine.root, &release.join("projects"));

    let postgres = Postgres::start().unwrap();
    let gateway_machine = Machine::with_postgres(&postgres);
    let gateway = start(&gateway_machine, &["gateway"]);
    let (_, requests) = fill_gateway(&gateway_machine, &gateway);
    save_answers(
        &gateway_machine,
        gateway,
        requests,
        &release.join("gateway.json"),
    );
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
