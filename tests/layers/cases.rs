//! Tests of the checker itself, on small sources held in memory.

use crate::{Sources, parse::Crate, resolve, rules};

/// A crate with no problems, in which `node::first` uses `node::second`.
const BASE: [(&str, &str); 7] = [
    ("lib.rs", "mod api; mod node; mod model; pub fn run() {}"),
    ("api/mod.rs", "pub struct Up; pub use crate::model::Down;"),
    ("model/mod.rs", "pub struct Down;"),
    ("node/mod.rs", "mod first; mod second; pub use first::*;"),
    ("node/first.rs", "use super::second::Two; pub struct One;"),
    ("node/second.rs", "pub struct Two;"),
    ("main.rs", "fn main() { loggia::run() }"),
];

/// `BASE`, with the given text added to the end of each given file.
fn sources_with(additions: &[(&str, &str)]) -> Sources {
    let mut sources = Sources::new();
    for (file, text) in BASE.iter().chain(additions) {
        sources.entry(file.to_string()).or_default().push_str(text);
    }
    sources
}

fn upward_imports(additions: &[(&str, &str)]) -> String {
    let parsed = Crate::parse(&sources_with(additions));
    rules::upward_imports(&resolve::imports(&parsed)).concat()
}

fn cycles(additions: &[(&str, &str)]) -> String {
    let parsed = Crate::parse(&sources_with(additions));
    rules::cycles(&resolve::imports(&parsed)).concat()
}

/// Checks that both rules see one form of import. `MODULE` in the code stands for a module's path
/// from the crate root, and `ITEM` for an item in that module.
fn assert_form_is_seen(code: &str) {
    let naming = |module, item| code.replace("MODULE", module).replace("ITEM", item);

    let upward = upward_imports(&[("node/second.rs", &naming("api", "Up"))]);
    assert!(upward.contains("src/node/second.rs imports"), "{upward}");

    let cycle = cycles(&[("node/second.rs", &naming("node::first", "One"))]);
    assert!(cycle.contains("first -> second -> first"), "{cycle}");

    let downward = naming("model", "Down");
    assert_eq!(upward_imports(&[("node/second.rs", &downward)]), "");
    assert_eq!(cycles(&[("node/second.rs", &downward)]), "");
}

macro_rules! tests {
    ($check:ident: $($name:ident => $code:literal,)*) => {$(
        #[test]
        fn $name() {
            $check($code);
        }
    )*};
}

tests! { assert_form_is_seen:
    sees_a_plain_use => "use crate::MODULE::ITEM;",
    sees_a_use_of_a_module => "use crate::MODULE;",
    sees_nested_groups => "use {std::fs, crate::{MODULE::{ITEM}}};",
    sees_self_in_a_group => "use crate::MODULE::{self};",
    sees_a_rename => "use crate::MODULE::ITEM as Other;",
    sees_an_unnamed_import => "use crate::MODULE::ITEM as _;",
    sees_a_glob => "use crate::MODULE::*;",
    sees_super_twice => "use super::super::MODULE::ITEM;",
    sees_self => "use self::super::super::MODULE::ITEM;",
    sees_a_raw_identifier => "use crate::r#MODULE::ITEM;",
    sees_a_use_in_a_function => "fn f() { use crate::MODULE::ITEM; }",
    sees_an_inline_module => "mod inner { use super::super::super::MODULE::ITEM; }",
    sees_a_type => "struct S(Vec<crate::MODULE::ITEM>);",
    sees_a_bound => "fn f<T: crate::MODULE::ITEM>() {}",
    sees_a_qualified_path => "type T = <u8 as crate::MODULE::ITEM>::Output;",
    sees_an_expression => "fn f() { crate::MODULE::ITEM::new(); }",
    sees_a_pattern => "fn f() { let crate::MODULE::ITEM { .. } = g(); }",
    sees_the_name_of_a_macro => "crate::MODULE::ITEM!();",
    sees_a_macro_argument => "fn f() { vec![(1, crate::MODULE::ITEM::new())]; }",
    sees_a_range_in_a_macro => "fn f() { vec![0..crate::MODULE::ITEM]; }",
    sees_an_alias_in_a_macro => "m! { use crate as x; type T = x::MODULE::ITEM; }",
    sees_a_macro_body => "macro_rules! m { () => { $crate::MODULE::ITEM }; }",
    sees_a_group_in_a_macro_body => "macro_rules! m { ($a:ident) => { use $crate::{MODULE::$a}; }; }",
    sees_an_attribute_argument => "#[utoipa::path(responses((body = crate::MODULE::ITEM)))] fn f() {}",
    sees_a_derive => "#[derive(crate::MODULE::ITEM)] struct S;",
    sees_a_string_in_an_attribute => r#"struct S(#[serde(with = "crate::MODULE::ITEM")] u8);"#,
    sees_an_attribute_in_a_macro => r#"m! { #[serde(with = "crate::MODULE::ITEM")] a: u8 }"#,
    sees_an_alias_of_the_crate => "use crate as x; type T = x::MODULE::ITEM;",
    sees_an_alias_of_a_module => "use crate::MODULE as a; type T = a::ITEM;",
    sees_an_alias_of_an_alias => "use y::MODULE::ITEM; use x as y; use crate as x;",
    sees_extern_crate_self => "extern crate self as me; use me::MODULE::ITEM;",
    sees_code_that_is_not_for_tests => "#[cfg(not(test))] use crate::MODULE::ITEM;",
    sees_code_that_is_not_only_for_tests => "#[cfg(any(test, unix))] use crate::MODULE::ITEM;",
    sees_code_after_test_code => "#[cfg(test)] fn f() {} use crate::MODULE::ITEM;",
}

fn assert_only_the_layer_rule_applies(code: &str) {
    let upward = code.replace("PATH", "crate::api::Up");
    assert_ne!(upward_imports(&[("node/second.rs", &upward)]), "");
    let circular = code.replace("PATH", "crate::node::first::One");
    assert_eq!(cycles(&[("node/second.rs", &circular)]), "");
}

tests! { assert_only_the_layer_rule_applies:
    a_test_module_may_form_a_cycle => "#[cfg(test)] mod tests { use PATH; }",
    a_test_import_may_form_a_cycle => "#[cfg(all(test, unix))] use PATH;",
    a_test_method_may_form_a_cycle => "impl Two { #[cfg(test)] fn f(_: PATH) {} }",
    a_test_statement_may_form_a_cycle => "fn f() { #[cfg(test)] let a = PATH; }",
    fuzzing_code_may_form_a_cycle => "#[cfg(any(test, fuzzing))] use PATH;",
    a_reexport_is_not_an_import_in_its_own_folder => "pub(crate) use PATH;",
}

fn assert_is_no_import(code: &str) {
    assert_eq!(upward_imports(&[("node/second.rs", code)]), "");
    assert_eq!(cycles(&[("node/second.rs", code)]), "");
}

tests! { assert_is_no_import:
    ignores_comments => "/// See [`crate::api::Up`].\nfn f() {} // crate::api::Up",
    ignores_strings => r#"fn f() { println!("crate::api::Up"); }"#,
    ignores_visibility => "pub(in crate::node) fn f() {}",
    ignores_another_crates_modules => "use other::api::Up; fn f() { m!(other::api::Up); }",
}

fn assert_is_refused(code: &str) {
    let refusals = Crate::parse(&sources_with(&[("node/second.rs", code)])).refusals;
    assert!(refusals.concat().contains("src/node/second.rs uses"));
}

tests! { assert_is_refused:
    refuses_a_path_attribute => r#"#[path = "../api/mod.rs"] mod api;"#,
    refuses_a_conditional_path_attribute => r#"#[cfg_attr(unix, path = "a.rs")] mod a;"#,
    refuses_a_path_attribute_in_a_macro => r#"m! { #[path = "a.rs"] mod a; }"#,
    refuses_include => r#"include!("a.rs");"#,
    refuses_include_in_a_macro => r#"fn f() { vec![std::include!("a.rs")]; }"#,
    refuses_a_renamed_include => "use std::include as paste;",
}

#[test]
fn a_file_declared_for_tests_may_form_a_cycle() {
    let declaration = ("node/mod.rs", "#[cfg(test)] mod checks;");
    let checks = ("node/checks.rs", "use super::second::Two; pub struct C;");
    let user = ("node/second.rs", "use super::checks::C;");
    assert_eq!(cycles(&[declaration, checks, user]), "");
    assert_ne!(cycles(&[checks, user]), "");
}

#[test]
fn a_reexported_name_is_an_import_of_the_file_that_defines_it() {
    let through_a_glob = cycles(&[("node/second.rs", "use super::One;")]);
    assert!(through_a_glob.contains("first -> second -> first"));
    let through_a_rename = cycles(&[
        ("node/mod.rs", "pub use first::One as Uno;"),
        ("node/second.rs", "use crate::node::Uno;"),
    ]);
    assert!(through_a_rename.contains("first -> second -> first"));
}

#[test]
fn a_name_from_a_glob_is_an_import_of_the_file_that_defines_it() {
    let report = cycles(&[("node/second.rs", "use super::*; type T = One;")]);
    assert!(report.contains("first -> second -> first"));
}

#[test]
fn a_name_reexported_by_a_higher_layer_is_an_upward_import() {
    let import = ("node/second.rs", "use crate::api::Down;");
    assert_ne!(upward_imports(&[import]), "");
}

#[test]
fn an_item_of_the_crate_root_is_above_every_layer() {
    assert_ne!(upward_imports(&[("model/mod.rs", "use crate::run;")]), "");
}

#[test]
fn a_name_that_lib_gives_the_crate_is_followed_everywhere() {
    let name = ("lib.rs", "extern crate self as me;");
    let import = ("node/second.rs", "use ::me::api::Up;");
    assert_ne!(upward_imports(&[name, import]), "");
}

#[test]
fn the_code_in_mod_rs_is_a_child_of_its_folder() {
    let child = ("node/first.rs", "use super::Own;");
    assert_eq!(cycles(&[child, ("node/mod.rs", "struct Own;")]), "");
    let using_its_reexport = cycles(&[child, ("node/mod.rs", "struct Own(One);")]);
    assert!(using_its_reexport.contains("first -> mod.rs -> first"));
}

#[test]
fn a_variable_hides_a_reexported_function() {
    let child = ("node/first.rs", "use super::own; pub fn load() {}");
    let variable = ("node/mod.rs", "fn own(load: u8) { m!(load); load; }");
    assert_eq!(cycles(&[child, variable]), "");
    let call = ("node/mod.rs", "fn own() { let load = load(); }");
    assert_ne!(cycles(&[child, call]), "");
}

#[test]
fn a_macro_that_needs_no_use_is_still_an_import() {
    let parent = ("node/mod.rs", "macro_rules! m { () => {} } type T = One;");
    assert_ne!(cycles(&[parent, ("node/first.rs", "m!();")]), "");
    let exported = ("api/mod.rs", "#[macro_export] macro_rules! m { () => {} }");
    let call = ("node/first.rs", "crate::m!();");
    assert_ne!(upward_imports(&[exported, call]), "");
}

#[test]
fn a_subfolder_is_one_child_and_is_also_checked_inside() {
    let report = cycles(&[
        ("node/deep/mod.rs", "mod a; mod b; pub use super::One;"),
        ("node/deep/a.rs", "use super::b::B; pub struct A;"),
        ("node/deep/b.rs", "use super::a::A; pub struct B;"),
        ("node/second.rs", "use super::deep::a::A;"),
    ]);
    assert!(report.contains("cycle: deep -> first -> second -> deep"));
    assert!(report.contains("src/node/deep has import cycles:\n  cycle: a -> b -> a"));
}

#[test]
fn a_report_gives_the_file_and_the_name_of_each_edge() {
    let expected = "\
src/node has import cycles:
  cycle: first -> second -> first
  first -> second
      src/node/first.rs imports super::second::Two (src/node/second.rs)
  second -> first
      src/node/second.rs imports super::One (src/node/first.rs)
";
    let import = ("node/second.rs", "use super::One; type T = One;");
    assert_eq!(cycles(&[import]), expected);
}

#[test]
fn missing_and_unexpected_folders_are_reported() {
    let sources = sources_with(&[("extra/mod.rs", ""), ("loose.rs", "")]);
    let report = rules::layout_problems(&sources).join("\n");
    for expected in ["src/cli is missing", "src/extra is not", "src/loose.rs is"] {
        assert!(report.contains(expected), "{report}");
    }
}
