//! One suite for the reading interface, run against every way of reading transcripts.
//!
//! A check is a function that takes a `Reader`. To add one, write it in the file for its topic and
//! name it in one of the lists below. It then becomes a test in the module of each reader that uses
//! that list, such as `readers::pushed::pages_cover_the_positions_asked_for`.
//!
//! Where readers are meant to differ, the check says so by asking about the reader, as in
//! `reader.has_files()`.

mod changes;
mod content;
mod deletion;
mod deployment;
mod feed;
mod latest;
mod lists;
mod many_sessions;
mod pages;
mod recordings;
mod review;
mod search;
mod side_files;
mod streams;
mod usage;

use deployment::Reader;

/// Makes a test of each check, for the `READER` of the module that it is used in.
macro_rules! tests {
    ($($topic:ident::$check:ident,)*) => {$(
        #[test]
        fn $check() {
            if READER.can_run_here() {
                super::$topic::$check(READER);
            }
        }
    )*};
}

/// Checks that write all their files before the reader starts.
macro_rules! checks_of_finished_files {
    () => {
        tests! {
            content::entries_and_pages_keep_their_size_limits,
            content::errors_have_the_same_status,
            content::exports_are_complete_in_each_format,
            content::records_and_images_come_only_from_files,
            lists::lists_are_filtered_and_paged_by_latest_activity,
            lists::summaries_describe_the_transcript,
            lists::subagents_are_listed_under_their_parent,
            lists::a_subagent_whose_parent_is_gone_is_listed_at_the_top,
            many_sessions::queries_over_many_sessions_miss_none,
            pages::pages_cover_the_positions_asked_for,
            pages::pages_filtered_by_type_keep_their_positions,
            recordings::recordings_of_every_harness_read_as_on_a_plain_node,
            review::a_files_history_spans_sessions_and_worktrees,
            review::lists_and_counts_share_their_filters,
            review::outlines_cover_the_whole_session,
            search::search_finds_prefixes_expressions_and_errors,
            search::search_finds_words_and_phrases_within_filters,
            search::search_that_is_turned_off_never_looks_like_no_hits,
            side_files::side_files_are_served_with_their_entry,
            usage::usage_counts_a_copied_response_once,
            usage::usage_has_list_prices_and_never_guesses,
            usage::usage_includes_tokens_recorded_after_the_last_entry,
        }
    };
}

/// Checks that change files while the reader runs.
macro_rules! checks_of_changing_files {
    () => {
        tests! {
            changes::changes_report_new_and_growing_transcripts,
            changes::changes_report_a_deleted_file,
            lists::subagents_are_linked_to_their_call_when_they_appear,
            pages::pages_keep_their_epoch_until_the_file_is_rewritten,
            pages::pages_wait_for_the_next_wanted_entry,
            review::outlines_follow_appends_and_rewrites,
            search::search_finds_a_session_by_its_title,
            search::search_follows_appends_and_rewrites,
            streams::streams_start_where_asked_and_resume,
            streams::streams_reset_when_the_file_is_rewritten,
            usage::usage_follows_a_copy_that_appears_after_a_report,
        }
    };
}

/// Checks of the routes that only a workspace has.
macro_rules! checks_of_workspaces {
    () => {
        tests! {
            content::memories_come_only_from_files,
            feed::feed_is_empty_until_the_first_transcript,
            feed::feed_of_an_unsupported_runtime_is_empty,
            feed::feed_of_an_empty_workspace_names_its_runtime,
            feed::feed_positions_run_on_through_sessions,
            feed::feed_positions_run_on_through_a_rewrite,
            latest::latest_is_the_transcript_with_the_newest_activity,
            latest::latest_resets_a_poller_that_began_before_any_transcript,
            latest::latest_gives_a_waiting_request_the_first_transcript,
            latest::latest_ends_a_wait_when_a_newer_transcript_appears,
            lists::workspaces_hide_transcripts_from_other_directories,
            review::a_workspace_learns_nothing_of_other_sessions,
        }
    };
}

/// Checks of readers that go on serving a transcript after its file is deleted.
macro_rules! checks_of_archives {
    () => {
        tests! {
            deletion::deletion_keeps_the_epoch,
            deletion::deletion_keeps_feed_positions,
            deletion::deletion_keeps_the_latest_session,
            deletion::deletion_keeps_usage,
        }
    };
}

/// Makes a module of tests for each reader, from the lists of checks that apply to it.
macro_rules! readers {
    ($($module:ident = $reader:ident: $($checks:ident),*;)*) => {$(
        mod $module {
            const READER: super::Reader = super::Reader::$reader;
            $($checks!();)*
        }
    )*};
}

readers! {
    node = Node:
        checks_of_finished_files, checks_of_changing_files;
    local_workspace = LocalWorkspace:
        checks_of_finished_files, checks_of_changing_files, checks_of_workspaces;
    remote = Remote:
        checks_of_finished_files, checks_of_changing_files, checks_of_workspaces;
    pushed = Pushed:
        checks_of_finished_files, checks_of_changing_files, checks_of_workspaces,
        checks_of_archives;
    pushed_to_postgres = PushedToPostgres:
        checks_of_finished_files, checks_of_changing_files, checks_of_workspaces,
        checks_of_archives;
    kept = Kept:
        checks_of_finished_files, checks_of_changing_files, checks_of_workspaces,
        checks_of_archives;
    kept_after_deletion = KeptAfterDeletion:
        checks_of_finished_files;
    fleet_of_remote = FleetOfRemote:
        checks_of_finished_files, checks_of_changing_files;
    fleet_of_pushed = FleetOfPushed:
        checks_of_finished_files, checks_of_changing_files;
}
