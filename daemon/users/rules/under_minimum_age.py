"""A user who seems to be, or declares being, under the minimum age of their country."""

from agewatch.daemon.messages import Reason, Suspicion
from agewatch.daemon.settings.engine import EngineSettings
from agewatch.daemon.users import reasons
from agewatch.daemon.users.facts import Facts, is_under, may_be_under
from agewatch.daemon.users.rows import YOUNG
from agewatch.daemon.users.rules.rule import Rule, ended, stands, weighed
from agewatch.daemon.users.scoring import Scored
from agewatch.profiling.evidence.age_classes import Flags

CERTAIN_SCORE = 10.0  # ranks a declared or labelled age under the minimum above any inferred one
CONSENT = Reason("parental_consent", "a parent has consented", against=True)


def candidates(scored: Scored, _: EngineSettings) -> Flags:
    found: Flags = scored.assessments.passes[:, YOUNG] | scored.declares_under
    for at in [at for at, each in enumerate(scored.details) if each.labels]:
        found[at] |= may_be_under(scored.details[at].label, scored.minimum_ages[at], scored.present[at])
    return found


def judge(facts: Facts) -> Suspicion:
    finding, minimum, youngest = facts.assessment.young, facts.minimum_age, facts.youngest
    if facts.has_consent:
        return ended("settled", finding, CONSENT)
    found, news = reasons.of_child(facts), reasons.latest_claim(facts, facts.is_child)
    declared = may_be_under(youngest, minimum, facts.present)
    if youngest and declared:
        news = max(news, youngest.time)
        detail = f"declared an age of {youngest.born.words(youngest.time)}, under the minimum of {minimum}"
        if facts.declared and facts.declared.years(facts.present) >= minimum:
            detail += f", and then changed it to {facts.declared.years(facts.present)}"
        found.insert(0, Reason("declared_age", detail))
    if label := facts.details.label:
        if not may_be_under(label, minimum, facts.present):
            if stands(label, news):
                return ended("settled", finding, reasons.labelled(label, against=True))
        elif is_under(label, minimum):
            found.insert(0, reasons.labelled(label, against=False))
            if is_under(label, label.minimum_age or minimum):  # whoever gave the label already knows
                return ended("confirmed", finding, *found)
            return Suspicion("passes", CERTAIN_SCORE, reasons.ordered(found), news=label.time, urgent=True)
    if declared:
        return Suspicion("passes", CERTAIN_SCORE, reasons.ordered(found), news=news, urgent=True)
    if youngest and may_be_under(youngest, minimum, youngest.time) and not finding.passes:
        detail = f"by the age that they declared, they are now {minimum} or older"
        return ended("settled", finding, Reason("birthday_passed", detail, against=True))
    return weighed(finding, facts.assessment.old, found, news)


RULE = Rule("under_minimum_age", candidates, judge)
