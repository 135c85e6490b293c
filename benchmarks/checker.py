"""Score and time the gradient checker on the model-labelled cases in tests/support.

Run it as `python benchmarks/checker.py [MODULE ...]`. It lists every case that it gets wrong.
"""

import importlib
import statistics
import sys
import time
from pathlib import Path

from chalkgrad import check_backward

MODULES = ["backward_passes", "fresh_backward_passes"]


def score(module: str) -> None:
    """Print the figures for one file of cases."""
    cases = importlib.import_module(module).CASES
    results, seconds = [], {}
    for case in cases:
        start = time.process_time()
        results.append((case, check_backward(case.forward, case.backward, case.inputs, case.wrt)))
        seconds[case.name] = time.process_time() - start

    right = [(case, report) for case, report in results if case.correct]
    wrong = [(case, report) for case, report in results if not case.correct]
    nameable = [(case, report) for case, report in wrong if case.fault != "other"]
    named = [(case, report) for case, report in wrong if report.fault not in (None, "other")]
    failures = {
        "false alarms": (right, lambda case, report: not report.ok),
        "misses": (wrong, lambda case, report: report.ok),
        "undecided": (results, lambda case, report: report.undecided),
        "other inputs blamed": (wrong, lambda case, r: r.wrong_inputs != tuple(case.wrong_inputs)),
        "nameable, not named": (nameable, lambda case, report: report.fault != case.fault),
        "wrong names": (named, lambda case, report: report.fault != case.fault),
    }
    print(f"{module}: {len(cases)} cases")
    for title, (among, failed) in failures.items():
        found = [(case, report) for case, report in among if failed(case, report)]
        print(f"  {title}: {len(found)} of {len(among)}")
        for case, report in found:
            print(f"      {case.name}: labelled {case.fault}, got {report.fault}. {report.summary}")
    print(f"  median CPU time: {1000 * statistics.median(seconds.values()):.1f} ms")
    for name in sorted(seconds, key=seconds.__getitem__)[-3:]:
        print(f"      {name}: {1000 * seconds[name]:.0f} ms")


if __name__ == "__main__":
    sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
    for name in sys.argv[1:] or MODULES:
        score(name)
