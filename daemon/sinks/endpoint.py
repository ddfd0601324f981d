"""An HTTP receiver that takes JSON."""

import http.client
import json
import re
import urllib.error
import urllib.request
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from pydantic import SecretStr

from agewatch.daemon.settings.forward import ForwardSettings
from agewatch.daemon.sinks import Undelivered, required
from agewatch.profiling.errors import AgewatchError

LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|::1")
HINTS = {
    401: "check the secret or key",
    403: "check the secret or key",
    404: "check the address",
    **dict.fromkeys((301, 302, 303, 307, 308), "redirects are not followed, so set the final address"),
}


class NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would hand the key to another host, or turn the POST into a GET that looks like a delivery."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


class Endpoint:
    def __init__(self, name: str, url: SecretStr | None, settings: ForwardSettings) -> None:
        """`name` is the setting that holds `url`. An address may hold a token, so no message repeats it."""
        self.url = required(name, url).get_secret_value().strip()
        self._timeout = settings.forward_timeout_seconds
        try:
            parts = urlsplit(self.url)
            host = parts.hostname if parts.port != 0 and re.fullmatch(r"https?://[!-~]+", self.url, re.I) else None
        except ValueError:
            host = None
        if not host:
            raise AgewatchError(f"setting {name!r} must be an address such as https://HOST/PATH, in plain ASCII")
        if parts.username is not None:
            raise AgewatchError(f"setting {name!r} may not hold a user name or password")
        if parts.scheme == "http" and not (LOOPBACK.fullmatch(host) or settings.forward_plain_http):
            raise AgewatchError(
                f"setting {name!r} would send alerts unencrypted; use https://, or set forward_plain_http = true"
            )
        proxies = {scheme: proxy for scheme, proxy in urllib.request.getproxies().items() if scheme == "https"}
        self._opener = urllib.request.build_opener(NoRedirects, urllib.request.ProxyHandler(proxies))

    def post(self, body: str, headers: Mapping[str, str]) -> None:
        """Raises Undelivered unless the answer is 2xx, and AgewatchError when it is 410 Gone."""
        headers = {"Content-Type": "application/json", "User-Agent": "agewatch", **headers}
        try:
            self._opener.open(urllib.request.Request(self.url, body.encode(), headers), timeout=self._timeout).close()
        except urllib.error.HTTPError as answer:
            answer.close()
            if answer.code == http.HTTPStatus.GONE:
                raise AgewatchError("the receiver answered 410 Gone, which asks us to stop sending") from None
            hint = f"; {HINTS[answer.code]}" if answer.code in HINTS else ""
            wait = answer.headers.get("Retry-After", "")
            raise Undelivered(
                f"the receiver answered {answer.code}{hint}", float(wait) if wait.isdecimal() else 0
            ) from None
        except OSError as error:
            raise Undelivered(f"cannot reach the receiver: {getattr(error, 'reason', error)}") from None
        except http.client.HTTPException:
            raise Undelivered("the receiver's answer was not HTTP") from None


def compact(document: Mapping[str, Any]) -> str:
    return json.dumps(document, separators=(",", ":"))
