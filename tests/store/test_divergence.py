import numpy as np
import pytest

from qarena.store.disk import checkpoints as checkpoints_module
from qarena.store.divergence import check_values
from qarena.store.errors import Diverged
from qarena.store.rows import Column, Rows
from qarena.store.segments import encode, value_layout
from qarena.store.train_stats import TrainStats

WEIGHT, VALUE = Column("x", "<f4", "blend", approximate=True), Column("x", "<f8", "blend")
SUM, BOUND = Column("x", "<f8", "add"), Column("x", "<f8", "min")


def rows(column, value):
    return Rows(np.arange(3, dtype=np.uint64), {"x": np.array([1, value, -1], column.dtype)})


@pytest.mark.parametrize(
    ("column", "sound", "diverged"),
    [(WEIGHT, 1e9, -1e13), (WEIGHT, 0, np.nan), (VALUE, 1e20, 1e40), (SUM, -1e20, np.inf), (BOUND, np.inf, np.nan)],
)
def test_each_kind_of_column_has_its_limit(column, sound, diverged):
    check_values((column,), rows(column, sound))
    with pytest.raises(Diverged):
        check_values((column,), rows(column, diverged))


def test_no_diverged_checkpoint_is_written_and_a_stored_one_is_passed_over(checkpoints, monkeypatch, caplog):
    def write(number, value):
        checkpoints.write(
            number, (WEIGHT,), encode([rows(WEIGHT, value)], value_layout((WEIGHT,))), TrainStats(), 0, {}
        )

    write(1, 0.5)
    with pytest.raises(Diverged):
        write(2, np.nan)
    assert checkpoints.numbers() == [1]

    def unchecked(file, form, schema, _, facts):
        segments = encode([rows(WEIGHT, np.nan)], value_layout(schema))
        return real(file, form, schema, segments, {key: value for key, value in facts.items() if key != "finite"})

    real = checkpoints_module.write_archive
    monkeypatch.setattr(checkpoints_module, "write_archive", unchecked)
    write(2, 0)
    with checkpoints.latest() as latest:
        assert latest.number == 1
    assert "diverged" in caplog.text
