"""Everything that a shard holds about one user, for an access request. It names no other user."""

import json
from typing import Any

from msgspec import structs

from agewatch.daemon.cases.access import iso
from agewatch.daemon.common_values import CommonValues
from agewatch.daemon.messages import Statement, shard_of, user_key
from agewatch.daemon.settings.engine import EngineSettings
from agewatch.daemon.store import Store
from agewatch.daemon.tally import Tally
from agewatch.daemon.training.registry import Registry
from agewatch.daemon.users import estimates, rule_runner
from agewatch.daemon.users.conditions import Conditions
from agewatch.daemon.users.rows import OLD, YOUNG
from agewatch.daemon.users.social import Social
from agewatch.daemon.users.stage import Users
from agewatch.profiling.errors import AgewatchError
from agewatch.profiling.evidence.kinds import KINDS
from agewatch.profiling.evidence.records import Finding
from agewatch.profiling.features import bags


class UnknownUser(AgewatchError):
    """The shard holds nothing about this user."""


def evidence_of(store: Store, registry: Store, shards: int, user_id: str, settings: EngineSettings) -> dict[str, Any]:
    """`store` is the user's shard's. Nothing is written, and the user is judged as of their last event."""
    key, models = user_key(user_id), Registry(registry)
    conditions = Conditions(0, models.serving, "", models.sample_share, CommonValues.read(registry))
    users = Users(settings, shards, Tally(), journalled=True)
    users.adopt(shard_of(key, shards), store, conditions, only=key)
    table, slots = users.table, users.table.load([key])
    if not table.user_ids[slots[0]]:
        raise UnknownUser("no such user: they were never seen, or were erased, or have expired")
    scored = users.rescorer.with_fresh_style(slots, conditions)
    rules, writing = users.rescorer.rules, users.rescorer.writing
    facts, user = rules.facts(scored, 0, conditions), table.columns[slots[0]]
    details, assessment, social = facts.details, facts.assessment, facts.details.social or Social()
    (estimate,) = estimates.encoded(table, scored, conditions.model.version)
    return {
        "user_id": user_id,
        "posts": int(user["posts"]),
        "posts_judged": facts.posts,
        "language": table.languages[slots[0]],
        "words": round(bags.words(writing.current(slots, writing.with_pending(slots))[0])),
        "last_seen": iso(user["last_seen"]),
        "declared_age": facts.declared.years(facts.time) if facts.declared else None,
        "declared_birth_date": details.declared and details.declared.exact_day(),
        "lowest_declared_age": _age(details.youngest),
        "minimum_age": facts.minimum_age,
        "country": details.country,
        "parental_consent": details.consent,
        "stated_ages": [
            {"age": _age(each), "kind": each.kind, "time": iso(each.time), "post_id": each.post_id}
            for each in details.statements
        ],
        "bio_age": _age(details.bio),
        "username_age": _age(details.username),
        "display_name_age": _age(details.display_name),
        "birthday_wishes": [{"age": _age(each), "time": iso(each.time)} for each in social.wishes.values()],
        "asked_their_age": [iso(time) for time in social.questions.values()],
        "possible_answers": [_age(each.statement) for each in social.replies.values()],
        "signals": [
            {
                "source": each.source,
                "age": each.born and each.born.words(each.time),
                "risk": each.risk,
                "time": iso(each.time),
            }
            for each in details.signals
        ],
        "labels": [
            {
                "id": each.id,
                "age": each.born.words(each.time),
                "source": each.source,
                "reviewer": each.reviewer,
                "time": iso(each.time),
            }
            for each in reversed(details.labels)
        ],
        "retracted_labels": details.retracted,
        "contacts": len(social.contacts),
        "addressed": [
            {"last": iso(each.exchange.last), "cues": each.exchange.cues, "post_ids": each.exchange.post_ids}
            for each in social.addressees.values()
        ],
        "addressed_by_suspects": len(social.watchers),
        "style_change": details.change and {"time": iso(details.change[0]), "towards": details.change[1].towards},
        "cited_posts": {"younger": facts.cited(YOUNG), "older": facts.cited(OLD)},
        "sampling_rate": details.sampling_rate,
        "model_version": conditions.model.version,
        "style": "not enough evidence" if assessment.young.style is None else "judged",
        "p": assessment.p,
        "estimate": json.loads(estimate),
        "findings": {"under_minimum_age": _finding(assessment.young), "older_than_declared": _finding(assessment.old)},
        "suspicions": {
            kind: {"state": each.state, "reasons": [structs.asdict(reason) for reason in each.reasons]}
            for kind, each in rule_runner.suspicions(facts, rules.kinds_to_judge(scored)[0]).items()
        },
    }


def _finding(finding: Finding) -> dict[str, Any]:
    fields = structs.asdict(finding)
    parts: dict[str, float] = fields.pop("parts")
    return fields | {kind.name: 0.0 for kind in KINDS} | parts


def _age(said: Statement | None) -> str | None:
    return said.born.words(said.time) if said else None
