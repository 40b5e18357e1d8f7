//! Every described route, with every kind of caller, so that a new one cannot be left open.

use reqwest::Method;

use crate::support::*;

/// Who gets past authorisation. A route that is not named here fails the test.
fn admitted(method: &str, path: &str, on_gateway: bool) -> &'static [&'static str] {
    const VALID: &[&str] = &[
        "own", "viewer", "sibling", "read", "admin", "stranger", "member",
    ];
    let reads = ["transcripts", "changes", "search", "usage"]
        .iter()
        .any(|name| path.starts_with(&format!("/api/v1/{name}")));
    match (method, path) {
        ("get", "/api/v1/health") | ("post", "/api/v1/sign-in") => &[
            "none", "revoked", "own", "viewer", "sibling", "read", "admin", "stranger", "member",
        ],
        ("get", "/api/v1/openapi.json" | "/metrics" | "/api/v1/me") => VALID,
        ("post", "/api/v1/sign-in/codes") => &["admin", "stranger"],
        // Another org's admin sees only its own.
        ("get", "/api/v1/events") => &["read", "admin", "stranger"],
        ("get", "/transcript" | "/transcript/stream") => &["member"],
        ("post", "/registry/register") => &["own"],
        ("delete", "/workspaces/{workspace}/transcripts/{id}" | "/api/v1/transcripts/{id}") => {
            &["admin"]
        }
        ("get", _) if path.starts_with("/workspaces/{workspace}/") => {
            &["own", "viewer", "read", "admin"]
        }
        (_, _) if path.starts_with("/admin/orgs/{org}/") => &["admin"],
        ("post", _) if path.starts_with("/api/v1/sessions/") => &["admin"],
        ("get", _) if path.starts_with("/api/v1/sessions") || path == "/api/v1/diagnosis" => {
            &["read", "admin"]
        }
        // Each is shown only the workspaces that it may read.
        ("get", _) if on_gateway && reads => VALID,
        ("get", _) if reads => &["read", "admin"],
        _ => panic!("say who may {method} {path}"),
    }
}

fn walk(service: &Service, callers: &[(&str, String)], on_gateway: bool) {
    let description = service
        .with_token(&callers[0].1)
        .get("/api/v1/openapi.json")
        .ok();
    for (route, item) in description["paths"].as_object().unwrap() {
        let values = [
            ("{workspace}", "shop"),
            ("{org}", "default"),
            ("{id}", "nothing"),
            ("{n}", "0"),
            ("{k}", "0"),
        ];
        let path = values.iter().fold(route.clone(), |path, (name, value)| {
            path.replace(name, value)
        });
        for method in item.as_object().unwrap().keys() {
            for (caller, token) in callers {
                let request = service
                    .request(method.to_uppercase().parse::<Method>().unwrap(), &path)
                    .json(&json!({"id": "shop"}));
                let response = if token.is_empty() {
                    request
                } else {
                    request.bearer_auth(token)
                }
                .send()
                .unwrap();
                let status = response.status().as_u16();
                let hidden =
                    status == 404 && response.text().unwrap().contains("has no workspace shop");
                let refused = hidden || status == 401 || status == 403;
                assert_eq!(
                    !refused,
                    admitted(method, route, on_gateway).contains(caller),
                    "{caller}: {method} {route} gave {status}"
                );
            }
        }
    }
}

#[test]
fn each_route_admits_only_those_it_should() {
    let (machine, hub) = (Machine::new(), Machine::new());
    let mut callers: Vec<_> = [
        ("admin", "token create --role admin"),
        ("read", "token create --role read"),
        ("own", "workspace add shop"),
        ("viewer", "token create --role read --workspace shop"),
        ("sibling", "workspace add other"),
        ("stranger", "token create --role admin --org acme"),
        ("revoked", "workspace add gone"),
    ]
    .map(|(caller, verb)| (caller, machine.run_ok(verb)))
    .into();
    machine.run_ok("workspace remove gone");
    callers.push(("none", String::new()));
    walk(&machine.gateway(&[]), &callers, true);

    let token = hub.run_ok("workspace add joined");
    let gateway = hub.gateway(&[]);
    let node = machine.join(&gateway, "joined", &token);
    callers.push(("member", token));
    walk(&node, &callers, false);
    for (caller, token) in &callers {
        assert_eq!(
            node.with_token(token)
                .get("/internal/v1/transcripts")
                .status,
            if *caller == "member" { 200 } else { 401 },
            "{caller}"
        );
    }
}

#[test]
fn each_post_takes_a_json_object_and_no_other_route_takes_a_post() {
    let machine = Machine::new();
    let (own, service) = (machine.run_ok("workspace add shop"), machine.serve(&[]));
    let description = service.owner().get("/api/v1/openapi.json").ok();
    for (route, methods) in description["paths"].as_object().unwrap() {
        let caller = if route == "/registry/register" {
            service.with_token(&own)
        } else {
            service.owner()
        };
        let path = route.replace("{org}", "default").replace(['{', '}'], "");
        let as_text = Reply::to(caller.request(Method::POST, &path).body("{}"));
        if methods.get("post").is_none() {
            as_text.refused(405);
        } else {
            as_text.refused(415);
            assert!(
                caller
                    .post(&path, json!([null]))
                    .refused(400)
                    .contains("not a JSON object")
            );
        }
    }
}
