import os
import sys

import pytest

from qarena.runs.processes import Process


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux moves start times when the clock is set")
def test_a_process_is_recognised_after_a_step_of_the_clock_but_not_after_a_reboot():
    process = Process.of(os.getpid())
    assert process.model_copy(update={"started_at": process.started_at - 3600}).alive()
    assert process.model_copy(update={"boot_and_tick": "another boot:1"}).alive() is False
