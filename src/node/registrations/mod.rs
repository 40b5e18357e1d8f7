//! Registrations, which link work items (issues and pull requests) to harness sessions.
//!
//! `record` and `work_ref` define the types, `store` keeps them in the database, `files` finds a
//! registered session's transcript, and `error` lists the failures. This file changes and looks up
//! registrations. Only one node uses a data folder, so every lookup can be answered from memory.

mod error;
mod files;
mod record;
mod store;
mod work_ref;

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use error::RegistrationError;
pub(super) use files::RegisteredFiles;
use parking_lot::RwLock;
use record::PullRequest;
pub(crate) use record::{HarnessSession, Registration, Status};
pub(crate) use work_ref::WorkRef;

use crate::{
    ingest::harness,
    node::journal::Journal,
    store::{
        audit::{Actor, Audit, Event, Subject},
        db::Db,
    },
    support::{
        error::{Code, Result},
        time::Time,
    },
};

pub(crate) struct Registrations {
    db: Db,
    audit: Audit,
    /// The registrations that have been committed to the database.
    by_work_item: RwLock<HashMap<WorkRef, Registration>>,
    /// For each session id, the work items that name it now or did so earlier.
    by_session: RwLock<HashMap<String, BTreeSet<WorkRef>>>,
    journal: Arc<Journal>,
    /// This is held from reading a registration until its change is in `by_work_item`.
    write_lock: tokio::sync::Mutex<()>,
}

/// A registration to store, with the name of the audit event that records the change.
struct Change {
    registration: Registration,
    event: &'static str,
    /// The pull request that was linked or changed, if any.
    pull_request: Option<PullRequest>,
}

/// What the registrations say about one session.
#[derive(Default)]
pub(super) struct SessionRegistrations {
    pub work_items: Vec<String>,
    /// When the last of the session's registrations was closed, if they are all closed.
    pub closed_at: Option<Time>,
}

impl Registrations {
    pub(super) async fn load(db: Db, audit: Audit, journal: Arc<Journal>) -> Result<Arc<Self>> {
        let stored = store::load(&db).await?;
        tracing::debug!(count = stored.len(), "loaded the registrations");
        let registrations = Self {
            db,
            audit,
            by_work_item: RwLock::default(),
            by_session: RwLock::default(),
            journal,
            write_lock: tokio::sync::Mutex::default(),
        };
        for registration in stored.into_values() {
            registrations.publish(registration);
        }
        Ok(Arc::new(registrations))
    }

    /// Makes a committed registration visible to lookups. It also records a change to each session
    /// that the registration names or used to name, because summaries list their work items.
    fn publish(&self, registration: Registration) {
        let replaced = self
            .by_work_item
            .write()
            .insert(registration.work_item.clone(), registration.clone());
        let replaced_sessions = replaced.iter().flat_map(Registration::sessions);
        for session in registration.sessions().chain(replaced_sessions) {
            let id = &session.harness_session_id;
            self.by_session
                .write()
                .entry(id.clone())
                .or_default()
                .insert(registration.work_item.clone());
            if let Ok(id) = id.parse() {
                self.journal.record_change(&id);
            }
        }
    }

    pub(super) fn for_session(&self, runtime: &str, id: &str) -> SessionRegistrations {
        let Some(work_items) = self.by_session.read().get(id).cloned() else {
            return SessionRegistrations::default();
        };
        let is_this_session = |session: &HarnessSession| {
            session.harness_session_id == id
                && harness::canonical_runtime(&session.harness) == Some(runtime)
        };
        let by_work_item = self.by_work_item.read();
        let current: Vec<_> = work_items
            .iter()
            .map(|work_item| &by_work_item[work_item])
            .filter(|registration| registration.sessions().any(is_this_session))
            .collect();
        // This is `None` if any of the registrations is still active.
        let close_times: Option<Vec<Time>> = current
            .iter()
            .map(|registration| registration.closed_at)
            .collect();
        SessionRegistrations {
            work_items: current
                .iter()
                .map(|registration| registration.work_item.to_string())
                .collect(),
            closed_at: close_times.and_then(|times| times.into_iter().max()),
        }
    }

    /// Registers a session for a work item, which keeps any pull requests that it has. An active
    /// registration is replaced only if `force` is set.
    pub async fn register(
        self: &Arc<Self>,
        actor: Actor,
        work_item: WorkRef,
        session: HarnessSession,
        force: bool,
    ) -> Result<()> {
        session.validate()?;
        self.update(actor, work_item.clone(), move |existing| {
            let is_active = existing
                .as_ref()
                .is_some_and(|existing| existing.status == Status::Active);
            if is_active && !force {
                return Err(Code::BadRequest.with(format!(
                    "{work_item} already has an active session; close it, or set `force` to \
                     replace it."
                )));
            }
            let registration = Registration {
                work_item,
                session,
                status: Status::Active,
                created_at: Time::now(),
                closed_at: None,
                transcript_path: None,
                pull_requests: existing
                    .map(|existing| existing.pull_requests)
                    .unwrap_or_default(),
            };
            let change = Change {
                registration,
                event: "session.registered",
                pull_request: None,
            };
            Ok(((), Some(change)))
        })
        .await
    }

    /// Links a pull request to a work item, and returns whether the link is new. Repeating a link
    /// can still give the pull request a session of its own.
    pub async fn link(
        self: &Arc<Self>,
        actor: Actor,
        work_item: WorkRef,
        pull_request: WorkRef,
        session: Option<HarnessSession>,
    ) -> Result<bool> {
        if let Some(session) = &session {
            session.validate()?;
        }
        if pull_request == work_item {
            return Err(
                Code::BadRequest.with("`pullRequest`: Give a ref other than the work item's own.")
            );
        }
        self.update(actor, work_item.clone(), move |existing| {
            let mut registration = existing.ok_or(RegistrationError::NotRegistered(work_item))?;
            let links = &mut registration.pull_requests;
            let existing_link = links.iter_mut().find(|link| link.name == pull_request);
            let is_new = existing_link.is_none();
            let link = match existing_link {
                Some(link) if session.is_none() || session == link.session => {
                    return Ok((false, None));
                }
                Some(link) => {
                    link.session = session;
                    link.clone()
                }
                None => {
                    let link = PullRequest {
                        name: pull_request,
                        session,
                        linked_at: Time::now(),
                    };
                    links.push(link.clone());
                    link
                }
            };
            let change = Change {
                registration,
                event: "session.linked",
                pull_request: Some(link),
            };
            Ok((is_new, Some(change)))
        })
        .await
    }

    /// Closes a work item's registration. Returns false if it had no active one.
    pub async fn close(self: &Arc<Self>, actor: Actor, work_item: WorkRef) -> Result<bool> {
        self.update(actor, work_item, |existing| {
            let Some(active) = existing.filter(|existing| existing.status == Status::Active) else {
                return Ok((false, None));
            };
            let registration = Registration {
                status: Status::Closed,
                closed_at: Some(Time::now()),
                ..active
            };
            let change = Change {
                registration,
                event: "session.closed",
                pull_request: None,
            };
            Ok((true, Some(change)))
        })
        .await
    }

    /// Passes a work item's registration to `decide` while holding the write lock. `decide` returns
    /// the result for the caller, and the change to commit if there is one.
    async fn update<T: Send + 'static>(
        self: &Arc<Self>,
        actor: Actor,
        work_item: WorkRef,
        decide: impl FnOnce(Option<Registration>) -> Result<(T, Option<Change>)> + Send + 'static,
    ) -> Result<T> {
        let this = self.clone();
        // Run in a separate task, so that a caller who disconnects cannot cancel the work after the
        // database has changed but before memory has.
        tokio::spawn(async move {
            let _guard = this.write_lock.lock().await;
            let (result, change) = decide(this.get(&work_item).ok())?;
            if let Some(change) = change {
                this.commit(actor, change).await?;
            }
            Ok(result)
        })
        .await?
    }

    /// Writes a change and its audit event to the database, and then the change to memory.
    async fn commit(&self, actor: Actor, change: Change) -> Result<()> {
        let Change {
            registration,
            event,
            pull_request,
        } = change;
        let mut transaction = self.db.begin().await?;
        transaction
            .execute(store::save(&registration, pull_request.as_ref()))
            .await?;
        let session = pull_request
            .and_then(|link| link.session)
            .unwrap_or_else(|| registration.session.clone());
        let subject = Subject {
            work_item: Some(registration.work_item.to_string()),
            session: Some(session.harness_session_id),
            ..Subject::default()
        };
        self.audit
            .commit_with(transaction, Event::new(event, actor, subject))
            .await?;
        tracing::debug!(event, work_item = %registration.work_item, "saved a registration");
        self.publish(registration);
        Ok(())
    }

    pub fn get(&self, work_item: &WorkRef) -> Result<Registration> {
        self.by_work_item
            .read()
            .get(work_item)
            .cloned()
            .ok_or_else(|| RegistrationError::NotRegistered(work_item.clone()).into())
    }

    /// Returns the registrations, oldest first. If `status` is given, only those that have it are
    /// returned.
    pub fn list(&self, status: Option<Status>) -> Vec<Registration> {
        let wanted = |registration: &&Registration| {
            status.is_none_or(|status| status == registration.status)
        };
        let mut list: Vec<_> = self
            .by_work_item
            .read()
            .values()
            .filter(wanted)
            .cloned()
            .collect();
        list.sort_by(|a, b| (a.created_at, &a.work_item).cmp(&(b.created_at, &b.work_item)));
        list
    }

    /// Returns the registration and the session that a work item or a pull request refers to. If a
    /// pull request has several links, one with its own session is preferred, and then the newest.
    pub fn resolve(&self, name: &WorkRef) -> Result<(Registration, HarnessSession)> {
        let by_work_item = self.by_work_item.read();
        if let Some(registration) = by_work_item.get(name) {
            return Ok((registration.clone(), registration.session.clone()));
        }
        let links = by_work_item.values().filter_map(|owner| {
            let link = owner.pull_requests.iter().find(|link| link.name == *name)?;
            Some((owner, link))
        });
        let (owner, link) = links
            .max_by_key(|(owner, link)| (link.session.is_some(), link.linked_at, &owner.work_item))
            .ok_or_else(|| RegistrationError::NotRegistered(name.clone()))?;
        let session = link.session.as_ref().unwrap_or(&owner.session);
        Ok((owner.clone(), session.clone()))
    }
}
