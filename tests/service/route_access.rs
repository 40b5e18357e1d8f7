//! Calls every route in the OpenAPI description with every kind of token, so that a new route
//! cannot be left open by mistake.

use reqwest::Method;

use crate::support::*;

/// The callers that may use a route. A route that is not named here fails the test.
/// `each_route_admits_only_those_it_should` shows which token each name stands for.
fn allowed_callers(method: &str, path: &str, on_gateway: bool) -> &'static [&'static str] {
    const VALID: &[&str] = &[
        "shop token",
        "shop reader",
        "other workspace",
        "read",
        "admin",
        "other org",
        "joined",
    ];
    let is_reading_route = [
        "transcripts",
        "changes",
        "search",
        "usage",
        "overview",
        "edits",
    ]
    .iter()
    .any(|name| path.starts_with(&format!("/api/v1/{name}")));
    match (method, path) {
        (
            "get",
            "/api/v1/health"
            | "/api/v1/ready"
            | "/api/v1/sign-in/oidc"
            | "/api/v1/sign-in/oidc/callback",
        )
        | (_, "/api/v1/sign-in") => &[
            "none",
            "revoked",
            "shop token",
            "shop reader",
            "other workspace",
            "read",
            "admin",
            "other org",
            "joined",
            "push",
        ],
        ("get", "/api/v1/openapi.json" | "/metrics" | "/api/v1/me")
        | ("post", "/api/v1/sign-out") => VALID,
        ("post", "/workspaces/{workspace}/transcripts/{id}/answer") => VALID,
        ("post", "/api/v1/transcripts/{id}/answer" | "/api/v1/transcripts/{id}/close") => {
            // A gateway tells every caller to ask the node.
            if on_gateway {
                VALID
            } else {
                &["answer", "admin"]
            }
        }
        ("post", "/api/v1/alerts/test") => &["admin"],
        ("post", "/api/v1/sign-in/codes") => &["admin", "other org"],
        // Another org's admin sees only its own.
        ("get", "/api/v1/events") => &["read", "admin", "other org"],
        ("get", "/transcript" | "/transcript/stream") => &["joined"],
        ("post", "/registry/register") => &["shop token"],
        ("delete", "/workspaces/{workspace}/transcripts/{id}" | "/api/v1/transcripts/{id}") => {
            &["admin"]
        }
        ("get", _) if path.starts_with("/workspaces/{workspace}/") => {
            &["shop token", "shop reader", "read", "admin"]
        }
        (_, _) if path.starts_with("/admin/orgs/{org}/") => &["admin"],
        ("post", _) if path.starts_with("/api/v1/sessions/") => &["admin"],
        ("get", _) if path.starts_with("/api/v1/sessions") || path == "/api/v1/diagnosis" => {
            &["read", "admin"]
        }
        // Each is shown only the workspaces that it may read.
        ("get", _) if on_gateway && is_reading_route => VALID,
        ("get", _) if is_reading_route => &["read", "admin"],
        _ => panic!("say who may {method} {path}"),
    }
}

fn check_every_route(service: &Service, callers: &[(&str, String)], on_gateway: bool) {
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
                let request = if token.is_empty() {
                    request
                } else {
                    request.bearer_auth(token)
                };
                let response = request.send().unwrap();
                let status = response.status().as_u16();
                let hidden =
                    status == 404 && response.text().unwrap().contains("has no workspace shop");
                let refused = hidden || status == 401 || status == 403;
                let allowed = allowed_callers(method, route, on_gateway);
                // An answer token may do all that a read token may.
                let is_allowed =
                    allowed.contains(caller) || (*caller == "answer" && allowed.contains(&"read"));
                assert_eq!(
                    !refused, is_allowed,
                    "{caller}: {method} {route} gave {status}"
                );
            }
        }
    }
}

#[test]
fn each_route_admits_only_those_it_should() {
    let mut machine = Machine::new();
    machine.set_variable("LOGGIA_ALLOW_ANSWERS", "true");
    let gateway_machine = Machine::new();
    let mut callers: Vec<_> = [
        ("admin", "token create --role admin"),
        ("read", "token create --role read"),
        ("answer", "token create --role answer"),
        ("shop token", "workspace add shop"),
        ("shop reader", "token create --role read --workspace shop"),
        ("other workspace", "workspace add other --push"),
        ("push", "token create --role push --workspace other"),
        ("other org", "token create --role admin --org acme"),
        ("revoked", "workspace add gone"),
    ]
    .map(|(caller, command)| (caller, machine.run_ok(command)))
    .into();
    machine.run_ok("workspace remove gone");
    callers.push(("none", String::new()));
    check_every_route(&machine.gateway(&[]), &callers, true);

    let token = gateway_machine.run_ok("workspace add joined");
    let gateway = gateway_machine.gateway(&[]);
    let node = machine.join(&gateway, "joined", &token);
    callers.push(("joined", token));
    check_every_route(&node, &callers, false);
    for (caller, token) in &callers {
        assert_eq!(
            node.with_token(token)
                .get("/internal/v1/transcripts")
                .status,
            match *caller {
                "joined" => 200,
                "push" => 403,
                _ => 401,
            },
            "{caller}"
        );
    }
}

#[test]
fn each_post_takes_a_json_object_and_no_other_route_takes_a_post() {
    let machine = Machine::new();
    let own = machine.run_ok("workspace add shop");
    let service = machine.serve(&["--allow-answers"]);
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
            let error = caller.post(&path, json!([null])).refused(400);
            assert!(error.contains("not a JSON object"), "{error}");
        }
    }
}
