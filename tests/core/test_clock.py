from qarena.core.clock import AwakeClock


def test_a_pause_is_left_out():
    clock = AwakeClock(iter([100, 100.5, 145.5, 146]).__next__)
    assert [clock(), clock(), clock()] == [100.5, 100.5, 101]
