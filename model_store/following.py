"""Bringing a scorer's models in line with the registry. Whatever fails, the old one serves on."""

import time
from collections.abc import Callable
from contextlib import suppress

import structlog
from redis import RedisError

from model_store.catalogue import Catalogue, Trial
from model_store.lineup import Candidate, Lineup, Loaded, Shift, Stage
from model_store.loading import Loader
from model_store.registry import Registry
from model_store.shifts import measure_shift
from sentiment.errors import UserError

log = structlog.get_logger()


class Follower:
    def __init__(
        self,
        registry: Registry,
        loader: Loader,
        stage: Stage,
        has_scored_before: Callable[[], bool],
    ) -> None:
        self.revision = 0
        """The last revision of the catalogue that it has dealt with."""
        self.trouble: str | None = None
        """Why it does not serve the registry's live version, or cannot tell, with the remedy."""
        self._registry = registry
        self._loader = loader
        self._stage = stage
        self._has_scored_before = has_scored_before

    def follow(self) -> None:
        before = self._in_memory()
        catalogue, revision = None, self.revision
        try:
            catalogue = self._catalogue()
            trouble, revision = self._take(catalogue), catalogue.revision
        except RedisError as error:
            trouble = f"Cannot read the model registry: {error} Check Redis and QINGYU_REDIS."
        except UserError as error:
            trouble = str(error)
        if self._stage.lineup.live is None:
            self._fall_back(catalogue or Catalogue())
        if trouble and trouble != self.trouble:
            live = self._stage.lineup.live
            log.warning("model_not_followed", reason=trouble, serving=live and live.version.name)
        self.trouble = trouble
        self.revision = revision
        self._loader.tidy(self._stage.lineup, swapped=self._in_memory() != before)

    def _in_memory(self) -> set[str]:
        return {model.version.name for model in self._stage.lineup.models()}

    def _catalogue(self) -> Catalogue:
        catalogue = self._registry.catalogue()
        if catalogue.revision or self._loader.knows_own_model(self._stage.lineup):
            return catalogue
        if not self._has_scored_before():
            self._registry.install_starter()
        return self._registry.catalogue()

    def _take(self, catalogue: Catalogue) -> str | None:
        self._loader.forgive(catalogue.revision)
        if catalogue.live is None:
            self._stage.swap(canary=None, shadow=None)
            return self._no_live_version(catalogue)
        held, trial = self._stage.lineup, catalogue.canary
        if trial and trial.id == self._stage.withdrawn:
            trial = None
        if held.canary and held.canary.trial.version not in (
            catalogue.live,
            trial and trial.version,
        ):
            self._stage.swap(canary=None)  # At once, however long the next load takes.
        live = self._loader.load(catalogue.version("live"), held)
        if live is None:
            self._stage.swap(canary=None, shadow=None)
            reason = self._loader.refused[catalogue.live]
            return f"{reason} Or go back with `qingyu models rollback`."
        self._serve(live)
        canary = self._candidate(catalogue, trial, held)
        self._stage.swap(self._shift(canary.model) if canary else (), canary=canary)
        self._stage.swap(shadow=self._candidate(catalogue, catalogue.shadow, held))
        return None

    def _no_live_version(self, catalogue: Catalogue) -> str:
        if catalogue.versions:
            return f"No version is live. {catalogue.remedy()}"
        for version in self._loader.cache.served()[:1]:
            return (
                "The model registry is empty: Redis has lost its data. Restore it, or run `qingyu "
                f"models publish {self._loader.cache.path(version)} --name {version.name} "
                "--promote` on this machine."
            )
        return f"The model registry is empty: Redis has lost its data. {catalogue.remedy()}"

    def _serve(self, model: Loaded) -> None:
        old = self._stage.lineup.live
        if model is old:
            return
        started = time.monotonic()
        self._stage.swap(self._shift(model), live=model, canary=None, shadow=None)
        log.info(
            "model_swapped",
            old=old and old.version.name,
            new=model.version.name,
            engine=model.predictor.engine.description,
            shift_ms=round((time.monotonic() - started) * 1000),
        )
        self._loader.remember(model.version)

    def _shift(self, new: Loaded) -> list[Shift]:
        old, canary = self._stage.lineup.live, self._stage.lineup.canary
        if old is None or old.version.name == new.version.name or (canary and canary.model is new):
            return []
        return measure_shift(old.predictor, new.predictor, list(self._stage.recent.copy()))

    def _candidate(
        self, catalogue: Catalogue, trial: Trial | None, held: Lineup
    ) -> Candidate | None:
        model = trial and self._loader.load(catalogue.version(trial.version), held)
        return Candidate(trial, model) if trial and model else None

    def _fall_back(self, catalogue: Catalogue) -> None:
        """Serve the last good model: the registry's way back, or else what served here last."""
        earlier = [catalogue.version(name) for name in catalogue.earlier]
        for version in (*earlier, *self._loader.cache.served()):
            with suppress(RedisError):
                if model := self._loader.load(version, self._stage.lineup):
                    self._serve(model)
                    return
