//! Work items tied to sessions. One node owns its data folder, so reads come from memory.

mod files;
mod record;
mod store;
mod work_ref;

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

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
        error::{Code, Error, Result},
        time::Time,
    },
};

pub(crate) struct Registrations {
    db: Db,
    audit: Audit,
    /// Holds only what is committed.
    all: RwLock<HashMap<WorkRef, Registration>>,
    /// The work items that name each session, or once did.
    by_session: RwLock<HashMap<String, BTreeSet<WorkRef>>>,
    journal: Arc<Journal>,
    /// Held from reading a registration until its change is in `all`.
    writing: tokio::sync::Mutex<()>,
}

/// A registration as it is to be stored, and the event that says so.
struct Change {
    registration: Registration,
    event: &'static str,
    pull_request: Option<PullRequest>,
}

/// What the registrations say of one session.
#[derive(Default)]
pub(super) struct SessionRegistrations {
    pub work_items: Vec<String>,
    /// When the last was closed, if all are.
    pub closed_at: Option<Time>,
}

impl Registrations {
    pub(super) async fn load(db: Db, audit: Audit, journal: Arc<Journal>) -> Result<Arc<Self>> {
        let stored = store::load(&db).await?;
        let (all, by_session, writing) = Default::default();
        let registrations = Self {
            db,
            audit,
            all,
            by_session,
            journal,
            writing,
        };
        stored
            .into_values()
            .for_each(|registration| registrations.remember(registration));
        Ok(Arc::new(registrations))
    }

    fn remember(&self, registration: Registration) {
        let replaced = self
            .all
            .write()
            .insert(registration.work_item.clone(), registration.clone());
        for session in registration
            .sessions()
            .chain(replaced.iter().flat_map(Registration::sessions))
        {
            let id = &session.harness_session_id;
            self.by_session
                .write()
                .entry(id.clone())
                .or_default()
                .insert(registration.work_item.clone());
            id.parse().iter().for_each(|id| self.journal.touch(id));
        }
    }

    pub(super) fn for_session(&self, runtime: &str, id: &str) -> SessionRegistrations {
        let Some(work_items) = self.by_session.read().get(id).cloned() else {
            return SessionRegistrations::default();
        };
        let names = |session: &HarnessSession| {
            session.harness_session_id == id
                && harness::canonical_runtime(&session.harness) == Some(runtime)
        };
        let all = self.all.read();
        let tied: Vec<_> = work_items
            .iter()
            .map(|name| &all[name])
            .filter(|known| known.sessions().any(names))
            .collect();
        SessionRegistrations {
            work_items: tied
                .iter()
                .map(|known| known.work_item.to_string())
                .collect(),
            closed_at: tied
                .iter()
                .map(|known| known.closed_at)
                .collect::<Option<Vec<_>>>()
                .and_then(|times| times.into_iter().max()),
        }
    }

    pub async fn register(
        self: &Arc<Self>,
        actor: Actor,
        work_item: WorkRef,
        session: HarnessSession,
        force: bool,
    ) -> Result<()> {
        session.check()?;
        self.change(actor, work_item.clone(), move |existing| {
            if existing.as_ref().is_some_and(|existing| existing.status == Status::Active && !force) {
                return Err(Code::BadRequest.with(format!(
                    "{work_item} already has an active session; close it, or set `force` to replace it."
                )));
            }
            let registration = Registration {
                work_item,
                session,
                status: Status::Active,
                created_at: Time::now(),
                closed_at: None,
                transcript_path: None,
                pull_requests: existing.map(|existing| existing.pull_requests).unwrap_or_default(),
            };
            Ok(((), Some(Change { registration, event: "session.registered", pull_request: None })))
        })
        .await
    }

    /// Whether the link is new. A repeat may still give the pull request a session of its own.
    pub async fn link(
        self: &Arc<Self>,
        actor: Actor,
        work_item: WorkRef,
        name: WorkRef,
        session: Option<HarnessSession>,
    ) -> Result<bool> {
        session.as_ref().map(HarnessSession::check).transpose()?;
        if name == work_item {
            return Err(
                Code::BadRequest.with("`pullRequest`: Give a ref other than the work item's own.")
            );
        }
        self.change(actor, work_item.clone(), move |existing| {
            let mut registration = existing.ok_or_else(|| unknown(&work_item))?;
            let links = &mut registration.pull_requests;
            let known = links.iter().position(|link| link.name == name);
            let index = known.unwrap_or_else(|| {
                links.push(PullRequest {
                    name,
                    session: None,
                    linked_at: Time::now(),
                });
                links.len() - 1
            });
            if known.is_some() && (session.is_none() || session == links[index].session) {
                return Ok((false, None));
            }
            links[index].session = session;
            let pull_request = Some(links[index].clone());
            Ok((
                known.is_none(),
                Some(Change {
                    registration,
                    event: "session.linked",
                    pull_request,
                }),
            ))
        })
        .await
    }

    /// Whether there was an active registration to close.
    pub async fn close(self: &Arc<Self>, actor: Actor, work_item: WorkRef) -> Result<bool> {
        self.change(actor, work_item, |existing| {
            let change = existing
                .filter(|existing| existing.status == Status::Active)
                .map(|active| Change {
                    registration: Registration {
                        status: Status::Closed,
                        closed_at: Some(Time::now()),
                        ..active
                    },
                    event: "session.closed",
                    pull_request: None,
                });
            Ok((change.is_some(), change))
        })
        .await
    }

    /// Runs in a task of its own, so that a caller who hangs up cannot leave memory behind the database.
    async fn change<T: Send + 'static>(
        self: &Arc<Self>,
        actor: Actor,
        work_item: WorkRef,
        decide: impl FnOnce(Option<Registration>) -> Result<(T, Option<Change>)> + Send + 'static,
    ) -> Result<T> {
        let this = self.clone();
        tokio::spawn(async move {
            let _writing = this.writing.lock().await;
            let (answer, change) = decide(this.get(&work_item).ok())?;
            if let Some(Change {
                registration,
                event,
                pull_request,
            }) = change
            {
                store::save(&this.db, &registration, pull_request.as_ref()).await?;
                let session = pull_request
                    .and_then(|link| link.session)
                    .unwrap_or_else(|| registration.session.clone());
                let subject = Subject {
                    work_item: Some(work_item.to_string()),
                    session: Some(session.harness_session_id),
                    ..Subject::default()
                };
                this.remember(registration);
                this.audit.record(Event::new(event, actor, subject)).await?;
            }
            Ok(answer)
        })
        .await?
    }

    pub fn get(&self, work_item: &WorkRef) -> Result<Registration> {
        self.all
            .read()
            .get(work_item)
            .cloned()
            .ok_or_else(|| unknown(work_item))
    }

    /// Oldest first.
    pub fn list(&self, status: Option<Status>) -> Vec<Registration> {
        let wanted = |registration: &&Registration| {
            status.is_none_or(|status| status == registration.status)
        };
        let mut list: Vec<_> = self.all.read().values().filter(wanted).cloned().collect();
        list.sort_by(|a, b| (a.created_at, &a.work_item).cmp(&(b.created_at, &b.work_item)));
        list
    }

    /// The registration of a work item, or of the one that a pull request was last linked to, and
    /// the session that the ref stands for.
    pub fn resolve(&self, name: &WorkRef) -> Result<(Registration, HarnessSession)> {
        let all = self.all.read();
        if let Some(registration) = all.get(name) {
            return Ok((registration.clone(), registration.session.clone()));
        }
        let links = all.values().filter_map(|owner| {
            Some((
                owner,
                owner.pull_requests.iter().find(|link| link.name == *name)?,
            ))
        });
        let (owner, link) = links
            .max_by_key(|(owner, link)| (link.session.is_some(), link.linked_at, &owner.work_item))
            .ok_or_else(|| unknown(name))?;
        Ok((
            owner.clone(),
            link.session.as_ref().unwrap_or(&owner.session).clone(),
        ))
    }
}

fn unknown(work_item: &WorkRef) -> Error {
    Code::NotFound.with(format!(
        "No session is registered for {work_item}; register one first."
    ))
}
