//! Streams across a restart, slow clients, and the limit on open streams.

use std::fs;

use crate::support::*;

fn stream_of(transcript: &Transcript) -> String {
    format!("/api/v1/transcripts/{}/stream", transcript.id)
}

#[test]
fn a_stream_resumes_resets_and_says_when_the_file_is_gone() {
    let machine = Machine::new();
    let mut transcript = machine.transcript(&["old"]);
    let service = machine.serve(&[]);
    let mut stream = service.owner().stream(&stream_of(&transcript));
    assert!(service.terminate().success());
    assert!(stream.event().is_none());

    transcript.write_prompts(&["a"]);
    let service = machine.serve(&["--poll"]);
    let mut stream = service
        .owner()
        .resume(&stream_of(&transcript), &stream.last_id);
    transcript.write_prompts(&["b"]);
    assert_eq!(stream.next_contents(2), ["a", "b"]);
    transcript.replace(&["anew"]);
    let epoch = stream.expect("reset")["epoch"].take();
    assert_eq!(stream.next_contents(1), ["anew"]);
    assert_eq!(stream.last_id, format!("{}:1", epoch.as_str().unwrap()));
    fs::remove_file(&transcript.path).unwrap();
    assert_eq!(stream.expect("gone"), json!({"id": transcript.id}));
    assert_eq!(stream.event(), None);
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
    transcript.write_prompts(&prompts);
    assert!(quick.next_contents(120) == prompts);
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
    assert!(refused.refused(503).contains("--max-streams"));
    assert!(refused.header("retry-after").is_some());
    service.owner().page(&transcript.id, "since=1");
    drop(open);
    wait_until(|| service.owner().open_streams() == 0);
    service.owner().stream("/api/v1/changes");
}

#[test]
fn an_equal_summary_is_sent_again_only_if_someone_has_asked_for_it_since() {
    let machine = Machine::new();
    let parent = machine.transcript(&["go"]);
    let mut child = parent.subagent("a", json!({}));
    child.write_prompts(&["0"]);
    let service = machine.serve(&[]);
    service.owner().get_when_indexed("/api/v1/transcripts");
    let mut changes = service.owner().stream("/api/v1/changes");
    // A parent's summary follows its subagent's, so this counts those that the last write caused.
    let mut summaries_of_parent_until = |total: usize| {
        child.write_prompts(&["more"]);
        let events = std::iter::repeat_with(|| changes.expect("summary"));
        events
            .take_while(|summary| summary["total"] != total)
            .filter(|summary| summary["id"] == parent.id)
            .count()
    };
    assert_eq!(
        [2, 3, 4, 5].map(&mut summaries_of_parent_until),
        [0, 1, 0, 0]
    );
    service.owner().summary(&parent.id);
    assert_eq!(
        summaries_of_parent_until(6) + summaries_of_parent_until(7),
        1
    );
}
