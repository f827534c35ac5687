"""The `metatd compare` commands that test the papers' claims."""

import re
import subprocess

from benchmarks.origin import ROOT
from benchmarks.tasks import METATD, corpora

# Paths are relative to the corpora's folder.
_TIB = "tib/train.parquet --text title --text abstract --features paper"
_DEWEY = f"{_TIB} --label dewey --taxonomy tib/dewey.csv"
_BK = f"{_TIB} --label bk --taxonomy tib/bk.csv"
_WORDNET = "wordnet/train.csv --taxonomy wordnet/taxonomy.csv --features paper"
_NDC = "ndc/train.csv --taxonomy ndc/taxonomy.csv --features paper --language japanese"
_DMOZ = (
    "lshtc-dry-run/train.txt --taxonomy lshtc-dry-run/cat_hier.txt --test lshtc-dry-run/test.txt"
)
_EVERY_METHOD = (
    "--methods rcut,scut,min-score,product-score,restricted-voting,threshold-reduction,"
    "extended-multiplicative,flattened,refined-experts"
    " --sweep-r 1,2,3 --meta-classifiers maximum-entropy,dual-svm"
)
_SVMS = (
    "--methods multiclass-svm,multiclass-svm:search-cost=no,"
    "multiclass-svm:search-cost=no:flatten=0,rcut:flatten=100"
)
STUDIES = {
    "dewey": f"{_DEWEY} --test tib/test.parquet {_EVERY_METHOD}",
    "bk": f"{_BK} --test tib/test.parquet {_EVERY_METHOD}",
    "wordnet": f"{_WORDNET} --test wordnet/test.csv {_EVERY_METHOD}",
    "ndc": f"{_NDC} --test ndc/test.csv {_EVERY_METHOD}",
    "dewey-classes": f"{_DEWEY} --classes 100,500,2500 --methods rcut,metatd,one-vs-rest",
    "bk-classes": f"{_BK} --classes 100,400,1500 --methods scut,metatd,one-vs-rest",
    "wordnet-classes": f"{_WORDNET} --classes 200,1000,4000 --methods rcut,metatd,one-vs-rest",
    "ndc-classes": f"{_NDC} --classes 100,500,2000 --methods rcut,metatd,one-vs-rest",
    "dewey-repeats": f"{_DEWEY} --repeats 5 --methods rcut,metatd",
    "bk-repeats": f"{_BK} --repeats 5 --methods scut,metatd",
    "wordnet-repeats": f"{_WORDNET} --repeats 5 --methods rcut,metatd",
    "ndc-repeats": f"{_NDC} --repeats 5 --methods rcut,metatd",
    "dmoz": f"{_DMOZ} {_SVMS}",
    "dmoz-protocol": f"{_DMOZ} --dev lshtc-dry-run/validation.txt --no-refit {_SVMS}",
    "dewey-svms": f"{_DEWEY} --test tib/test.parquet {_SVMS}",
    "wordnet-svms": f"{_WORDNET} --test wordnet/test.csv {_SVMS}",
    "ndc-svms": f"{_NDC} --test ndc/test.csv {_SVMS}",
}
_US = "patents-us/train.parquet --taxonomy patents-us/taxonomy.csv --features paper"
_BR = (
    "patents-br/train.parquet --taxonomy patents-br/taxonomy.csv --features paper"
    " --language portuguese"
)
# Patents have several labels each, so the second paper's multiclass SVM does not apply.
PATENT_STUDIES = {
    "patents-us": f"{_US} --test patents-us/test.parquet {_EVERY_METHOD}",
    "patents-br": f"{_BR} --test patents-br/test.parquet {_EVERY_METHOD}",
    "patents-us-classes": f"{_US} --classes 40,120,340 --methods scut,metatd,one-vs-rest",
    "patents-br-classes": f"{_BR} --classes 100,400,1400 --methods scut,metatd,one-vs-rest",
    "patents-us-repeats": f"{_US} --repeats 5 --methods scut,metatd",
    "patents-br-repeats": f"{_BR} --repeats 5 --methods scut,metatd",
}
EVERY_STUDY = STUDIES | PATENT_STUDIES
# The studies that draw a plot, and its place beside RESULTS.md.
PLOTS = {
    study: f"images/{kind}-{task}.png"
    for task in ("dewey", "bk", "wordnet", "ndc")
    for study, kind in ((task, "methods"), (f"{task}-classes", "classes"))
}


def papers(study):
    """Yields the table that the command prints, as text, without its less useful columns."""
    command = [*METATD, "compare", *EVERY_STUDY[study].split()]
    if study in PLOTS:
        command += ["--overwrite", "--plot", ROOT / "benchmarks" / PLOTS[study]]
    printed = subprocess.check_output(command, cwd=corpora(), text=True, stderr=subprocess.DEVNULL)
    table, _, _ = printed.partition("\n\n")
    header, *lines = (re.split(r" {2,}", line) for line in table.splitlines())
    has_several_labels = study.startswith(("bk", "patents"))
    other_measure = "accuracy" if has_several_labels else "micro-F1"
    hidden = {"macro-F1", "nDCG@5", "MB", other_measure}
    rows = [
        {title: cell for title, cell in zip(header, line, strict=True) if title not in hidden}
        for line in lines
    ]
    yield "rows", rows
