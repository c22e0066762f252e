"""Spark sessions that tell or allow less than a local one."""

import numpy as np
import pytest
from attrs import Factory, define

import rulecraft as rc
from rulecraft.database.learn.engines.spark import SPARK
from rulecraft.errors import RulecraftError
from rulecraft.model.schema import Column

PARTITIONS = "spark.sql.shuffle.partitions"
METHOD_LIMIT = "spark.sql.codegen.hugeMethodLimit"
PROPAGATION = "spark.sql.constraintPropagation.enabled"
DEFAULTS = {PARTITIONS: "200", METHOD_LIMIT: "65535", PROPAGATION: "true"}


@define
class Settings:
    """As `session.conf`: `get` with a fallback gives that, in place of Spark's default."""

    given: dict = Factory(dict)
    unreadable: tuple = ()
    unchangeable: tuple = ()

    def get(self, key, *fallback):
        self._refuse(key, self.unreadable)
        return self.given.get(key, *fallback or [DEFAULTS[key]])

    def set(self, key, value):
        self._refuse(key, self.unreadable + self.unchangeable)
        self.given[key] = value

    def unset(self, key):
        self._refuse(key, self.unreadable + self.unchangeable)
        self.given.pop(key, None)

    def _refuse(self, key, refused):
        if key in refused:
            raise RuntimeError(f"[CONFIG_NOT_AVAILABLE] Configuration {key} is not available.")


@define
class Session:
    """It is its own context, unless asking for that raises `no_context`."""

    conf: Settings = Factory(Settings)
    no_context: type | None = None
    defaultParallelism: int = 4

    @property
    def sparkContext(self):
        if self.no_context:
            raise self.no_context
        return self


def during_a_query(session):
    """The settings that a query runs under. Afterwards they must be the user's again."""
    before = dict(session.conf.given)
    with SPARK.tuned(session, 1_000):
        during = dict(session.conf.given)
    assert session.conf.given == before
    return during


def test_a_session_that_allows_everything():
    session = Session(Settings({PROPAGATION: "true"}))
    assert during_a_query(session) == {PARTITIONS: "4", METHOD_LIMIT: "8000", PROPAGATION: "false"}


@pytest.mark.parametrize("partitions", ["2", "auto"])
def test_a_setting_is_only_ever_lowered(partitions):
    session = Session(Settings({PARTITIONS: partitions}))
    assert during_a_query(session)[PARTITIONS] == partitions


@pytest.mark.parametrize("error", [AttributeError, NotImplementedError], ids=["4", "3.5"])
def test_spark_connect_has_no_context(error):
    assert during_a_query(Session(no_context=error)) == {METHOD_LIMIT: "8000", PROPAGATION: "false"}


def test_databricks_serverless_is_left_as_it_is():
    settings = Settings({PARTITIONS: "auto"}, unreadable=(METHOD_LIMIT, PROPAGATION))
    assert during_a_query(Session(settings, AttributeError)) == {PARTITIONS: "auto"}


@pytest.mark.parametrize("refusal", ["unreadable", "unchangeable"])
@pytest.mark.parametrize("key", DEFAULTS)
def test_one_refused_setting_does_not_stop_the_others(refusal, key):
    session = Session(Settings(**{refusal: (key,)}))
    assert during_a_query(session).keys() == DEFAULTS.keys() - {key}


def test_a_failed_query_is_reported_and_the_settings_restored():
    session = Session(Settings(unreadable=(METHOD_LIMIT,)))
    with pytest.raises(RulecraftError, match="lost executor"), SPARK.tuned(session, 1_000):
        raise RuntimeError("lost executor")
    assert session.conf.given == {}


def test_spark_plans_folds_and_samples_of_many_columns_with_no_setting_changed(engine, monkeypatch):
    """Constraint propagation stays on, and must find no filter to copy for each set of columns."""
    if engine.dialect != "spark":
        pytest.skip("only Spark has these settings")
    assert engine.native.conf.get(PROPAGATION) == "true"
    refusing = Settings(unreadable=tuple(DEFAULTS))
    monkeypatch.setattr(type(engine.native.conf), "get", refusing.get)
    monkeypatch.setattr(type(engine.native.conf), "set", refusing.set)
    monkeypatch.setattr("rulecraft.learn.prune.validation._MANY_ROWS", 300)
    monkeypatch.setattr("rulecraft.database.learn.bins.sample_step", lambda n_rows: 2)
    columns = [Column(f"c{j}", "number") for j in range(30)]
    rows = [
        {f"c{j}": digit for j, digit in enumerate(digits)} | {"two": digits[7] > 4}
        for digits in np.random.default_rng(0).integers(10, size=(400, 30)).tolist()
    ]
    table = engine.load([*columns, Column("two", "boolean")], rows)
    found = rc.fit(rc.database_table(engine.native, table), "two")
    assert (found.n_leaves, found.root.question.column) == (2, "c7")
