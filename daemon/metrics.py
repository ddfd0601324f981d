"""The catalogue of metrics. docs/metrics.md is generated from it, and the rules and dashboard are checked against it.

Label sets are closed: a value that is not listed here is never exported, so no user's data can become a label.
"""

import itertools
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import prometheus_client as prometheus

from agewatch.daemon.alerts import KINDS, STATUSES
from agewatch.daemon.birth_dates import DAY, HOUR
from agewatch.daemon.ingest.events import FIELDS, TYPES
from agewatch.daemon.ingest.reading import REASONS, SKIP_REASONS
from agewatch.daemon.tally import HEADS, Series, Tally

log = logging.getLogger(__name__)

MINUTE = 60
CLASSES: dict[str, Any] = {
    "counter": prometheus.Counter,
    "gauge": prometheus.Gauge,
    "histogram": prometheus.Histogram,
    "info": prometheus.Info,
}


@dataclass(frozen=True)
class Metric:
    name: str
    kind: Literal["counter", "gauge", "histogram", "info"]  # info: only the latest `version` label is kept
    help: str
    labels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    buckets: tuple[float, ...] = ()

    @property
    def exported(self) -> str:
        return f"agewatch_{self.name}{'_total' if self.kind == 'counter' else ''}"

    def allows(self, labels: Mapping[str, str]) -> bool:
        if self.kind == "info":
            return labels.keys() == {"version"}
        return labels.keys() == self.labels.keys() and all(labels[name] in self.labels[name] for name in labels)


CATALOGUE = (
    Metric("events", "counter", "Valid events whose effect is committed.", {"type": TYPES}),
    Metric(
        "ignored",
        "counter",
        "Valid events that added no evidence.",
        {"reason": ("duplicate", "repeat", "repost", "erased")},
    ),
    Metric("rejects", "counter", "Records set aside as invalid.", {"reason": REASONS}),
    Metric("records_skipped", "counter", "Records that a source passes over on purpose.", {"reason": SKIP_REASONS}),
    Metric(
        "fields_dropped",
        "counter",
        "Optional fields that could not be read. The rest of the record was used.",
        {"field": FIELDS},
    ),
    Metric("lag", "gauge", "Records that this worker has yet to read.", {"topic": ("input", "internal")}),
    Metric(
        "event_age_seconds",
        "histogram",
        "Time from an event to its processing, sampled.",
        buckets=(0.1, 0.25, 0.5, 1, 2, 5, 15, MINUTE, 5 * MINUTE, 30 * MINUTE, 2 * HOUR, DAY, 7 * DAY),
    ),
    Metric(
        "stage_seconds",
        "histogram",
        "Time that one batch spent in a stage.",
        {"stage": ("read", "authors", "desk", "learn", "commit")},
        buckets=(0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 10, MINUTE),
    ),
    Metric("transactions", "counter", "Kafka transactions.", {"outcome": ("committed", "aborted")}),
    Metric("parts_owned", "gauge", "Shards of authors, and the desk, that this worker owns."),
    Metric("restore_remaining", "gauge", "Changelog records left to restore before this worker is ready."),
    Metric("state_damaged", "counter", "Parts of the local state that were found damaged, and restored from Kafka."),
    Metric("input_paused", "gauge", "1 while the input waits for the schema registry to answer."),
    Metric("inputs_recreated", "counter", "Input topics that were deleted and made again, and so read from the start."),
    Metric("clock_error_seconds", "gauge", "The system clock less the time that the worker goes by. 0 but in a jump."),
    Metric("desk_owner", "gauge", "1 on the worker that owns the desk, which keeps the cases and learns."),
    Metric("assessments", "counter", "Times that a user was scored."),
    Metric("assessments_with_contacts", "counter", "Assessments in which a user's contacts counted."),
    Metric("contact_messages", "counter", "Estimates that users passed to their contacts."),
    Metric("estimates", "counter", "Records written to the estimates topic.", {"change": ("updated", "removed")}),
    Metric("users", "gauge", "Users at the last daily count. From the desk."),
    Metric(
        "expected_under_minimum",
        "gauge",
        "How many of them the model expects to be under age. `agewatch report` corrects this. From the desk.",
    ),
    Metric(
        "abstentions",
        "counter",
        "Assessments that gave no opinion on style.",
        {"reason": ("too_little_evidence", "no_model")},
    ),
    Metric("alerts", "counter", "Alerts committed.", {"kind": KINDS, "status": STATUSES}),
    Metric("cases_waiting", "gauge", "Cases in the backlog, waiting for budget. From the desk.", {"kind": KINDS}),
    Metric("cases_expired", "counter", "Cases that expired unreviewed.", {"stage": ("waiting", "open")}),
    Metric("users_expired", "counter", "Users forgotten for being idle."),
    Metric(
        "label_delay_seconds",
        "histogram",
        "Time from a case being opened to its label.",
        buckets=(MINUTE, 10 * MINUTE, HOUR, 4 * HOUR, DAY, 3 * DAY, 7 * DAY, 30 * DAY),
    ),
    Metric("examples", "gauge", "Users in the training ledger. From the desk.", {"source": ("declared", "label")}),
    Metric("labels_learnt", "counter", "Labels that this worker's serving model has taken in."),
    Metric("rebuilds", "counter", "Full refits.", {"outcome": ("promoted", "kept", "unchanged", "failed")}),
    Metric("model_held_back", "gauge", "Languages whose last refit was held back as a sudden change. From the desk."),
    Metric("declared_ages_useless", "gauge", "Languages whose declared ages can teach nothing. From the desk."),
    Metric("model_info", "info", "Always 1; its `version` label names the serving model."),
    Metric("model_built_timestamp_seconds", "gauge", "When the serving model was built, in epoch seconds."),
    Metric(
        "model_running_auc",
        "gauge",
        "AUC of recent labels, each scored before it was learnt. From the desk.",
        {"head": HEADS},
    ),
    Metric("score_mean", "gauge", "The mean of recent scores.", {"head": HEADS}),
    Metric(
        "score_drift", "gauge", "Recent mean score less the long-run mean, in standard deviations.", {"head": HEADS}
    ),
    Metric("estimated_recall", "gauge", "Recall, as estimated from labels on the blind sample. From the desk."),
)
FORWARDER = (
    Metric(
        "forwarded",
        "counter",
        "Attempts to deliver an alert, and records passed over.",
        {"outcome": ("delivered", "failed", "skipped", "unreadable")},
    ),
    Metric(
        "verdicts_received",
        "counter",
        "Moderators' decisions that Coop called back with.",
        {"outcome": ("labelled", "ignored", "refused", "failed")},
    ),
    Metric("forward_pending", "gauge", "Alerts that were read and that the receiver has not yet taken."),
)


class Metrics:
    """One process's registry. Counters and histograms start at zero; a gauge is absent until it is first set."""

    def __init__(self, catalogue: Sequence[Metric] = CATALOGUE) -> None:
        prometheus.disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=self.registry)
        self._catalogue = {metric.name: metric for metric in catalogue}
        self._families: dict[str, Any] = {}
        self._reported: set[str] = set()
        for metric in catalogue:
            if metric.kind in ("counter", "histogram"):
                for values in itertools.product(*metric.labels.values()):
                    self._child(metric, dict(zip(metric.labels, values, strict=True)))

    def record(self, tally: Tally) -> None:
        """Add a committed batch. A series outside the catalogue is left out and logged once."""
        for metric, labels, count in self._listed(tally.counts, "counter"):
            self._child(metric, labels).inc(count)
        for metric, labels, values in self._listed(tally.observations, "histogram"):
            histogram = self._child(metric, labels)
            for value in values:
                histogram.observe(value)
        for metric, labels, level in self._listed(tally.levels, "gauge", "info"):
            if metric.kind == "info":
                self._child(metric, {}).info(labels)
            else:
                self._child(metric, labels).set(level)

    def _listed(self, values: Mapping[Series, Any], *kinds: str) -> Iterator[tuple[Metric, dict[str, str], Any]]:
        """The values whose series the catalogue has, as one of these kinds."""
        for (name, labels), value in values.items():
            metric = self._catalogue.get(name)
            if metric and metric.kind in kinds and metric.allows(dict(labels)):
                yield metric, dict(labels), value
            elif name not in self._reported:
                self._reported.add(name)
                log.error("metric %s is not in the catalogue with these labels, and is left out", name)

    def _child(self, metric: Metric, labels: Mapping[str, str]) -> Any:
        """prometheus-client's object for one series, which is exported from the first call on."""
        if metric.name not in self._families:
            options = {"buckets": metric.buckets} if metric.buckets else {}
            self._families[metric.name] = CLASSES[metric.kind](
                metric.exported.removesuffix("_info"), metric.help, metric.labels, registry=self.registry, **options
            )
        return self._families[metric.name].labels(**labels) if labels else self._families[metric.name]
