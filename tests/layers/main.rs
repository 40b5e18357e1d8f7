//! Checks that the imports in `src/` run one way, both between its folders and inside each.
//!
//! The check has three steps: `parse` collects the names that each module defines and mentions,
//! `resolve` finds the file that defines each name, and `rules` reports what is not allowed.
//!
//! It reads `src/` from the current directory when it runs, and does not link the service. Once it
//! is built, its executable checks any checkout, even one that does not compile.
#![expect(
    clippy::disallowed_methods,
    reason = "this test reads the project's source files"
)]

mod cases;
mod parse;
mod resolve;
mod rules;

use std::{collections::BTreeMap, fs, path::Path};

use parse::Crate;

/// The text of each Rust file, by its path under `src/`.
type Sources = BTreeMap<String, String>;

fn read_folder(folder: &Path, prefix: &str, sources: &mut Sources) {
    for entry in fs::read_dir(folder).expect("run this from the root of the repository") {
        let entry = entry.unwrap();
        let name = format!("{prefix}{}", entry.file_name().display());
        if entry.path().is_dir() {
            read_folder(&entry.path(), &format!("{name}/"), sources);
        } else if name.ends_with(".rs") {
            sources.insert(name, fs::read_to_string(entry.path()).unwrap());
        }
    }
}

fn project_sources() -> Sources {
    let mut sources = Sources::new();
    read_folder(Path::new("src"), "", &mut sources);
    sources
}

#[track_caller]
fn assert_no_problems(problems: &[String]) {
    assert!(problems.is_empty(), "\n{}\n", problems.join("\n"));
}

#[test]
fn src_has_exactly_the_expected_folders() {
    assert_no_problems(&rules::layout_problems(&project_sources()));
}

#[test]
fn src_has_no_code_that_the_check_cannot_follow() {
    assert_no_problems(&Crate::parse(&project_sources()).refusals);
}

#[test]
fn each_folder_of_src_uses_only_those_below_it() {
    let imports = resolve::imports(&Crate::parse(&project_sources()));
    assert_no_problems(&rules::upward_imports(&imports));
}

#[test]
fn imports_inside_each_folder_have_no_cycle() {
    let imports = resolve::imports(&Crate::parse(&project_sources()));
    assert_no_problems(&rules::cycles(&imports));
}
