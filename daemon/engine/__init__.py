"""The one engine behind `run` and `replay`.

Data moves one way: `intake` turns records into messages, `authors` holds each user's evidence and judges it, and
`desk` keeps the cases and learns. `pipeline` joins the three.
"""

from agewatch.daemon.engine.pipeline import Engine, Output

__all__ = ["Engine", "Output"]
