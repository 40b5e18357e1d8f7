//! Runs the cases in `tests/fixtures/cases`. Each is a small home folder with the shape of a
//! reported fault, and the answers that are due from it. The README there describes the format.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use crate::support::*;

/// Makes a test for each kind of fault. The tests of a kind's cases are named by their folders.
macro_rules! kinds {
    ($($test:ident: $folder:literal,)*) => {$(
        #[test]
        fn $test() {
            run_kind($folder);
        }
    )*};
}

kinds! {
    copied_history_is_never_counted_or_titled_as_new: "copied-history",
    nothing_that_a_person_saw_is_missing: "dropped-records",
    injected_text_is_never_shown_as_the_persons_words: "injected-text",
    paths_compare_by_their_own_systems_rules: "paths",
    a_stub_or_stale_copy_never_hides_the_conversation: "same-id",
    whatever_is_found_is_served_or_reported: "silence",
    states_are_right_for_skills_workflows_and_subagents: "states",
    every_token_counts_once_under_the_right_model_and_day: "tokens",
}

fn run_kind(kind: &str) {
    let cases = children(&fixture("cases").join(kind));
    assert!(!cases.is_empty());
    for case in cases {
        println!("running {}", case.display());
        run_case(&case);
    }
}

fn children(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

fn run_case(folder: &Path) {
    let mut machine = Machine::new();
    let text = fs::read_to_string(folder.join("case.json")).unwrap();
    let case: Value = serde_json::from_str(&fill_placeholders(&text, &machine.home)).unwrap();
    for (name, value) in case["env"].as_object().into_iter().flatten() {
        machine.set_variable(name, value.as_str().unwrap());
    }
    lay_over(&folder.join("home"), &machine.home, &machine.home, false);
    let service = machine.serve(&[]);
    service.owner().list("");
    for step in case["steps"].as_array().unwrap() {
        if let Some(name) = step["write"].as_str().or(step["append"].as_str()) {
            let appends = step["append"].is_string();
            lay_over(&folder.join(name), &machine.home, &machine.home, appends);
        } else if let Some(path) = step["remove"].as_str() {
            fs::remove_file(machine.home.join(path)).unwrap();
        } else if let Some(seconds) = step["sleep"].as_u64() {
            thread::sleep(Duration::from_secs(seconds));
        } else {
            check_step(&machine, &service, step, &case["about"]);
        }
    }
}

/// Copies a folder's files to `to`, with their placeholders filled in.
fn lay_over(from: &Path, to: &Path, home: &Path, appends: bool) {
    fs::create_dir_all(to).unwrap();
    for source in children(from) {
        let target = to.join(source.file_name().unwrap());
        if source.is_dir() {
            lay_over(&source, &target, home, appends);
            continue;
        }
        let bytes = fs::read(&source).unwrap();
        let filled = str::from_utf8(&bytes).map(|text| fill_placeholders(text, home));
        let mut options = fs::File::options();
        options.create(true).write(true);
        let mut file = options
            .append(appends)
            .truncate(!appends)
            .open(target)
            .unwrap();
        file.write_all(filled.as_ref().map_or(&bytes, |text| text.as_bytes()))
            .unwrap();
    }
}

fn fill_placeholders(text: &str, home: &Path) -> String {
    let text = text.replace("@HOME@", home.to_str().unwrap());
    let mut pieces = text.split("@AGO_");
    let mut filled = pieces.next().unwrap().to_owned();
    for piece in pieces {
        let (seconds, rest) = piece.split_once('@').unwrap();
        let ago = jiff::SignedDuration::from_secs(seconds.parse().unwrap());
        filled += &format!("{:.3}{rest}", jiff::Timestamp::now() - ago);
    }
    filled
}

/// Repeats a step's question until the answer fits, since a change of file takes a moment to show.
fn check_step(machine: &Machine, service: &Service, step: &Value, about: &Value) {
    let deadline = Instant::now() + TIMEOUT;
    loop {
        let answer = ask(machine, service, step);
        if answer
            .as_ref()
            .is_ok_and(|answer| fits(&step["is"], answer))
        {
            return;
        }
        let answer = answer.map_or_else(|refusal| refusal, |answer| format!("{answer:#}"));
        assert!(Instant::now() < deadline, "{about}\n{step}\ngot {answer}");
        thread::sleep(Duration::from_millis(100));
    }
}

/// Returns the answer to a step's question, or the text of the error that came instead.
fn ask(machine: &Machine, service: &Service, step: &Value) -> Result<Value, String> {
    if let Some(arguments) = step["run"].as_array() {
        let arguments: Vec<_> = arguments.iter().filter_map(Value::as_str).collect();
        return Ok(json!({"output": stdout(machine.run(&arguments))}));
    }
    let path = match step["entries"].as_str() {
        Some(id) => format!("/api/v1/transcripts/{id}/lines"),
        None => step["get"].as_str().unwrap().into(),
    };
    let query = match step["type"].as_str() {
        Some(types) => json!({"types": types}),
        None => step.get("query").cloned().unwrap_or(json!({})),
    };
    let request = service.owner().request(reqwest::Method::GET, &path);
    let reply = Reply::to(request.query(&query));
    match reply.status {
        200 if step["entries"].is_string() => Ok(reply.ok()["lines"].take()),
        200 => Ok(reply.ok()),
        _ => Err(reply.text().into()),
    }
}

fn fits(pattern: &Value, actual: &Value) -> bool {
    match (pattern, actual) {
        (Value::Object(fields), _) => fields.iter().all(|(name, operand)| {
            if name.starts_with('$') {
                fits_operator(name, operand, actual)
            } else {
                actual.is_object() && fits(operand, &actual[name])
            }
        }),
        (Value::Array(patterns), Value::Array(items)) => {
            patterns.len() == items.len()
                && patterns
                    .iter()
                    .zip(items)
                    .all(|(pattern, item)| fits(pattern, item))
        }
        _ => pattern == actual,
    }
}

fn fits_operator(operator: &str, operand: &Value, actual: &Value) -> bool {
    let operands = || operand.as_array().unwrap().iter();
    match (operator, actual) {
        ("$text", Value::String(text)) => text.contains(operand.as_str().unwrap()),
        ("$len", Value::Array(items)) => operand == items.len(),
        ("$len", Value::Object(fields)) => operand == fields.len(),
        ("$has", Value::Array(items)) => {
            let mut rest = items.iter();
            operands().all(|pattern| rest.any(|item| fits(pattern, item)))
        }
        ("$any", _) => operands().any(|pattern| fits(pattern, actual)),
        ("$not", _) => !fits(operand, actual),
        ("$text" | "$len" | "$has", _) => false,
        _ => panic!("{operator} is not an operator"),
    }
}
