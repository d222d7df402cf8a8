"""Every list of words that is taken as evidence, where the flow of values cannot tell.

A name is split into words at underscores, dots, capitals and digits, and only whole words match.
So `metadata_ds` has no "meta" in it, and `clean_paragraphs` no "graph".
"""

from __future__ import annotations

import re
from functools import lru_cache

WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_]+")


class WordList:
    """Phrases that a whole name may be, with commas between them.

    `*` stands for any words or none, `(a|b)` for either word, `a?` for one or none, and `a...` for
    any number. The words of a phrase may also be run together, as in `dataloader`.
    """

    def __init__(self, phrases: str) -> None:
        alternatives = ("".join(map(_pattern, each.split())) for each in phrases.split(","))
        self._pattern = f" (?:{'|'.join(alternatives)})(?<= )"

    def matches(self, name: str) -> bool:
        return _is_a_match(self._pattern, name)


def _pattern(word: str) -> str:
    if word == "*":
        return r"(?:(?<= )\w+ )*"
    return f"(?:{word.removesuffix('...')} ?)*" if word.endswith("...") else f"{word} ?"


@lru_cache(maxsize=16_384)
def _is_a_match(pattern: str, name: str) -> bool:
    return re.fullmatch(pattern, f" {' '.join(WORD.findall(name)).lower()} ") is not None


def any_of(words: str) -> WordList:
    """Return the list that matches a name with one of these phrases anywhere in it."""
    return WordList(",".join(f"* {each} *" for each in words.split(",")))


# Code that cannot be followed.
_FREES = "(clear|reset|free|release|clean|flush)"
_HELD = "(sessions?|sess|keras|tf|tensorflow|mem|memory|graphs?|gpus?|backend)"
RELEASE = WordList(
    f"* {_FREES} * {_HELD} *, * {_HELD} * clean up *, (do)? (clean|tear) (up|down) (models?|all)?"
)
KEEPS = any_of(
    "add, append, attach, cache, collect, enqueue, insert, keep, push, put, register, remember, "
    "set, store, track, enrol+, members?, ensembles?"
)
TRAINS = any_of("(re)?(train|fit), fine tune")
RUNS = any_of("predict(ions?)?, eval(uate|uation)?, infer(ence)?, score, classify, detect, test")
GIVES_RESULTS = any_of("plot, report, metrics?, accuracy, loss, compute, calc(ulate)?, measure")
STARTS = WordList("(try)? start")
FOLDS = WordList("(n|num|k) (splits|folds?)")  # A keyword that says how many items a call gives.
SETS = WordList("set *")
BUILDS = any_of("build, create, make, define, construct, new")
# These count only in a call that has no argument and whose result is not used.
_RESTARTS = f"({_FREES}|purge|restart|recycle|collect|tidy|wipe|fresh|refresh|dispose)"
_EVERYTHING = (
    f"({_HELD}|all|everything|up|it|start|state|run|trial|models?|caches?|garbage|gc|resources"
    "|env|environment|runtime|devices?|cuda|vram|ram|workers?|kernel|do|full|hard|now|and)"
)
FRESH_START = WordList(f"{_EVERYTHING}... {_RESTARTS} ({_EVERYTHING}|{_RESTARTS})...")

# A library that is given a function.
_CACHE = (
    "* (a|aio|disk|lru|py)?cach(e|ed|es|ing|ier) (method|property|tools)? *, "
    "* memo(i[sz](e|ed|er|ation))? *, * memory, * once *, * single(ton)? *, * lazy (property)? *"
)
CACHE = WordList(_CACHE)
CACHE_OR_PROCESS = WordList(
    f"{_CACHE}, * (sub|multi)?process(es|ing|ify)? *, * isolat(e|ed|ion) *, * (fork|spawn)(ed)? *, "
    "* remote *, * delay(ed)? *, * time out *"
)
_START_UP = (
    "start up, (on|before|after|post|pre) (server|app|worker)? (start|stop|close)(ed|ing)?, "
    "init(iali[sz](e|er))?, set up, ready, lifespan, first, boot(strap)?, warm up, shut down, "
    "(at)?exit, tear down, before serving, cancel, install, quit, migrate"
)
START_UP = any_of(_START_UP)
LIFE_CYCLE = WordList("on (ready|connect|disconnect), (on|post)? (start up|warm up|init|shut down)")
_RUNS_ONCE = (
    f"{_START_UP}, (auto)?main, cli, console, entry (point)?, script, (py|unit)?test(s|ing|case)?, "
    "fixture, mock, benchmark, profil(e|er), timeit, retry, deprecat(e|ed|ion), setup tools, "
    "dist utils"
)
RUNS_ONCE = any_of(_RUNS_ONCE)
COMMAND = WordList("(sub)? command, group")
JUST_CALLS = WordList("run, call, execute, launch, dispatch *")
SETS_UP = any_of(f"{_RUNS_ONCE}, build, load, configure, prepare")
LATER = any_of("after, later, soon, once, single shot, idle add, (new|in|to) thread, background")
EVENT = any_of(
    "on, connect, bind, subscri(be|ber|ption), listen(er)?, observe, watch, consume, register, "
    "call back, handler?, command, event, signal, slot, route, endpoint, serve(r)?, service, "
    "timer, interval, every, (on)?click(ed)?, trigger(ed)?, hot key, message, request, "
    "animation, partitions?, for each, in pandas"
)
SEARCH = any_of(
    "search, tun(e|er|ing), (optimi|minimi|maximi)[sz](e|er|ation), optim, objective, obj func, "
    "fitness, evol(ve|ution), genetic (algorithm)?, swarm"
)

# Variables.
SESSION = WordList("* sess(ion)?")
HOLDS_ITS_MODEL = WordList("h, cb, * hist(s|ory|ories)? *, * call backs? *")
SMALL_ARRAY = any_of(
    "means?, (stds?|stdev|stddev), var(iance)?, scal(e|es|er), [xy]?(min|max), mu, sigma, "
    "anchors?, class weights?, bias(es)?"
)
PATH = any_of(
    "(file)?paths?, files?, file name, dir(ectory|name)?, (model|base|data|work)(path|dir)"
)

# The variables of a loop.
BATCHES = WordList("* (epochs?|batches|dataset|ds), * (data)? loader, * batch (x|y|i|idx|index)?")
ONE_BATCH = any_of("(mini)?batch")
BATCH_SIZE = WordList("batch size")
META_LEARNING = any_of("(sub)?tasks?, meta (train|test|batch)?, inner, support, adapt(ing|ation)?")
FEATURE = any_of("c, ch, channel, cls, class, col, column, feat, feature, field, head")
# Inputs are padded to a maximum, so that is a length too.
LENGTH = WordList(
    "(n|num)? time steps?, (n|num)? (seq|sequence|sentence|input) len(gth)?, (n|num)? batch size, "
    "(n|num) (steps|frames|tokens|words), max (len)? *"
)

# Calls.
SEEDING = any_of("(re|set|fix)?seed(s|ed|ing|all)?, determinism")
OPENS_A_GRAPH = any_of("as default, sess(ions?)?")
HAS_SWISH = any_of("efficient net")
HAS_NO_SIZE = any_of("dropout, noise, random, normalization, rescaling, activation, re lu, lambda")
