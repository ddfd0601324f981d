"""ROOST Coop's report API, as its server/routes/reporting/ReportingRoutes.ts validates it."""

import re

from agewatch.daemon.alerts import Alert
from agewatch.daemon.settings.forward import ForwardSettings
from agewatch.daemon.sinks import required
from agewatch.daemon.sinks.endpoint import Endpoint, compact
from agewatch.profiling.errors import AgewatchError


class Coop:
    def __init__(self, settings: ForwardSettings) -> None:
        self._endpoint = Endpoint("coop_url", settings.coop_url, settings)
        self._endpoint.url = re.sub(r"(/api/v1(/report)?)?/*$", "", self._endpoint.url) + "/api/v1/report"
        self._key = required("coop_api_key", settings.coop_api_key).get_secret_value().strip()
        if not re.fullmatch(r"[!-~]+", self._key):
            raise AgewatchError("setting 'coop_api_key' holds a space or a character that no key has")
        self._user_type = required("coop_user_type_id", settings.coop_user_type_id)
        self._reporter = settings.coop_reporter_id
        self._policy = settings.coop_policy_id

    def deliver(self, alert: Alert) -> None:
        if alert.status == "withdrawn":
            return  # Coop cannot take a report back, and another would open a review
        report = {
            "reporter": {"kind": "user", "typeId": self._user_type, "id": self._reporter},
            "reportedAt": alert.model_dump(mode="json")["time"],
            # No `csam` key, ever: it sends a report past the review queue to the NCMEC one.
            "reportedForReason": {"policyId": self._policy, "reason": _summary(alert)},
            # We know none of the user's fields, and the partial schema requires none.
            "reportedItem": {
                "id": alert.user_id,
                "typeId": self._user_type,
                "typeSchemaVariant": "partial",
                "data": {},
            },
        }
        self._endpoint.post(compact(report), {"X-API-KEY": self._key})

    def close(self) -> None:
        """No connection is kept."""


def _summary(alert: Alert) -> str:
    declared = "No declared age" if alert.declared_age is None else f"Declared age {alert.declared_age}"
    lines = [
        f"agewatch: {alert.kind.replace('_', ' ')} ({alert.status}). A signal to review, not a verdict.",
        f"{declared}; minimum age {alert.minimum_age}.",
    ]
    if alert.probability is not None:
        lines.append(f"Probability {alert.probability:.0%}.")
    for reason in alert.reasons:
        posts = f" (posts {', '.join(reason.post_ids)})" if reason.post_ids else ""
        lines.append(f"{'Against' if reason.against else 'For'}: {reason.detail}{posts}")
    if alert.minors:
        lines.append(f"Minors addressed: {', '.join(alert.minors)}.")
    return "\n".join([*lines, f"Case {alert.case_id}, alert {alert.id}."])


connect = Coop
