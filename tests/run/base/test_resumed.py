"""`--resume` and the trials that an earlier attempt played on the base."""

from tests.support.repository import changes


def test_controls_are_paid_for_once_for_each_base(repository):
    def resumed():
        repository.runs -= 1
        return repository.run("--against=main", "--resume")

    repository.ask(1)
    repository.commit()
    repository.code(wrong=[1])
    first = repository.run("--against=main")
    assert changes(first) == {"box-1": "regressed"}
    for _ in range(2):
        again = resumed()
        assert (changes(again), repository.calls) == (changes(first), 0)
        assert again.summary.spent == first.summary.spent
    repository.commit()
    assert changes(resumed()) == {"box-1": "fails on the base"}
