"""Applies a batch of events to the users whose events they are."""

from collections import Counter

import numpy as np
from msgspec import structs

from agewatch.daemon.messages import (
    Connection,
    Erase,
    Fact,
    Label,
    PostFacts,
    Profile,
    Repeated,
    Retract,
    Retraction,
)
from agewatch.daemon.tally import Tally
from agewatch.daemon.users import addressing, posts
from agewatch.daemon.users.batch import Batch, Indices, objects
from agewatch.daemon.users.conditions import Conditions
from agewatch.daemon.users.contacts import Contacts
from agewatch.daemon.users.erasure import Erasure
from agewatch.daemon.users.outgoing import Outgoing
from agewatch.daemon.users.posts import Events, Turn
from agewatch.daemon.users.rescoring import News, Rescorer
from agewatch.daemon.users.table import UserTable

IGNORED = {posts.ERASED: "erased", posts.DUPLICATE: "duplicate", posts.REPEAT: "repeat", posts.WORDLESS: "repost"}
SCORED_TOGETHER = 500  # users, whose bags then stay in the processor's cache from one step to the next
UNWEIGHED = 4e-6  # for each term of a post that no model could weigh: among those, the longest weigh most


class EventHandler:
    def __init__(
        self, table: UserTable, rescorer: Rescorer, contacts: Contacts, erasure: Erasure, out: Outgoing
    ) -> None:
        self._table, self._rescorer, self._contacts, self._erasure, self._out = table, rescorer, contacts, erasure, out

    def apply(self, batch: Batch, unsaved_since: int, conditions: Conditions, tally: Tally) -> Indices:
        """Returns each post's number among its user's, and 0 for any other event and for an erased user's posts.

        Users take turns together: each goes on until they must be scored, and those are then scored as one batch.
        """
        slots = self._table.load(batch.keys, unsaved_since)
        is_post, needs_score = np.ones(len(batch), np.bool_), np.zeros(len(batch), np.bool_)
        special = np.flatnonzero(batch.facts.astype(np.bool_) | batch.post_facts.astype(np.bool_))
        for row, fact, said in zip(special.tolist(), batch.facts[special], batch.post_facts[special], strict=True):
            is_post[row], needs_score[row] = not fact, type(fact) is not Connection if fact else bool(said.statement)
        self._table.load(batch.keys[~is_post])
        is_special = np.zeros(len(batch), np.bool_)
        is_special[special] = True
        columns = Events(slots, batch.times, batch.digests, is_post, batch.terms.sizes > 0, needs_score)
        outcomes, ordinals = np.zeros(len(batch), np.int64), np.zeros(len(batch), np.int64)
        waiting = np.sort(slots * len(slots) + np.arange(len(slots))) % len(slots)  # as a stable argsort, but quicker
        while len(waiting):
            turn = posts.take_turn(self._table, Events._make(column[waiting] for column in columns), conditions.now)
            outcomes[waiting], ordinals[waiting] = turn.outcomes, turn.ordinals
            taken, waiting = waiting[turn.outcomes != posts.WAITING], waiting[turn.outcomes == posts.WAITING]
            named = taken[outcomes[taken] != posts.ERASED]
            named = named[np.diff(slots[named], prepend=-1) > 0]
            named = named[~self._table.user_ids[slots[named]].astype(np.bool_)]
            self._table.user_ids[slots[named]] = objects(batch.user_ids[named].texts())
            self._add_writing(batch, slots, taken[outcomes[taken] == posts.EVIDENCE], conditions)
            self._finish_turn(batch, slots, outcomes, np.sort(taken[is_special[taken]]), turn, conditions)
        for outcome, reason in IGNORED.items():
            if ignored := int(np.count_nonzero(outcomes == outcome)):
                tally.count("ignored", ignored, reason=reason)
        kinds = Counter(type(fact).__name__.lower() for fact in batch.facts[~is_post])
        for kind, count in (kinds + Counter(post=int(is_post.sum()))).items():
            tally.count("events", count, type=kind)
        return ordinals * is_post

    def _add_writing(self, batch: Batch, slots: Indices, rows: Indices, conditions: Conditions) -> None:
        """`rows` are posts, in the order of their users' slots."""
        if not len(rows):
            return
        table, slots, ids = self._table, slots[rows], batch.ids[rows]
        terms = self._rescorer.writing.add(slots, batch.times[rows], batch.terms[rows])
        if ids.sizes.any():
            weights = conditions.model.post_weights(terms, table.fold_draws[slots], batch.languages[rows])
            weights = np.where(np.isnan(weights), UNWEIGHED * terms.sizes[:, None], weights)
            weights[ids.sizes == 0] = -np.inf  # a post with no id cannot be cited
            posts.cite(table, slots, weights.astype(np.float32), ids)

    def _finish_turn(
        self, batch: Batch, slots: Indices, outcomes: Indices, rows: Indices, turn: Turn, conditions: Conditions
    ) -> None:
        """`rows` are the turn's events that hold more than writing."""
        table, news, repeated, addressers = self._table, News(), Repeated(b"", [], []), set()
        for row, slot, outcome in zip(rows.tolist(), slots[rows].tolist(), outcomes[rows].tolist(), strict=True):
            if outcome == posts.ERASED:
                continue
            if not (fact := batch.facts[row]):
                said = batch.post_facts[row]
                if outcome in (posts.EVIDENCE, posts.WORDLESS) and said.statement:
                    self._add_statement(slot, said, repeated)
                if outcome == posts.DUPLICATE and self._has_new_addressee(slot, said):
                    outcomes[row] = posts.REPEAT
                post = said, float(batch.times[row]), batch.ids[row].decode() or None
                if said.to and addressing.note_post(table.keys[slot], table.details[slot], *post, self._out):
                    addressers.add(slot)
            elif outcome == posts.FACT and not self._add_fact(slot, fact, news, repeated):
                outcomes[row] = posts.DUPLICATE
        if repeated.birth_dates or repeated.statements:
            self._out.to_desk(repeated)
        if len(merging := turn.slots[turn.endings == posts.MERGE]):
            self._rescorer.writing.merge_pending(merging, np.ones(len(merging), np.bool_))
        due = np.flatnonzero((turn.endings == posts.SCORE) | (turn.endings == posts.SCORING_POINT))
        due = due[table.in_key_order(turn.slots[due])]
        for start in range(0, len(due), SCORED_TOGETHER):
            some = due[start : start + SCORED_TOGETHER]
            self._rescorer.after_events(turn.slots[some], turn.endings[some] == posts.SCORING_POINT, news, conditions)
        others = np.array(list(addressers.difference(turn.slots[due].tolist())), np.int64)
        if len(others := others[table.in_key_order(others)]):
            self._rescorer.after_others(others, conditions)

    def _has_new_addressee(self, slot: int, said: PostFacts) -> bool:
        social = self._table.details[slot].social
        return any(not social or key not in social.addressees for key in said.to)

    def _add_statement(self, slot: int, said: PostFacts, repeated: Repeated) -> None:
        details, statement = self._table.details[slot], said.statement
        assert statement
        if statement.wording and all(each.wording != statement.wording for each in details.statements):
            repeated.statements.append((statement.wording, statement.bare, statement.time))
            self._out.depends_on(slot)
        details.add_statement(statement)

    def _add_fact(self, slot: int, fact: Fact, news: News, repeated: Repeated) -> bool:
        """Returns False for a label that has come before."""
        details = self._table.details[slot]
        if isinstance(fact, Connection):
            self._contacts.connect(slot, fact)
        elif isinstance(fact, Erase):
            self._erasure.erase(slot, fact)
        elif isinstance(fact, Label):
            corrects = any(each.id == fact.id for each in details.labels)
            label = structs.replace(fact, minimum_age=self._rescorer.limits.minimum_age(details.country))
            if not details.add_label(label):
                return False
            news.labels[slot] = label
            if corrects:
                news.retracted.add(slot)
        elif isinstance(fact, Retract):
            if details.retract(fact.label_id):
                news.retracted.add(slot)
                self._out.to_desk(Retraction(fact.key, fact.label_id, fact.time), slot)
        else:
            before = details.declared, details.bio, details.username, details.display_name, details.signals
            details.add_profile(fact) if isinstance(fact, Profile) else details.add_signal(fact)
            if before != (details.declared, details.bio, details.username, details.display_name, details.signals):
                news.redescribed.add(slot)
            if (born := details.declared) and born != before[0] and born.earliest == born.latest:
                repeated.birth_dates.append(born.latest)
        return True
