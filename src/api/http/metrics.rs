//! The metrics that `/metrics` shows to Prometheus. No label holds an id or any text from a
//! request.

use std::{sync::atomic::Ordering, time::Duration};

use axum::http::StatusCode;
use prometheus_client::{
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

use crate::support::tasks::Tasks;

type TaskLabel = [(&'static str, &'static str); 1];

pub(super) struct Metrics {
    registry: Registry,
    requests: Family<[(&'static str, u16); 1], Counter>,
    response_seconds: Histogram,
    streams: Gauge,
    task_up: Family<TaskLabel, Gauge>,
    task_failures: Family<TaskLabel, Counter>,
}

impl Metrics {
    pub fn new() -> Self {
        let requests = Family::default();
        // Ten buckets, each four times the last, run from a quarter of a millisecond to a minute.
        let response_seconds = Histogram::new(exponential_buckets(0.00025, 4.0, 10));
        let streams = Gauge::default();
        let task_up = Family::default();
        let task_failures = Family::default();

        let mut registry = Registry::with_prefix("loggia");
        registry.register("requests", "Requests answered, by status", requests.clone());
        registry.register(
            "response_seconds",
            "Time to a response's headers",
            response_seconds.clone(),
        );
        registry.register("streams", "Open streams and waits", streams.clone());
        registry.register(
            "task_up",
            "Whether a background task is running",
            task_up.clone(),
        );
        registry.register(
            "task_failures",
            "Failures of a background task",
            task_failures.clone(),
        );
        Self {
            registry,
            requests,
            response_seconds,
            streams,
            task_up,
            task_failures,
        }
    }

    /// Counts one response, whose headers were ready after `elapsed`.
    pub fn observe(&self, status: StatusCode, elapsed: Duration) {
        self.requests
            .get_or_create(&[("status", status.as_u16())])
            .inc();
        self.response_seconds.observe(elapsed.as_secs_f64());
    }

    /// Returns all metrics as text. Streams and tasks are counted elsewhere, and copied in here.
    pub fn render(&self, open_streams: usize, tasks: &Tasks) -> String {
        for (name, status) in tasks.statuses() {
            let label = [("task", name)];
            self.task_up
                .get_or_create(&label)
                .set(status.is_up().into());
            self.task_failures
                .get_or_create(&label)
                .inner()
                .store(status.failures, Ordering::Relaxed);
        }
        self.streams.set(open_streams as i64);
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry)
            .expect("text is written to memory");
        text
    }
}
