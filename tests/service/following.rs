//! Streams and waits.

use std::{fs, thread};

use crate::support::*;

fn stream_of(transcript: &Transcript) -> String {
    format!("/api/v1/transcripts/{}/stream", transcript.id)
}

fn await_open_streams(service: &Service, count: usize) {
    eventually(|| {
        service
            .get("/metrics")
            .text()
            .contains(&format!("loggia_streams {count}\n"))
            .then_some(())
    });
}

#[test]
fn a_stream_resumes_resets_and_says_when_the_file_is_gone() {
    let machine = Machine::new();
    let mut transcript = machine.transcript(&["old"]);
    let service = machine.serve(&[]);
    let mut stream = service.owner().stream(&stream_of(&transcript));
    assert!(service.terminate().success() && stream.event().is_none());

    transcript.say(&["a"]);
    let service = machine.serve(&["--poll"]);
    let mut stream = service
        .owner()
        .resume(&stream_of(&transcript), &stream.last_id);
    transcript.say(&["b"]);
    assert_eq!(stream.said(2), ["a", "b"]);
    transcript.replace(&["anew"]);
    let epoch = stream.expect("reset")["epoch"].take();
    assert_eq!(
        (stream.said(1), &stream.last_id),
        (
            vec![json!("anew")],
            &format!("{}:1", epoch.as_str().unwrap())
        )
    );
    fs::remove_file(&transcript.path).unwrap();
    assert_eq!(
        (stream.expect("gone"), stream.event()),
        (json!({"id": transcript.id}), None)
    );
}

#[test]
fn a_wait_ends_with_the_next_wanted_entry_or_with_its_time() {
    let machine = Machine::new();
    let mut transcript = machine.transcript(&["old"]);
    let (service, id) = (machine.serve(&[]), transcript.id.clone());
    assert_eq!(
        service.owner().page(&id, "since=1&wait=0.05")["lines"],
        json!([])
    );
    let page = thread::scope(|scope| {
        let waiting = scope.spawn(|| service.owner().page(&id, "since=1&wait=60&types=agent"));
        await_open_streams(&service, 1);
        transcript.run("ls", "", false);
        service.owner().summary(&id);
        transcript.answer("new");
        waiting.join().unwrap()
    });
    assert_eq!(
        json!([contents(&page), page["start"], page["cursor"]]),
        json!([["new"], 1, 4])
    );
}

#[test]
fn a_reader_that_stalls_misses_nothing_and_delays_no_one() {
    let machine = Machine::new();
    let mut transcript = machine.transcript(&["old"]);
    let service = machine.serve(&[]);
    let stalled = service
        .owner()
        .request(reqwest::Method::GET, &stream_of(&transcript))
        .send()
        .unwrap();
    let mut quick = service.owner().stream(&stream_of(&transcript));
    let prompts: Vec<_> = (0..120)
        .map(|n| format!("{n}{}", " x".repeat(50_000)))
        .collect();
    transcript.say(&prompts);
    assert!(quick.said(120) == prompts);
    let lines = std::io::BufRead::lines(std::io::BufReader::new(stalled)).map(Result::unwrap);
    let entries =
        lines.filter_map(|line| serde_json::from_str::<Value>(line.strip_prefix("data: ")?).ok());
    assert!(contents(&entries.take(120).collect()) == prompts);
}

#[test]
fn streams_past_the_limit_are_refused_until_one_closes() {
    let machine = Machine::new();
    let transcript = machine.transcript(&["old"]);
    let service = machine.serve(&["--max-streams", "1"]);
    let open = service
        .owner()
        .request(reqwest::Method::GET, &stream_of(&transcript))
        .send()
        .unwrap();
    let refused = service.owner().get(&format!(
        "/api/v1/transcripts/{}/lines?since=1&wait=1",
        transcript.id
    ));
    assert!(
        refused.refused(503).contains("--max-streams") && refused.header("retry-after").is_some()
    );
    service.owner().page(&transcript.id, "since=1");
    drop(open);
    await_open_streams(&service, 0);
    service.owner().stream("/api/v1/changes");
}
