//! Signing in, the demo mode, and the dashboard in a real browser.

use std::{path::Path, process::Command};

use crate::support::*;

#[test]
fn a_sign_in_code_works_once_and_only_while_its_creators_token_is_valid() {
    on_both_databases(|machine| {
        let admin: Value =
            serde_json::from_str(&machine.run_ok("token create --role admin --expires 1h --json"))
                .unwrap();
        let gateway = machine.gateway(&[]);
        let creator = gateway.with_token(admin["token"].as_str().unwrap());
        let codes = [(); 3].map(|()| creator.post("/api/v1/sign-in/codes", json!({})).ok());
        let tokens = || creator.get("/admin/orgs/default/tokens").ok()["tokens"].take();

        let issued = gateway.post("/api/v1/sign-in", codes[0].clone()).ok();
        let me = gateway
            .with_token(issued["token"].as_str().unwrap())
            .get("/api/v1/me")
            .ok();
        assert_eq!(me["role"], "admin");
        assert_eq!(me["service"], "gateway");
        assert_eq!(me["actor"], issued["id"]);
        assert_eq!(tokens()[0]["expiresAt"], tokens()[1]["expiresAt"]);
        let error = gateway
            .post("/api/v1/sign-in", codes[0].clone())
            .refused(401);
        assert!(error.contains("loggia open"), "{error}");

        gateway.post("/api/v1/sign-in", codes[1].clone()).ok();
        machine.run_ok(&format!("token revoke {}", admin["id"].as_str().unwrap()));
        gateway
            .post("/api/v1/sign-in", codes[2].clone())
            .refused(401);
    });
}

#[test]
fn static_files_are_open_to_all_and_not_audited() {
    let machine = Machine::new();
    let service = machine.serve(&["--require-token"]);
    let page = service.get("/");
    assert!(page.text().contains("/app.js"));
    assert!(
        page.header("content-security-policy")
            .unwrap()
            .starts_with("default-src 'none'")
    );
    assert_eq!(service.get("/app.js").status, 200);
    service.get("/api/v1/me").refused(401);
    assert_eq!(
        each(
            &service.owner().get("/api/v1/events?type=api.request").ok(),
            "/path"
        ),
        ["/api/v1/me"]
    );
}

#[test]
fn the_demo_shows_each_state_with_no_token_and_leaves_nothing_behind() {
    let machine = Machine::new();
    machine.transcript(&["private"]);
    let scratch = tempfile::tempdir().unwrap();
    let service = Service::start(machine.command(&["--demo"]).env("TMPDIR", scratch.path()));
    let list = eventually(|| {
        let list = service.get("/api/v1/transcripts").ok();
        (list["indexing"] == false).then_some(list)
    });
    assert_eq!(
        each(&list["transcripts"], "/state"),
        ["working", "idle", "waiting", "stuck", "ended"]
    );
    for summary in list["transcripts"].as_array().unwrap() {
        assert_fields(summary, json!({"damaged": 0, "unknown": {}}));
        assert!(summary["listPriceUsd"].as_f64() > Some(0.0), "{summary}");
    }
    assert_fields(&list["transcripts"][0], json!({"runtime": "claude-code"}));
    assert_eq!(
        list["transcripts"][1]["conflicts"][0]["session"],
        "demo-working"
    );
    assert_eq!(service.get("/api/v1/me").ok()["demo"], true);
    assert_eq!(
        service
            .get(&format!(
                "/api/v1/transcripts/demo-working/lines?wait=30&since={}",
                list["transcripts"][0]["total"]
            ))
            .ok()["lines"][0]["session"],
        "demo-working"
    );
    assert!(service.terminate().success());
    assert!(!machine.data.exists());
    assert!(scratch.path().read_dir().unwrap().next().is_none());
}

#[test]
fn the_playwright_tests_pass_in_chromium() {
    let web = Path::new(env!("CARGO_MANIFEST_DIR")).join("web");
    let Some(chromium) = find_program("chromium") else {
        return;
    };
    if !web.join("node_modules").exists() {
        return skip("the browser tests, which need `npm ci` in web/");
    }
    let mut playwright = Command::new("npm");
    playwright
        .arg("test")
        .current_dir(web)
        .env("LOGGIA", env!("CARGO_BIN_EXE_loggia"))
        .env("CHROMIUM", chromium);
    // The test of single sign-on runs two replicas on this server, and is skipped without it.
    let postgres = Postgres::start();
    match &postgres {
        Some(postgres) => playwright.env("EMPTY_POSTGRES_URL", &postgres.url),
        None => playwright.env_remove("EMPTY_POSTGRES_URL"),
    };
    let output = playwright.checked_output();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat())
    );
}

#[test]
fn the_empty_board_names_every_harness() {
    let source = include_str!("../../web/src/board/harnesses.ts");
    let report = Machine::new().run_ok("doctor --json");
    for root in report
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
    {
        let runtime = root["runtime"].as_str().unwrap();
        let has_name = [format!("  \"{runtime}\": "), format!("  {runtime}: ")];
        assert!(has_name.iter().any(|key| source.contains(key)), "{runtime}");
    }
}
