//! Queries over many sessions, compared with answers that are worked out from what was written.

use std::collections::BTreeMap;

use jiff::{Timestamp, tz::TimeZone};
use proptest::{
    prelude::Rng,
    test_runner::{RngAlgorithm, TestRng},
};

use super::{Reader, deployment::Deployment};
use crate::support::*;

const FOLDERS: [&str; 4] = ["api", "api/v2", "web", "docs"];
const WORDS: [&str; 5] = ["Otter", "heron", "badger", "lynx", "Émeu"];

struct Written {
    id: String,
    cwd: String,
    word: &'static str,
    file: String,
    is_recent: bool,
    /// The time and the output tokens of each response.
    responses: Vec<(Timestamp, u64)>,
}

/// Writes sessions whose ages range from minutes to years, and returns them newest first.
fn write_sessions(machine: &Machine) -> Vec<Written> {
    let mut random = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let mut below = |limit: usize| random.next_u64() as usize % limit;
    let write = |n: i64| {
        let cwd = format!("{CWD}/{}", FOLDERS[below(FOLDERS.len())]);
        let (word, minutes_ago) = (WORDS[below(WORDS.len())], 20 + n * 20 + n.pow(4) / 16);
        let file = format!("{CWD}/{}/{}.rs", FOLDERS[below(FOLDERS.len())], below(2));
        let mut transcript = machine.transcript_in(&cwd, NO_PROMPTS);
        transcript.minutes_ago = minutes_ago;
        transcript.write_prompts(&[format!("Feed the {word}")]);
        transcript.write_edit(&file, "old", "new");
        let mut responses = Vec::new();
        for step in 0..6 {
            transcript.minutes_ago -= 2;
            let tokens = 1 + below(1000) as u64;
            let usage = json!({"output_tokens": tokens});
            let message = json!({"id": format!("{n}-{step}"), "content": "ok", "usage": usage});
            let record = transcript.record("assistant", message);
            let time: Timestamp = record["timestamp"].as_str().unwrap().parse().unwrap();
            responses.push((Timestamp::from_second(time.as_second()).unwrap(), tokens));
            transcript.append(format!("{record}\n"));
        }
        Written {
            id: transcript.id,
            is_recent: transcript.minutes_ago < 12 * 60,
            cwd,
            word,
            file,
            responses,
        }
    };
    (0..60).map(write).collect()
}

/// Returns one field of every item on every page.
fn all_pages(deployment: &Deployment, route: &str, items: &str, field: &str) -> Vec<Value> {
    let mut found = Vec::new();
    let mut after = String::new();
    loop {
        let page = deployment.get(&format!("{route}&limit=4{after}")).ok();
        found.extend(each(&page[items], field));
        match page["next"].as_str() {
            Some(next) => after = format!("&after={}", next.replace('+', "%2B")),
            None => return found,
        }
    }
}

pub fn queries_over_many_sessions_miss_none(reader: Reader) {
    let machine = Machine::new();
    let sessions = write_sessions(&machine);
    let deployment = reader.start(&machine);
    let ids_where = |is_wanted: &dyn Fn(&Written) -> bool| -> Vec<_> {
        let wanted = sessions.iter().filter(|session| is_wanted(session));
        wanted.map(|session| session.id.as_str()).collect()
    };
    let api = format!("{CWD}/api");
    let is_live = |session: &Written| session.is_recent && reader != Reader::KeptAfterDeletion;

    for (query, expected) in [
        ("runtime=claude-code".into(), ids_where(&|_| true)),
        (
            format!("cwd={api}"),
            ids_where(&|s| s.cwd.starts_with(&api)),
        ),
        (format!("project={api}"), ids_where(&|s| s.cwd == api)),
        ("q=OTTE+feed".into(), ids_where(&|s| s.word == "Otter")),
        ("q=%C3%A9m".into(), ids_where(&|s| s.word == "Émeu")),
        ("q=yn".into(), ids_where(&|s| s.word == "lynx")),
        ("state=ended".into(), ids_where(&|s| !is_live(s))),
        (
            format!("state=idle,working,stuck&cwd={api}"),
            ids_where(&|s| is_live(s) && s.cwd.starts_with(&api)),
        ),
    ] {
        let listed = all_pages(
            &deployment,
            &format!("transcripts?{query}"),
            "transcripts",
            "/id",
        );
        assert_eq!(listed, expected, "{query}");
        let overview = deployment.get(&format!("overview?{query}")).ok();
        let ended = ids_where(&|s| !is_live(s) && expected.contains(&&*s.id));
        assert_eq!(overview["total"], expected.len(), "{query}");
        assert_eq!(overview["states"]["ended"], ended.len(), "{query}");
    }

    wait_until(|| deployment.search("feed").as_array().unwrap().len() == sessions.len());
    for (query, expected) in [
        ("q=heron".into(), ids_where(&|s| s.word == "heron")),
        (
            format!("q=feed&project={api}"),
            ids_where(&|s| s.cwd == api),
        ),
        (
            format!("q=feed&session={}", sessions[50].id),
            vec![&sessions[50].id],
        ),
    ] {
        let found = all_pages(&deployment, &format!("search?{query}"), "hits", "/session");
        assert_eq!(found, expected, "{query}");
    }

    for path in [format!("{api}/0.rs"), format!("{api}/v2"), CWD.into()] {
        let editors = all_pages(
            &deployment,
            &format!("edits?path={path}"),
            "edits",
            "/session",
        );
        assert_eq!(editors, ids_where(&|s| s.file.starts_with(&path)), "{path}");
    }

    // The period begins and ends between two responses of one session.
    let (from, to) = (sessions[40].responses[3].0, sessions[2].responses[3].0);
    let zone = TimeZone::get("Asia/Kathmandu").unwrap();
    let mut expected = BTreeMap::<_, u64>::new();
    for session in &sessions {
        for (time, tokens) in session
            .responses
            .iter()
            .filter(|(time, _)| (from..to).contains(time))
        {
            let day = zone.to_datetime(*time).date().to_string();
            *expected.entry((day, &session.cwd)).or_default() += tokens;
        }
    }
    let rows = deployment.usage(&format!("from={from}&to={to}&tz=Asia/Kathmandu"));
    let to_row = |row: &Value| json!([[row["day"], row["cwd"]], row["usage"]["output"]]);
    let rows: Value = rows.as_array().unwrap().iter().map(to_row).collect();
    assert_eq!(rows, json!(Vec::from_iter(expected)));
}
