#!/usr/bin/python3
"""Ends tools/check with one line that counts individual tests.

usage: tally.py REPORTS [BROKEN STEP...], where REPORTS holds meson's JSON logs and pytest's JUnit files.
"""

import json
import re
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

CHECK_SUMMARY = re.compile(r"Checks: (\d+), Failures: (\d+), Errors: (\d+)")


def count_meson(log: Path) -> Counter[str]:
    """Meson sees one test a program, so Check's own summary gives the count."""
    counts: Counter[str] = Counter()
    for line in log.read_text().splitlines():
        program = json.loads(line)
        outcome = {"OK": "passed", "SKIP": "skipped"}.get(program["result"], "failed")
        summaries = CHECK_SUMMARY.findall(program["stdout"] or "")
        failed = sum(int(failures) + int(errors) for _, failures, errors in summaries)
        counts.update(passed=sum(int(checks) for checks, _, _ in summaries) - failed, failed=failed)
        if not summaries or (outcome == "failed" and not failed):
            counts[outcome] += 1
    return counts


def count_pytest(report: Path) -> Counter[str]:
    counts: Counter[str] = Counter()
    for case in ElementTree.parse(report).iter("testcase"):
        tags = {child.tag for child in case}
        counts["failed" if tags & {"failure", "error"} else "skipped" if "skipped" in tags else "passed"] += 1
    return counts


def main(reports: Path, broken_steps: list[str]) -> int:
    counts: Counter[str] = Counter()
    for log in reports.glob("*.json"):
        counts += count_meson(log)
    for report in reports.glob("*.xml"):
        counts += count_pytest(report)
    if counts["skipped"]:
        print(f"Skipped: {counts['skipped']}")
    if broken_steps:
        print(f"Steps that failed: {', '.join(broken_steps)}")
    # A linter or a build has no tests to count, yet its failure must not read as "0 failed".
    failed = max(counts["failed"], len(broken_steps))
    print(f"{counts['passed']} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
