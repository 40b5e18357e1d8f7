//! Creates the parts that work out what sessions are doing, and starts their background tasks.

use std::sync::Arc;

use super::{
    attention::Attention, daemon::Daemons, hook_receiver::HookReceiver, monitor::Monitor,
    processes::Processes, summaries::Summaries,
};
use crate::{
    node::{catalog::Catalog, registrations::Registrations},
    store::{audit::Audit, data_dir::DataDir, db::Db},
    support::{error::Result, tasks::Tasks, time::Period},
};

pub(in crate::node) struct ActivitySettings<'a> {
    pub db: Db,
    pub audit: Audit,
    pub data_dir: &'a DataDir,
    pub stuck_after: Period,
    pub allows_answers: bool,
}

pub(in crate::node) struct ActivityParts {
    pub summaries: Arc<Summaries>,
    pub attention: Arc<Attention>,
    pub hooks: Arc<HookReceiver>,
    pub daemons: Daemons,
}

impl ActivityParts {
    pub async fn start(
        catalog: Arc<Catalog>,
        registrations: Arc<Registrations>,
        settings: ActivitySettings<'_>,
        tasks: &Tasks,
    ) -> Result<Self> {
        let ActivitySettings {
            db,
            audit,
            data_dir,
            stuck_after,
            allows_answers,
        } = settings;
        let processes = Arc::new(Processes::load(db.clone(), catalog.clone()).await?);
        let summaries = Arc::new(Summaries::new(
            catalog,
            registrations,
            processes.clone(),
            stuck_after,
        ));
        tasks.spawn("session-processes", move || processes.clone().keep_saving());
        let attention = Arc::new(Attention {
            summaries: summaries.clone(),
            monitor: Monitor::new(summaries.clone()),
            db,
            audit,
            allows_answers,
        });
        let hooks = Arc::new(HookReceiver {
            summaries: summaries.clone(),
            allows_answers,
        });
        // The reports are about the past, so the first poll must come after them.
        hooks.replay_saved_reports(data_dir);
        attention.monitor.start(data_dir.clone(), tasks);
        Ok(Self {
            daemons: Daemons::start(&summaries, allows_answers, tasks),
            summaries,
            attention,
            hooks,
        })
    }
}
