"""What the names of magics mean."""

from __future__ import annotations

# Line magics that run the rest of their line as Python, each with the options that may come first.
RUN_THEIR_LINE = {
    "time": r"--no-raise-error",
    "timeit": r"-[tcqo]*[nrpv]\s*\S+|-[tcqo]+",
    "prun": r"-[rq]*[DlsT]\s*\S+|-[rq]+",
    "memit": r"-[coq]*[rti]\s*\S+|-[coq]+",
    "debug": r"(?:-b|--breakpoint)\s*\S+",
}

# Cell magics whose body runs as Python in the notebook's own process.
RUN_THEIR_BODY = frozenset({"capture", "debug", "memit", "prun", "time", "timeit", "wandb"})

# Cell magics whose body can look like Python, but is not run as a part of the notebook.
KEEP_THEIR_BODY = frozenset(
    """
    ! bash cmd perl pypy python python2 python3 ruby script sh shell sx system
    file writefile add_to code_wrap cython skip
    HTML SVG html javascript js latex markdown svg
    R julia octave sql bigquery ai
    """.split()  # noqa: SIM905
)

# On a cell's first line, Databricks takes these for the whole cell.
DATABRICKS_TEXT = frozenset({"md", "md-sandbox", "skip"})
DATABRICKS_LANGUAGES = frozenset({"fs", "r", "scala", "sh", "sql"})

# Line magics that work without their `%`: IPython's, ipykernel's and two common extensions'.
AUTOMAGICS = frozenset(
    """
    alias alias_magic autoawait autocall automagic bookmark cat cd code_wrap colors conda config cp
    debug dhist dirs doctest_mode ed edit env gui hist history killbgscripts ldir lf lk ll load
    load_ext loadpy logoff logon logstart logstate logstop ls lsmagic lx macro magic mamba
    matplotlib micromamba mkdir mv notebook page pastebin pdb pdef pdoc pfile pinfo pinfo2 pip popd
    pprint precision prun psearch psource pushd pwd pycat pylab quickref recall rehashx reload_ext
    rep rerun reset reset_selective rm rmdir run save sc set_env sx system tb time timeit unalias
    unload_ext uv who who_ls whos xdel xmode
    autosave clear less man more
    autoreload tensorboard
    """.split()  # noqa: SIM905
)
