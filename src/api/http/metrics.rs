//! Counters for Prometheus. No label holds an id or any text from a request.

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
    seconds: Histogram,
    streams: Gauge,
    task_up: Family<TaskLabel, Gauge>,
    task_failures: Family<TaskLabel, Counter>,
}

impl Metrics {
    pub fn new() -> Self {
        let (requests, seconds) = (
            Family::default(),
            Histogram::new(exponential_buckets(0.00025, 4.0, 10)),
        );
        let mut registry = Registry::with_prefix("loggia");
        registry.register("requests", "Requests answered, by status", requests.clone());
        registry.register(
            "response_seconds",
            "Time to a response's headers",
            seconds.clone(),
        );
        let streams = Gauge::default();
        registry.register("streams", "Open streams and waits", streams.clone());
        let (task_up, task_failures) = (Family::default(), Family::default());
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
            seconds,
            streams,
            task_up,
            task_failures,
        }
    }

    pub fn observe(&self, status: StatusCode, took: Duration) {
        self.requests
            .get_or_create(&[("status", status.as_u16())])
            .inc();
        self.seconds.observe(took.as_secs_f64());
    }

    pub fn text(&self, streams: usize, tasks: &Tasks) -> String {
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
        self.streams.set(streams as i64);
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry)
            .expect("text is written to memory");
        text
    }
}
