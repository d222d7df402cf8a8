from flake8_keras_leaks.analysis.parsing.outline import Outline
from flake8_keras_leaks.rules.helpers.context import Context


class CountingSurroundings:
    calls = 0

    def files_in_same_process(self, outline):
        self.calls += 1
        return [outline]


def test_what_one_target_works_out_serves_the_others():
    surroundings, outline = CountingSurroundings(), Outline("train.py", "")
    context = Context("first", None, surroundings, None, outline)
    others = [context.for_target(target) for target in ("second", "third")]
    assert [each.files_in_same_process for each in (*others, context)] == [[outline]] * 3
    assert [each.target for each in (context, *others)] == ["first", "second", "third"]
    assert surroundings.calls == 1
