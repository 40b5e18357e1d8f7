//! What each token and role may do, how tokens are revoked, and TLS.

use std::fs;

use crate::support::*;

#[test]
fn a_caller_with_no_token_sees_only_registered_sessions() {
    let machine = Machine::new();
    let mut shown = machine.transcript(&["shown"]);
    let hidden = machine.transcript(&["hidden"]);
    let mut child = shown.subagent("a", json!({}));
    child.write_prompts(&["a subagent"]);
    let service = machine.serve(&[]);
    service.register(&shown.id).ok();
    assert_eq!(each(&service.owner().list(""), "/id").len(), 2);
    service.owner().entries(&hidden.id);
    assert!(!service.get("/api/v1/events").text().contains(&hidden.id));
    assert_eq!(
        each(
            &service.get("/api/v1/transcripts").ok()["transcripts"],
            "/id"
        ),
        [&*shown.id]
    );
    assert_eq!(
        contents(
            &service
                .get(&format!("/api/v1/transcripts/{}/lines", child.id))
                .ok()
        ),
        ["a subagent"]
    );
    service
        .get(&format!("/api/v1/transcripts/{}/lines", hidden.id))
        .refused(404);

    let mut stream = Events::open(service.request(
        reqwest::Method::GET,
        &format!("/api/v1/transcripts/{}/stream", shown.id),
    ));
    service
        .register_with("another", json!({"force": true}))
        .ok();
    shown.write_prompts(&["no longer registered"]);
    stream.expect("gone");
}

#[test]
fn each_role_is_forbidden_what_it_does_not_cover() {
    let machine = Machine::new();
    let tokens = [
        (machine.add_local_workspace(), [403, 403, 403, 200]),
        (
            machine.run_ok("token create --role read --workspace shop"),
            [403, 403, 403, 200],
        ),
        (
            machine.run_ok("token create --role read"),
            [200, 403, 200, 200],
        ),
        (
            machine.run_ok("token create --role admin"),
            [200, 200, 200, 200],
        ),
        (
            machine.run_ok("token create --role admin --org acme"),
            [403, 403, 200, 404],
        ),
    ];
    let service = machine.serve(&["--require-token"]);
    for (token, expected) in &tokens {
        let caller = service.with_token(token);
        let replies = [
            caller.get("/api/v1/transcripts"),
            caller.post("/api/v1/sessions/close", json!({"ref": REF})),
            caller.get("/api/v1/events"),
            caller.get("/workspaces/shop/transcript"),
        ];
        assert_eq!(&replies.map(|reply| reply.status), expected);
        let tool = Reply::to(
            service
                .rpc("tools/call", json!({"name": "list_sessions"}))
                .bearer_auth(token),
        )
        .ok();
        assert_eq!(tool["result"]["isError"] == true, expected[0] == 403);
    }
    assert_eq!(
        service.with_token(&tokens[2].0).get("/api/v1/events").ok(),
        json!([])
    );
}

#[test]
fn revoking_expiring_rotating_and_removing_end_open_streams() {
    let machine = Machine::new();
    let own = machine.add_local_workspace();
    let viewer = machine.run_ok("token create --role read --workspace shop");
    let service = machine.serve(&[]);
    // Checks that a command ends a token's open stream. Returns what the command printed.
    let assert_ends_stream = |token: &str, change: &str| {
        let mut stream = service
            .with_token(token)
            .stream("/workspaces/shop/transcript/stream");
        let printed = machine.run_ok(change);
        assert_eq!(stream.event(), None, "{change}");
        service
            .with_token(token)
            .get("/workspaces/shop/transcript")
            .refused(401);
        printed
    };
    let created: Value =
        serde_json::from_str(&machine.run_ok("token create --role read --json")).unwrap();
    assert_ends_stream(
        created["token"].as_str().unwrap(),
        &format!("token revoke {}", created["id"].as_str().unwrap()),
    );
    let listed = assert_ends_stream(
        &machine.run_ok("token create --role read --expires 4s"),
        "token list",
    );
    assert!(listed.contains("revoked"), "{listed}");
    assert!(listed.contains("expire"), "{listed}");
    let rotated = assert_ends_stream(&own, "workspace rotate shop");
    service
        .with_token(&rotated)
        .get("/workspaces/shop/transcript")
        .ok();
    assert_ends_stream(&viewer, "workspace remove shop");
    machine.add_local_workspace();
    service
        .with_token(&rotated)
        .get("/workspaces/shop/transcript")
        .refused(401);
}

#[test]
fn a_wait_on_a_newly_added_workspace_is_not_cut_short() {
    let machine = Machine::new();
    let service = machine.serve(&[]);
    for id in ["a", "b"] {
        let token = machine.run_ok(&format!("workspace add {id} --push"));
        service
            .with_token(&token)
            .get(&format!("/workspaces/{id}/transcript?since=0&wait=1"))
            .ok();
    }
}

#[test]
fn no_token_is_stored_or_audited() {
    let machine = Machine::new();
    let token = machine.add_local_workspace();
    let service = machine.serve(&[]);
    service
        .with_token(&token)
        .get(&format!("/workspaces/shop/transcripts/{token}"))
        .refused(404);
    let event = service.owner().get("/api/v1/events?limit=1").ok()[0].take();
    assert!(
        event["actor"].as_str().unwrap().starts_with("tok_"),
        "{event}"
    );
    assert_eq!(event["workspace"], "shop", "{event}");
    for file in fs::read_dir(&machine.data)
        .unwrap()
        .map(|file| file.unwrap().path())
        .filter(|path| path.is_file())
    {
        assert!(!String::from_utf8_lossy(&fs::read(file).unwrap()).contains(&token[4..]));
    }
}

#[test]
fn a_failed_admin_command_names_the_cause() {
    let machine = Machine::new();
    let token = machine.add_local_workspace();
    for (arguments, cause) in [
        ("workspace add shop", "already has"),
        ("workspace add a/b", "letters"),
        ("workspace rotate nobody", "no workspace nobody"),
        (
            "token create --role workspace",
            "read, answer, admin or push",
        ),
        ("token create --role admin --workspace shop", "whole org"),
        ("token create --role read --expires soon", "30d"),
        ("token revoke tok_0", "no such token"),
    ] {
        assert!(
            one_line_failure(machine.run(&arguments.split(' ').collect::<Vec<_>>()))
                .contains(cause),
            "{arguments}"
        );
    }
    assert_eq!(machine.run_ok("token list --json").lines().count(), 1);
    assert_eq!(machine.run_ok("workspace list").lines().count(), 2);
    machine
        .serve(&[])
        .with_token(&token)
        .get("/workspaces/shop/transcript")
        .ok();
}

#[test]
fn tls_is_trusted_by_the_owner_and_by_those_who_name_its_authority() {
    let machine = Machine::new();
    machine.transcript(&["over TLS"]);
    let certified = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
    fs::write(machine.home.join("cert.pem"), certified.cert.pem()).unwrap();
    fs::write(
        machine.home.join("key.pem"),
        certified.signing_key.serialize_pem(),
    )
    .unwrap();
    assert!(
        one_line_failure(machine.run(&["--tls-cert", "key.pem", "--tls-key", "key.pem"]))
            .contains("--tls-cert")
    );
    let service = machine.serve(&["--tls-cert", "cert.pem", "--tls-key", "key.pem"]);
    assert!(service.url.starts_with("https://"));
    assert!(machine.run_ok("tail").ends_with("over TLS"));
    let url = service.url.replace("127.0.0.1", "localhost");
    let tail = |flags: &[&str]| {
        machine
            .command(&["tail", "--url", &url])
            .args(flags)
            .env("LOGGIA_TOKEN", service.owner().token)
            .checked_output()
    };
    assert!(stdout(tail(&["--ca-cert", "cert.pem"])).contains("over TLS"));
    assert!(
        one_line_failure(tail(&[]))
            .to_lowercase()
            .contains("certificate")
    );
}
