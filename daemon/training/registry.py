"""The model versions and the serving one's small updates, which the desk writes and every worker follows."""

from pathlib import Path

import msgspec

from agewatch.daemon.messages import encode
from agewatch.daemon.parcels import PARCEL_BYTES
from agewatch.daemon.settings.training import TrainingSettings
from agewatch.daemon.store import Store
from agewatch.daemon.store_keys import MANIFEST, MODEL_CHUNKS, MODEL_UPDATES
from agewatch.daemon.tally import Tally
from agewatch.daemon.training import orders
from agewatch.daemon.training.manifest import Manifest, Version
from agewatch.daemon.training.messages import Rollback
from agewatch.profiling.errors import AgewatchError
from agewatch.profiling.models import storage, updates
from agewatch.profiling.models.model import Model

STORED_VERSIONS = 5
LISTED_VERSIONS = 100  # those that are no longer stored can be learnt again from the ledger
UPDATE_BYTES = 32 << 20  # of small updates, after which they are merged into one
SWEEP_DISTANCE = 0.3  # in log odds: how far users' scores move, on average, before all are scored again


class Registry:
    """`given` is the model of `--model`, which serves until the store says otherwise."""

    def __init__(self, store: Store, given: Model | None = None) -> None:
        self._store, self._given, self._blank = store, given, Model()
        self._serving: Model | None = None
        self._applied: list[str] = []  # the updates that `_serving` has had
        self._unreported: int | None = None  # labels; counted from this process's first report
        self._sent_order: int | None = None
        self.manifest = Manifest()
        self.refresh()

    def refresh(self) -> None:
        """Reads the store again, after it has followed the desk's or been rolled back."""
        stored, labels = self._store.get(MANIFEST), self.manifest.labels
        self.manifest = msgspec.msgpack.decode(stored, type=Manifest) if stored else Manifest()
        self._note_labels(self.manifest.labels - labels)
        self._sent_order = None

    @property
    def serving(self) -> Model:
        """The serving version with its updates."""
        manifest, model = self.manifest, self._serving
        if manifest.serving is None:
            return self._given or self._blank
        if not (
            model and model.version == manifest.serving and self._applied == manifest.updates[: len(self._applied)]
        ):
            model, self._applied = self.model(manifest.serving), []
        for name in manifest.updates[len(self._applied) :]:
            model = updates.apply(model, self._read(MODEL_UPDATES, name))
            self._applied.append(name)
        self._serving = model
        return model

    @property
    def sweep_version(self) -> str:
        """Changes whenever the serving model has moved so far that every user should be scored again."""
        return self.manifest.swept or self.serving.version

    def sample_share(self, lang: str) -> float:
        """The share of this language's users that the ledger samples."""
        return self.manifest.shares.get(lang, 1)

    def model(self, name: str) -> Model:
        """A stored version, as it was before any update."""
        if self._given and self._given.version == name:
            return self._given
        if not self.manifest.known(name).stored:
            raise AgewatchError(f"version {name} is no longer stored")
        return Model.from_bytes(self._read(MODEL_CHUNKS, name))

    def orders(self, folder: Path) -> list[Rollback]:
        """What an operator has asked of the desk through this worker's folder. Call it before each transaction.

        An order stays in the folder until the registry shows that it was carried out, so no abort can lose it.
        """
        order = orders.read(folder)
        if order and order.id in self.manifest.orders:
            orders.remove(folder)
        elif order and order.id != self._sent_order:
            self._sent_order = order.id
            return [order]
        return []

    def report(self, tally: Tally) -> None:
        """Sets the metrics of the serving model. Every worker calls it before each commit."""
        tally.set("model_info", 1, version=self.serving.version)
        if version := self.manifest.version(self.serving.version):
            tally.set("model_built_timestamp_seconds", version.built)
        if self._unreported:
            tally.count("labels_learnt", self._unreported)
        self._unreported = 0

    # The rest is for the desk's owner.

    def save(self) -> None:
        self._store.put(MANIFEST, encode(self.manifest))

    def register_given(self, now: float, *, learn: bool) -> None:
        """A model given for the first time is served; so is one that is given with learning off."""
        manifest, given = self.manifest, self._given
        if given and (given.version != manifest.base or (not learn and given.version != manifest.serving)):
            manifest.base, manifest.held, manifest.wanted = given.version, False, None
            self.add(given, Version(given.version, now), moved=SWEEP_DISTANCE)

    def add(self, model: Model, version: Version, *, moved: float) -> None:
        """Stores a version and serves it. `moved` is its distance from the one that served."""
        manifest, known = self.manifest, self.manifest.version(version.name)
        if not (known and known.stored):
            self._write(MODEL_CHUNKS, version.name, model.to_bytes())
        if version.name != manifest.base or version.erasures is None:
            manifest.versions = [*(each for each in manifest.versions if each is not known), version]
        self._serve(version.name, moved)
        self._serving, self._applied = model, []
        for old in [each for each in manifest.versions if each.stored][:-STORED_VERSIONS]:
            self._discard(old)
        manifest.versions = [
            each for each in manifest.versions if each.stored or each in manifest.versions[-LISTED_VERSIONS:]
        ]
        self.save()

    def update(self, update: bytes, *, moved: float) -> None:
        """Stores a small update of the serving version."""
        manifest = self.manifest
        name = storage.version_of(f"{manifest.serving} {manifest.updates[-1:]}".encode() + update)
        if manifest.update_bytes > UPDATE_BYTES:
            update = updates.encode(self.model(self.serving.version).parts, updates.apply(self.serving, update).parts)
            self._delete_updates()
        self._write(MODEL_UPDATES, name, update)
        manifest.updates.append(name)
        manifest.update_bytes += len(update)
        self._move(name, moved)
        self.save()

    def count_labels(self, labels: int) -> None:
        """Notes that the serving model has taken in this many more."""
        self.manifest.labels += labels
        self._unreported = self._unreported or 0
        self._note_labels(labels)
        self.save()

    def obey(self, order: Rollback) -> None:
        """Carries out an order, once. A version that cannot be served as it was stored becomes `wanted`."""
        manifest = self.manifest
        if order.id and order.id in manifest.orders:
            return
        manifest.orders = [*manifest.orders[-orders.REMEMBERED :], order.id]
        try:
            version = manifest.known(order.version) if order.version else None
            manifest.held, manifest.accepts, manifest.wanted = version is not None, order.accept, None
            if version and version.stored and not manifest.is_tainted(version):
                self._serve(version.name, SWEEP_DISTANCE)
            elif version:
                manifest.wanted = version.name
        finally:
            self.save()

    def purge(self, erasures: int) -> None:
        """Deletes the weights of the versions that may hold one of the first so many erased users."""
        for version in self.manifest.versions:
            if version.stored and version.erasures is not None and version.erasures < erasures:
                self._discard(version)
        self._store.scrub()
        self.save()

    def _serve(self, name: str, moved: float) -> None:
        manifest = self.manifest
        self._delete_updates()
        manifest.swept, manifest.serving = manifest.swept or manifest.serving, name
        self._move(name, moved if manifest.swept else SWEEP_DISTANCE)

    def _delete_updates(self) -> None:
        for name in self.manifest.updates:
            self._delete(MODEL_UPDATES, name)
        self.manifest.updates, self.manifest.update_bytes = [], 0

    def _move(self, name: str, distance: float) -> None:
        manifest = self.manifest
        manifest.moved += distance
        if manifest.moved >= SWEEP_DISTANCE:
            manifest.swept, manifest.moved = name, 0

    def _note_labels(self, labels: int) -> None:
        if self._unreported is not None:
            self._unreported = max(self._unreported + labels, 0)

    def _discard(self, version: Version) -> None:
        if version.name not in (self.manifest.serving, self.manifest.base):
            self._delete(MODEL_CHUNKS, version.name)
            version.stored = False

    def _write(self, kind: bytes, name: str, content: bytes) -> None:
        for number, start in enumerate(range(0, len(content), PARCEL_BYTES)):
            self._store.put(kind + name.encode() + number.to_bytes(2), content[start : start + PARCEL_BYTES])

    def _read(self, kind: bytes, name: str) -> bytes:
        return b"".join(chunk for _, chunk in self._store.items(kind + name.encode()))

    def _delete(self, kind: bytes, name: str) -> None:
        for number in self._store.keys(kind + name.encode()):
            self._store.delete(kind + name.encode() + number)


def given_model(settings: TrainingSettings) -> Model | None:
    if not settings.model:
        return None
    model = Model.load(settings.model)
    if not model.for_daemon:
        raise AgewatchError(
            f"{settings.model} has gender or other age groups, which are for offline use only; "
            "train one on ages in years, with the default recipe and without --gender"
        )
    return model
