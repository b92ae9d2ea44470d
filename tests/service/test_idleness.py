from telemon.service.idleness import Idleness


def test_a_partition_is_idle_only_when_quiet_and_caught_up():
    idleness = Idleness(["a", "b", "busy"], 30)
    assert idleness.update(heard=["a", "b", "busy"], caught_up=["a"], now=0) == set()
    assert idleness.update(heard=["busy"], caught_up=["a"], now=29) == set()
    assert idleness.update(heard=["busy"], caught_up=["a", "busy"], now=99) == {"a"}
    assert idleness.update(heard=["busy"], caught_up=[], now=100) == set()


def test_an_empty_partition_stays_idle_when_the_others_first_speak():
    idleness = Idleness(["empty", "paused"], 30)
    idleness.update(heard=[], caught_up=["empty"], now=0)
    assert idleness.update(heard=[], caught_up=["empty"], now=30) == {"empty"}
    assert idleness.update(heard=["paused"], caught_up=["empty"], now=31) == {"empty"}


def test_after_total_silence_every_partition_gets_its_time_again():
    idleness = Idleness(["a", "b"], 30)
    idleness.update(heard=[], caught_up=["a", "b"], now=0)
    assert idleness.update(heard=[], caught_up=["a", "b"], now=30) == {"a", "b"}
    assert idleness.update(heard=["a"], caught_up=["a", "b"], now=500) == set()
    assert idleness.update(heard=["a"], caught_up=["a", "b"], now=530) == {"b"}
