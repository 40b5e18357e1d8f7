//! Keeps a connection to each harness's daemon, which reports its sessions' states and prompts.
//!
//! A daemon is optional. While there is none, or it cannot be understood, the other signs apply.

use std::{
    collections::{HashMap, HashSet},
    io::ErrorKind,
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, bail};
use futures_util::{FutureExt, SinkExt, StreamExt, future::BoxFuture, stream::FuturesUnordered};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    sync::oneshot,
    time::{sleep, timeout},
};
use tokio_tungstenite::{client_async, tungstenite::Message};

use super::{open_prompt::OpenPrompt, processes::Source, summaries::Summaries};
use crate::{
    ingest::{
        harness::{self, Daemon, DaemonEvent, Prompt},
        roots::{Location, Root, SessionId},
    },
    model::{Answer, Process, ProcessStatus},
    support::{
        platform,
        tasks::Tasks,
        time::{Time, until_next_poll},
    },
};

const RETRY_INTERVAL: Duration = Duration::from_secs(1);
/// A daemon that could not be understood is left alone for longer.
const RETRY_INTERVAL_AFTER_FAILURE: Duration = Duration::from_secs(10);
const TIMEOUT: Duration = Duration::from_secs(10);

/// How the connection to each daemon stands, in words for `loggia doctor`.
#[derive(Clone, Default)]
pub(in crate::node) struct Daemons(Arc<Mutex<HashMap<Root, String>>>);

impl Daemons {
    pub fn start(summaries: &Arc<Summaries>, allows_answers: bool, tasks: &Tasks) -> Self {
        let daemons = Self::default();
        let mut sockets = HashSet::new();
        // A root that the user added may belong to someone else.
        for root in summaries
            .catalog
            .roots
            .iter()
            .filter(|root| !root.is_added())
        {
            let daemon = harness::for_root(root).features().daemon;
            let Some((daemon, socket)) =
                daemon.and_then(|daemon| Some((daemon, daemon.socket(root)?)))
            else {
                continue;
            };
            if sockets.insert(socket.clone()) {
                let follower = Follower {
                    daemons: daemons.clone(),
                    summaries: summaries.clone(),
                    root: root.clone(),
                    daemon,
                    socket,
                    allows_answers,
                };
                follower.set_status("not running".into());
                tasks.spawn("harness-daemon", move || follower.clone().run());
            }
        }
        daemons
    }

    pub fn status(&self, root: &Root) -> Option<String> {
        self.0.lock().get(root).cloned()
    }
}

#[derive(Clone)]
struct Follower {
    daemons: Daemons,
    summaries: Arc<Summaries>,
    root: Root,
    daemon: &'static dyn Daemon,
    socket: Location,
    allows_answers: bool,
}

impl Follower {
    async fn run(self) -> anyhow::Result<()> {
        loop {
            let outcome = match platform::connect_to_own_socket(self.socket.path()).await {
                Ok(stream) => self.follow(stream).await,
                Err(error)
                    if matches!(
                        error.kind(),
                        ErrorKind::NotFound | ErrorKind::ConnectionRefused
                    ) =>
                {
                    Ok(())
                }
                Err(error) => Err(error.into()),
            };
            let (status, pause) = match outcome {
                Ok(()) => ("not running".into(), until_next_poll(RETRY_INTERVAL)),
                Err(error) => (
                    format!("not followed: {error}"),
                    RETRY_INTERVAL_AFTER_FAILURE,
                ),
            };
            self.set_status(status);
            sleep(pause).await;
        }
    }

    fn set_status(&self, status: String) {
        self.daemons.0.lock().insert(self.root.clone(), status);
    }

    /// Returns `Ok` when a daemon that was being followed goes away.
    async fn follow(&self, stream: impl AsyncRead + AsyncWrite + Unpin) -> anyhow::Result<()> {
        let handshake = timeout(TIMEOUT, client_async("ws://localhost/", stream)).await;
        let (mut socket, _) = handshake
            .context("it does not answer")?
            .context("it refused the connection")?;
        let (mut protocol, first_message) = self.daemon.connect();
        let mut reported = Reported::new(self.summaries.clone(), self.allows_answers);
        let mut outgoing = vec![first_message];
        let mut is_ready = false;
        loop {
            for message in outgoing.drain(..) {
                let sending = timeout(TIMEOUT, socket.send(Message::text(message.to_string())));
                if sending.await.context("it does not read")?.is_err() {
                    return Ok(());
                }
            }
            let received = tokio::select! {
                Some((key, answer)) = reported.answers.next() => {
                    outgoing.extend(answer.into_iter().flat_map(|answer| protocol.answer(&key, &answer)));
                    continue;
                }
                () = sleep(TIMEOUT), if !is_ready => bail!("it does not answer"),
                received = socket.next() => received,
            };
            let message: Value = match received {
                Some(Ok(Message::Text(text))) => serde_json::from_str(&text).unwrap_or_default(),
                Some(Ok(_)) => continue,
                _ if is_ready => return Ok(()),
                _ => bail!("it closed the connection"),
            };
            for event in protocol.receive(&message) {
                match event {
                    DaemonEvent::Send(message) => outgoing.push(message),
                    DaemonEvent::Refused => bail!("it does not know loggia's requests"),
                    DaemonEvent::Ready => {
                        is_ready = true;
                        self.set_status("followed".into());
                    }
                    DaemonEvent::Status(session, status) => reported.set_status(session, status),
                    DaemonEvent::Unloaded(session) => reported.unload(&session),
                    DaemonEvent::PromptOpened {
                        key,
                        session,
                        opened,
                        prompt,
                    } => {
                        reported.open_prompt(
                            key,
                            session,
                            opened.unwrap_or_else(Time::now),
                            *prompt,
                        );
                    }
                    DaemonEvent::PromptClosed { key } => reported.close_prompt(&key),
                }
            }
        }
    }
}

/// What one connection has reported. All of it is withdrawn when this is dropped.
struct Reported {
    summaries: Arc<Summaries>,
    allows_answers: bool,
    sessions: HashSet<SessionId>,
    /// The id of each open prompt's request, by the prompt's key.
    requests: HashMap<String, String>,
    /// Each gives a prompt's key, with its answer unless it closed without one.
    answers: FuturesUnordered<BoxFuture<'static, (String, Option<Answer>)>>,
}

impl Reported {
    fn new(summaries: Arc<Summaries>, allows_answers: bool) -> Self {
        Self {
            summaries,
            allows_answers,
            sessions: HashSet::new(),
            requests: HashMap::new(),
            answers: FuturesUnordered::new(),
        }
    }

    fn set_status(&mut self, session: SessionId, status: ProcessStatus) {
        // A wait is dated by its prompt or its entry, which a new connection does not change.
        let since = (!matches!(status, ProcessStatus::Waiting(_))).then(Time::now);
        let processes = &self.summaries.processes;
        processes.set_status(&session, Source::Daemon, Process { status, since }, None);
        if self.sessions.insert(session.clone()) {
            // A hook may have reported the same prompt before the daemon was reached.
            self.summaries
                .prompts
                .close_where(|prompt| prompt.top == session && !prompt.is_from_daemon);
        }
    }

    fn unload(&mut self, session: &SessionId) {
        if self.sessions.remove(session) {
            self.summaries.processes.set_gone(session, Source::Daemon);
        }
    }

    fn open_prompt(&mut self, key: String, session: SessionId, opened: Time, prompt: Prompt) {
        let top = self.summaries.prompts.top_of(&session);
        let (reply, answer) = (self.allows_answers && prompt.request.answerable)
            .then(oneshot::channel)
            .unzip();
        let request_id = self.summaries.prompts.open(OpenPrompt {
            is_from_daemon: true,
            reply,
            ..OpenPrompt::new(prompt, top, session, opened)
        });
        self.requests.insert(key.clone(), request_id);
        if let Some(answer) = answer {
            self.answers
                .push(answer.map(|answer| (key, answer.ok())).boxed());
        }
    }

    fn close_prompt(&mut self, key: &str) {
        if let Some(id) = self.requests.remove(key) {
            self.summaries.prompts.close(&id);
        }
    }
}

impl Drop for Reported {
    fn drop(&mut self) {
        let ids: HashSet<_> = self.requests.values().collect();
        self.summaries
            .prompts
            .close_where(|prompt| ids.contains(&prompt.request.id));
        for session in &self.sessions {
            self.summaries
                .processes
                .forget_status(session, Source::Daemon);
        }
    }
}
