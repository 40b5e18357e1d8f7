//! Decides which project a directory belongs to, so that a repository's worktrees are one project.
//!
//! It goes by paths and records alone. No repository is opened, since it may be on another machine.

use serde::{Deserialize, Serialize};

use super::Directory;

/// A worktree inside its repository is a folder directly in one of these.
const NESTED_FOLDERS: [&[&str]; 3] = [
    &[".claude", "worktrees"],
    &[".gemini", "worktrees"],
    &[".worktrees"],
];

/// A worktree's own directory, and the main directory of its repository.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Worktree {
    pub root: String,
    pub main: String,
}

impl Worktree {
    /// Finds the outermost worktree in `path` that lies inside its own repository.
    fn nested_in(path: &str) -> Option<Self> {
        if !path.contains("worktrees") {
            return None;
        }
        let names: Vec<_> = Directory::new(path).names().collect();
        (1..names.len()).find_map(|start| {
            NESTED_FOLDERS.iter().find_map(|folder| {
                let (_, root) = names.get(start + folder.len())?;
                let found = names[start..start + folder.len()]
                    .iter()
                    .map(|(name, _)| name);
                found.eq(*folder).then(|| Self {
                    root: (*root).into(),
                    main: names[start - 1].1.into(),
                })
            })
        })
    }

    /// Returns the worktree of a session that ran outside its project's directory, if it did.
    pub fn of_session(cwd: Option<&str>, project: Option<&str>) -> Option<Self> {
        let (cwd, project) = cwd.zip(project)?;
        if Directory::new(cwd).is_within(Directory::new(project)) {
            return None;
        }
        let root = DetachedWorktree::containing(cwd).map_or(cwd, |worktree| worktree.root);
        Some(Self {
            root: root.into(),
            main: project.into(),
        })
    }

    /// Returns where `path` is in the main directory, or `None` if it is not in this worktree.
    fn to_main(&self, path: &str) -> Option<String> {
        let (path, root) = (Directory::new(path), Directory::new(&self.root));
        if !path.is_within(root) {
            return None;
        }
        let below = path.names().map(|(name, _)| name);
        // A `\\?\` prefix adds a name, so the root's names are counted in this path's own spelling.
        let root_names = path
            .names()
            .position(|(_, start)| Directory::new(start).is_same_as(root))?;
        let relative = below.skip(root_names + 1).collect::<Vec<_>>().join("/");
        Some(Directory::new(&self.main).join(&relative))
    }
}

/// Returns the path that a file has in its project's main directory. `worktrees` are the worktrees
/// outside that directory which the file may be in.
pub(crate) fn path_in_project<'a>(
    path: &str,
    worktrees: impl IntoIterator<Item = &'a Worktree>,
) -> String {
    let in_main = worktrees
        .into_iter()
        .find_map(|worktree| worktree.to_main(path));
    let mut path = in_main.unwrap_or_else(|| path.into());
    while let Some(in_main) = Worktree::nested_in(&path).and_then(|nested| nested.to_main(&path)) {
        path = in_main;
    }
    path
}

/// Returns the project of a session that started in `cwd`, as far as that path alone shows it.
pub(crate) fn project_from_path(cwd: &str) -> String {
    Worktree::nested_in(cwd).map_or_else(|| cwd.into(), |worktree| worktree.main)
}

/// A worktree that a harness keeps in its own folder, so that only its name points to its
/// repository.
#[derive(Clone, Copy)]
pub(crate) struct DetachedWorktree<'a> {
    pub root: &'a str,
    /// The name of the repository's main directory.
    pub repository_name: &'a str,
}

impl<'a> DetachedWorktree<'a> {
    pub fn containing(path: &'a str) -> Option<Self> {
        if !path.contains("worktrees") {
            return None;
        }
        let names: Vec<_> = Directory::new(path).names().collect();
        (0..names.len()).find_map(|start| match names[start..] {
            [
                (".codex", _),
                ("worktrees", _),
                _,
                (repository_name, root),
                ..,
            ]
            | [
                (".claude-worktrees", _),
                (repository_name, _),
                (_, root),
                ..,
            ] => Some(Self {
                root,
                repository_name,
            }),
            _ => None,
        })
    }

    /// Finds this worktree's project among the directories of other sessions, which are given from
    /// the oldest to the newest. Each comes with the hash of its repository's URL, if that is known.
    pub fn project_among(self, url: Option<u64>, others: &[(&str, Option<u64>)]) -> String {
        let mut same_url = None;
        let mut same_name = Vec::new();
        let mut other_repositories = Vec::new();
        let mut first_worktree = None;
        for &(cwd, other_url) in others {
            if let Some(other) = DetachedWorktree::containing(cwd) {
                if other.repository_name == self.repository_name && other_url == url {
                    first_worktree.get_or_insert(other.root);
                }
                continue;
            }
            let project = project_from_path(cwd);
            let named = Directory::new(&project)
                .names()
                .filter(|(name, _)| *name == self.repository_name)
                .last()
                .map(|(_, directory)| directory.to_owned());
            match (named, url.zip(other_url)) {
                (Some(main), Some((own, other))) if own == other => return main,
                (None, Some((own, other))) if own == other => _ = same_url.get_or_insert(project),
                (Some(main), Some(_)) => other_repositories.push(main),
                (Some(main), None) => same_name.push(main),
                (None, _) => {}
            }
        }
        same_name.retain(|main| !other_repositories.contains(main));
        let is_unique = |first: &&String| {
            let first = Directory::new(first);
            same_name
                .iter()
                .all(|main| Directory::new(main).is_same_as(first))
        };
        let only_same_name = same_name.first().filter(is_unique).cloned();
        // If the main directory is unknown, the worktrees are still one project, under the first.
        only_same_name
            .or(same_url)
            .unwrap_or_else(|| first_worktree.unwrap_or(self.root).into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_worktree_inside_its_repository_belongs_to_it() {
        for (cwd, project) in [
            ("/a/shop/.claude/worktrees/qty", "/a/shop"),
            ("/a/shop/.claude/worktrees/qty/web/.worktrees/b", "/a/shop"),
            (r"C:\shop\.worktrees\qty\web", r"C:\shop"),
            ("/a/shop/.claude/worktrees", "/a/shop/.claude/worktrees"),
            ("/a/worktrees/qty", "/a/worktrees/qty"),
        ] {
            assert_eq!(project_from_path(cwd), project);
        }
    }

    #[test]
    fn a_file_has_one_path_in_all_worktrees() {
        let detached = Worktree::of_session(Some("/h/.codex/worktrees/1a/shop/web"), Some("/shop"));
        for path in [
            "/shop/web/a.ts",
            "/shop/.claude/worktrees/qty/web/a.ts",
            "/h/.codex/worktrees/1a/shop/web/a.ts",
        ] {
            assert_eq!(path_in_project(path, &detached), "/shop/web/a.ts");
        }
        let on_windows = path_in_project(r"\\?\C:\shop\.claude\worktrees\qty\a.ts", []);
        assert!(Directory::new(&on_windows).is_same_as(Directory::new("c:/shop/a.ts")));
    }

    #[test]
    fn a_detached_worktree_is_matched_by_url_and_else_by_a_unique_name() {
        let own = "/h/.codex/worktrees/2b/app";
        let project = |others| {
            DetachedWorktree::containing(own)
                .unwrap()
                .project_among(Some(2), others)
        };
        assert_eq!(
            project(&[("/a/app", Some(1)), ("/b/app/web", Some(2))]),
            "/b/app"
        );
        assert_eq!(project(&[("/b/app/web", None), ("/b/app", None)]), "/b/app");
        assert_eq!(project(&[("/a/app", None), ("/b/app", None)]), own);
        assert_eq!(project(&[("/a/app", None), ("/a/app", Some(1))]), own);
        let (other, same) = ("/h/.codex/worktrees/0c/app", "/h/.codex/worktrees/1a/app");
        assert_eq!(project(&[(other, Some(1)), (same, Some(2))]), same);
    }
}
