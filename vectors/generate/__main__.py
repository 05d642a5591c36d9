"""`python -m generate` writes the vectors; with `--check` it fails if the files differ from what it would write."""

import argparse
import sys
from pathlib import Path

from . import (
    approvals,
    caveats,
    each,
    encoding,
    lasting,
    lens,
    limits,
    meters,
    paths,
    permit,
    replies,
    requests,
    signing,
    standing,
    statements,
    text,
    tokens,
    unknowns,
)
from .suite import Suite

FOLDER = Path(__file__).parent.parent
SUITES: dict[str, Suite] = {
    "approvals": approvals.suite,
    "caveats": caveats.suite,
    "each": each.suite,
    "encoding": encoding.suite,
    "lasting": lasting.suite,
    "lens": lens.suite,
    "limits": limits.suite,
    "meters": meters.suite,
    "paths": paths.suite,
    "permit": permit.suite,
    "replies": replies.suite,
    "requests": requests.suite,
    "signing": signing.suite,
    "standing": standing.suite,
    "statements": statements.suite,
    "text": text.suite,
    "tokens": tokens.suite,
    "unknowns": unknowns.suite,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m generate", description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing; fail on drift")
    check = parser.parse_args().check
    wanted = {FOLDER / f"{topic}.json": suite.render() for topic, suite in SUITES.items()}
    if not check:
        for path, content in wanted.items():
            path.write_bytes(content)
    found = {path: path.read_bytes() for path in FOLDER.glob("*.json")}
    if drifted := sorted(path.name for path in wanted | found if wanted.get(path) != found.get(path)):
        sys.exit(f"not what `python -m generate` writes: {', '.join(drifted)}")
    print(f"{sum(len(suite.cases) for suite in SUITES.values())} cases in {len(SUITES)} files")


main()
