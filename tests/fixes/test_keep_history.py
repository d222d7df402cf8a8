import pytest

from tests.fixes.support import assert_no_fix, codes, fixed
from tests.support import notebook

PROGRAM = """\
import keras
kept = {start}
for run in range(50):
    keras.backend.clear_session()
    model = keras.Sequential([keras.layers.Dense(1)])
    {keep}
{read}
"""
APPEND = "history = model.fit(x, y); kept.append(history§)"
ASSIGN = "kept[run] = model.fit(x, y)§"


@pytest.mark.parametrize(
    ("start", "keep", "read"),
    [
        ("[]", APPEND, ""),
        ("[]", "kept.append(model.fit(x, y)§)", "print(len(kept), kept[-1]¶['loss'])"),
        ("list()", APPEND, "for history in kept:\n    plot(history¶)"),
        ("[]", APPEND, "for n, h in enumerate(kept, 1): plot(h¶)\nfor h in kept: plot(h¶)"),
        ("[]", APPEND, "def best(): return min(h¶['loss'][-1] for h in kept)"),
        ("[]", APPEND, "def report():\n    global kept\n    print(kept[0]¶)"),
        ("{}", ASSIGN, "for name, h in kept.items(): plot(name, h¶)"),
        ("{}", ASSIGN, "print([h¶ for h in kept.values()])"),
    ],
)
def test_fixes(tmp_path, start, keep, read):
    """`§` is where `.history` is added, and `¶` where it is removed."""
    source = PROGRAM.format(start=start, keep=keep, read=read)
    after = fixed(source.replace("§", "").replace("¶", ".history"), tmp_path)
    assert after == source.replace("§", ".history").replace("¶", "")
    assert not codes(after, tmp_path)


@pytest.mark.parametrize(
    ("start", "keep", "read"),
    [
        ("[]", APPEND, "plot_all(kept)"),
        ("[]", APPEND, "print(kept[0].epoch)"),
        ("[]", APPEND, "for h in kept: plot(h)"),
        ("[]", APPEND, "for h in kept: pass\nprint(h.history)"),
        ("[]", APPEND, "for h in kept[1:]: plot(h.history)"),
        ("[]", APPEND, "kept.append(other)\nprint(kept[0].history)"),
        ("[]", APPEND, "def report():\n    global kept\n    print(kept[0].epoch)"),
        ("[]", APPEND, "print(globals()['kept'][0].history)"),
        ("[first]", APPEND, "for h in kept: plot(h.history)"),
        ("[]", "row = run, model.fit(x, y); kept.append(row)", ""),
        ("[]", "c = keras.callbacks.History(); model.fit(x, callbacks=[c]); kept.append(c)", ""),
    ],
)
def test_offers_no_fix_where_more_than_the_figures_may_be_read(tmp_path, start, keep, read):
    assert_no_fix(PROGRAM.format(start=start, keep=keep.replace("§", ""), read=read), tmp_path)


def test_a_later_cell_is_not_edited_and_still_works(tmp_path):
    loop = PROGRAM.format(start="[]", keep="kept.append(model.fit(x, y))", read="")
    read = "plot(kept[0].history)"
    after = fixed(notebook(loop, read), tmp_path, name="a.ipynb")
    assert "kept.append(SimpleNamespace(history=model.fit(x, y).history))" in after
    assert "from types import SimpleNamespace" in after and read in after


@pytest.mark.parametrize(
    "read", ["!echo {kept[0].history}", "%store kept", "%%R -i kept\nplot(kept)"]
)
def test_a_command_or_a_magic_may_read_anything(tmp_path, read):
    loop = PROGRAM.format(start="[]", keep="kept.append(model.fit(x, y))", read="")
    assert fixed(notebook(loop, read), tmp_path, name="a.ipynb") == notebook(loop, read)


def test_another_file_may_read_anything(tmp_path):
    source = PROGRAM.format(start="[]", keep="kept.append(model.fit(x, y))", read="")
    (tmp_path / "train.py").write_text(source)
    (tmp_path / "report.py").write_text("import train\nprint(train.kept[0].history)")
    assert_no_fix(source, tmp_path)
