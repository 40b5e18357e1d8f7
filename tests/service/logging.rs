//! What `--log-level` shows, and what no level may show.

use std::{fs, path::PathBuf, process::Command};

use crate::support::*;

const LINES_ROUTE: &str = "/api/v1/transcripts/{id}/lines";

/// A file that receives the standard error of a service.
struct Log {
    path: PathBuf,
}

impl Log {
    fn new(machine: &Machine) -> Self {
        Self {
            path: machine.home.join("stderr.log"),
        }
    }

    /// Starts `command` as a service. A shell redirects standard error to the file first, and then
    /// replaces itself with the service.
    fn start(&self, command: &Command) -> Service {
        let variables = command
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?)));
        Service::start_as_given(
            Command::new("/bin/sh")
                .args(["-c", r#"exec "$@" 2>"$0""#])
                .arg(&self.path)
                .arg(command.get_program())
                .args(command.get_args())
                .current_dir(command.get_current_dir().unwrap())
                .env_clear()
                .envs(variables),
        )
    }

    fn text(&self) -> String {
        fs::read_to_string(&self.path).unwrap()
    }

    /// Stops the service, so that nothing more can be logged, and returns the whole log.
    fn finish(&self, service: Service) -> String {
        assert!(service.terminate().success());
        let text = self.text();
        assert!(!text.contains("panicked"), "{text}");
        text
    }
}

/// Returns whether any line has this level, which is the word after the line's time.
fn has_level(log: &str, level: &str) -> bool {
    log.lines()
        .any(|line| line.split_whitespace().nth(1) == Some(level))
}

/// Serves one transcript with these arguments, requests its entries, and returns the log.
fn log_of_one_read(arguments: &[&str], level_variable: Option<&str>) -> String {
    let machine = Machine::new();
    let transcript = machine.transcript(&["hello"]);
    let token = machine.run_ok("token create --role admin");
    let mut command = machine.command(arguments);
    if let Some(level) = level_variable {
        command.env("LOGGIA_LOG_LEVEL", level);
    }
    let log = Log::new(&machine);
    let service = log.start(&command);
    service.with_token(&token).list("");
    service.with_token(&token).page(&transcript.id, "");
    log.finish(service)
}

fn push_command(machine: &Machine, gateway: &Service, token: &str) -> Command {
    let mut command = machine.command(&["push", "--workspace", "shop", "--all"]);
    command
        .args(["--join", &gateway.url])
        .env("LOGGIA_TOKEN", token);
    command
}

/// Returns what a command that must succeed writes to standard error.
#[track_caller]
fn stderr_of(command: &mut Command) -> String {
    let output = command.checked_output();
    let text = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{text}");
    text
}

#[test]
fn the_default_level_is_info() {
    let log = log_of_one_read(&["serve"], None);
    assert!(has_level(&log, "INFO"), "{log}");
    assert!(
        !has_level(&log, "DEBUG") && !has_level(&log, "TRACE"),
        "{log}"
    );
}

#[test]
fn the_error_level_hides_info_lines() {
    for log in [
        log_of_one_read(&["serve", "--log-level", "error"], None),
        log_of_one_read(&["--log-level", "error"], None),
        log_of_one_read(&["serve"], Some("error")),
        log_of_one_read(&["serve", "--log-level", "error"], Some("debug")),
    ] {
        assert!(
            !has_level(&log, "INFO") && !has_level(&log, "DEBUG"),
            "{log}"
        );
    }
}

#[test]
fn the_debug_level_logs_each_request_with_its_method_route_and_status() {
    let machine = Machine::new();
    let transcript = machine.transcript(&["hello"]);
    let token = machine.run_ok("token create --role admin");
    let log = Log::new(&machine);
    let service = log.start(&machine.command(&["serve", "--log-level", "debug"]));
    let admin = service.with_token(&token);
    admin.list("");
    admin.page(&transcript.id, "");
    admin.page(&transcript.id, "limit=1");
    admin.get("/api/v1/transcripts/missing/lines").refused(404);

    let log = log.finish(service);
    let requests_with_status = |status: &str| {
        let parts = ["DEBUG", "GET", LINES_ROUTE, &format!("status={status}")];
        log.lines()
            .filter(|line| parts.iter().all(|part| line.contains(part)))
            .count()
    };
    assert_eq!(requests_with_status("200"), 2, "{log}");
    assert_eq!(requests_with_status("404"), 1, "{log}");
}

#[test]
fn a_bad_level_is_refused_in_one_line() {
    let machine = Machine::new();
    for name in ["serve", "gateway", "push"] {
        let from_flag = machine.run(&[name, "--log-level", "loud"]);
        let from_variable = machine
            .command(&[name])
            .env("LOGGIA_LOG_LEVEL", "loud")
            .output()
            .unwrap();
        for output in [from_flag, from_variable] {
            let line = one_line_failure(output);
            for part in ["loud", "--log-level", "error, warn, info, debug, trace"] {
                assert!(line.contains(part), "{line}");
            }
        }
    }
}

#[test]
fn push_logs_only_when_it_is_given_a_level() {
    let hub = Machine::new();
    let token = hub.run_ok("workspace add shop --push");
    let gateway = hub.gateway(&[]);
    let job = Machine::new();
    job.transcript(&["hello"]);

    let quiet = stderr_of(&mut push_command(&job, &gateway, &token));
    let (sharing, outcome) = quiet.split_once('\n').unwrap();
    assert!(sharing.starts_with("loggia: sharing the sessions of "));
    assert_eq!(
        outcome,
        "loggia: 1 transcript is stored, with 1 new entry\n"
    );
    let verbose = stderr_of(push_command(&job, &gateway, &token).args(["--log-level", "debug"]));
    assert!(has_level(&verbose, "DEBUG"), "{verbose}");
}

#[test]
fn the_trace_level_shows_no_token_query_string_or_transcript_text() {
    // Each word appears in only one kind of place, so a failure shows what leaked.
    const PROMPT: &str = "aardvark";
    const COMMAND: &str = "bandicoot";
    const OUTPUT: &str = "capybara";
    const QUERY_VALUE: &str = "dormouse";

    let hub = Machine::new();
    let workspace_token = hub.run_ok("workspace add shop --push");
    let gateway_log = Log::new(&hub);
    let gateway = gateway_log.start(&hub.command(&["gateway", "--log-level", "trace"]));

    let job = Machine::new();
    let mut transcript = job.transcript(&[PROMPT]);
    transcript.write_command(COMMAND, OUTPUT, false);
    let admin_token = job.run_ok("token create --role admin");
    let push_log =
        stderr_of(push_command(&job, &gateway, &workspace_token).args(["--log-level", "trace"]));
    let node_log = Log::new(&job);
    let node = node_log.start(&job.command(&["serve", "--log-level", "trace"]));
    node.with_token(&admin_token).list("");

    let wrong_token = format!("{}wrong", &admin_token[..admin_token.len() - 5]);
    for (service, token, base) in [
        (&node, &admin_token, "/api/v1"),
        (&gateway, &workspace_token, "/workspaces/shop"),
    ] {
        let caller = service.with_token(token);
        let lines = format!("{base}/transcripts/{}/lines", transcript.id);
        let page = caller.get(&format!("{lines}?since=0&epoch={QUERY_VALUE}"));
        assert_eq!(contents(&page.ok())[0], PROMPT);
        caller.get(&format!("{lines}/2")).ok();
        caller
            .get(&format!("{lines}?limit={QUERY_VALUE}"))
            .refused(400);
        caller
            .get(&format!("{base}/missing?key={QUERY_VALUE}"))
            .refused(404);
        caller.get(&format!("{base}/search?q={QUERY_VALUE}")).ok();
        eventually(|| {
            let found = caller.get(&format!("{base}/search?q={OUTPUT}")).ok();
            found["hits"].get(0).cloned()
        });
        service.with_token(&wrong_token).get(&lines).refused(401);
    }

    let owner_token = fs::read_to_string(job.data.join("owner.token")).unwrap();
    let tokens = [
        &workspace_token,
        &admin_token,
        &wrong_token,
        owner_token.trim(),
    ];
    let query_strings = [QUERY_VALUE, "?since=", "?limit=", "?key=", "?q="];
    let transcript_text = [PROMPT, COMMAND, OUTPUT];
    for log in [push_log, node_log.finish(node), gateway_log.finish(gateway)] {
        assert!(has_level(&log, "DEBUG"), "{log}");
        for secret in [&tokens[..], &query_strings, &transcript_text].concat() {
            assert!(!log.contains(secret), "{secret} is in the log:\n{log}");
        }
    }
}
