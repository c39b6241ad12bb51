"""Reduces what a playbook registered to what is compared, and compares it."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from playbook import phases_of

OUTCOME = ("changed", "failed", "skipped")
# Wording, clocks, inode numbers and Ansible's own bookkeeping.
IGNORED = (
    "msg", "diff", "invocation", "warnings", "deprecations", "exception", "*_lines", "start", "end", "delta",
    "elapsed", "*.atime", "*.ctime", "*.mtime", "*.inode", "*.dev", "*discovered_interpreter*",
)  # fmt: skip
KEPT_ON_FAILURE = ("rc", "status", "status_code")
MASKS = {r"\.\d+\.\d{4}-\d\d-\d\d@[\d:]{8}~": ".BACKUP~"}


def masked(text: str, scenario: Any) -> str:
    for pattern, replacement in (MASKS | scenario.get("mask", {})).items():
        text = re.sub(pattern, replacement, text)
    return text


def flatten(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each leaf with its dotted path. A list of plain values is one leaf."""
    if isinstance(value, list) and any(isinstance(item, dict) for item in value):
        value = dict(enumerate(value))
    if not isinstance(value, dict) or not value:
        yield path[:-1], value
        return
    for key, item in value.items():
        yield from flatten(item, f"{path}{key}.")


def is_named(path: str, patterns: list[str]) -> bool:
    return any(fnmatchcase(path, pattern) or fnmatchcase(path, f"{pattern}.*") for pattern in patterns)


def result_of(registered: Any, scenario: Any) -> dict[str, Any]:
    if "files" in registered:
        # Directories are listed in the order that the filesystem chooses.
        registered["files"].sort(key=lambda file: file["path"] if isinstance(file, dict) else "")
    result = dict.fromkeys(OUTCOME, False) | dict(flatten(registered))
    return {path: masked(value, scenario) if isinstance(value, str) else value for path, value in result.items()}


def compared(result: Any, scenario: Any, step: Any) -> dict[str, Any]:
    wanted = step.get("compare", KEPT_ON_FAILURE if result["failed"] else scenario.get("compare", ["*"]))
    ignored = [*IGNORED, *scenario.get("ignore", []), *step.get("ignore", [])]
    spelt_out = step.get("compare", [])
    return {
        path: value
        for path, value in result.items()
        if path in OUTCOME or path in spelt_out or (is_named(path, wanted) and not is_named(path, ignored))
    }


def state_of(registered: Any, scenario: Any) -> dict[str, Any]:
    state: dict[str, list[str]] = {}
    for line in registered["stdout"].replace("\r", "").split("\n"):
        key, tab, value = line.partition("\t")
        if tab:
            state.setdefault(key, []).append(masked(value, scenario))
    # A masked name may stand for several files.
    merged: dict[str, list[str]] = {}
    for key, lines in sorted(state.items(), key=lambda item: item[1]):
        merged.setdefault(masked(key, scenario), []).extend(lines)
    return merged


def observe(scenario: Any, registered: Any, phases: tuple[str, ...]) -> dict[str, Any]:
    """For each step and phase: the result, and the entries of the host's state that it altered."""
    steps: dict[str, Any] = {}
    state: dict[str, Any] = {}
    for number, step in enumerate(scenario["steps"]):
        if step["name"] in steps:
            raise RuntimeError(f"two steps are named {step['name']}")
        if before := registered.get(f"state_{number}_before"):
            state = state_of(before, scenario)
        seen = steps.setdefault(step["name"], {})
        for phase in phases_of(step, phases):
            result = result_of(registered[f"result_{number}_{phase}"], scenario)
            seen[phase] = result if "recheck" in phases else compared(result, scenario, step)
            if after := registered.get(f"state_{number}_{phase}"):
                old, state = state, state_of(after, scenario)
                if altered := {key: state.get(key) for key in old | state if old.get(key) != state.get(key)}:
                    seen[f"{phase} state"] = altered
        if "recheck" not in phases:
            abridge(seen)
    return steps


def abridge(step: Any) -> None:
    """A recording gives other phases only where they differ from `apply`; of `check`, only the outcome."""
    real = step["apply"]
    step["check"] = {flag: step["check"][flag] for flag in OUTCOME}
    if "again" in step:
        again = step["again"]
        step["again"] = {
            path: again.get(path, "<ABSENT>") for path in real | again if real.get(path) != again.get(path)
        }


def differences(expected: Any, actual: Any) -> Iterator[str]:
    for path, value in expected.items():
        if value != "<ABSENT>" and actual.get(path, "<ABSENT>") != value:
            yield f"{path} is {actual.get(path, '<ABSENT>')!r}, not {value!r}"


def mispredicts(preview: Any, real: Any, reference: Any) -> bool:
    """A preview must foretell the real run. It may decline only where Ansible's does."""
    if preview["skipped"]:
        return not (reference["skipped"] or real["skipped"])
    if real["failed"]:
        return not (preview["failed"] or preview["changed"] or not (reference["failed"] or reference["changed"]))
    return bool(preview["failed"] or preview["changed"] != real["changed"])


def faults_of(scenario: Any, step: Any, recorded: Any, seen: Any) -> Iterator[str]:
    instead = step.get("instead", {})
    if "check state" in seen:
        yield f"check mode altered {seen['check state']}"
    for preview, phase in (("check", "apply"), ("recheck", "again")):
        if phase not in seen:
            continue
        if phase not in recorded:
            yield "is not recorded"
            return
        expected = compared(recorded["apply"] | recorded[phase], scenario, step) | instead.get(phase, {})
        why = f" ({seen[phase].get('msg')})" if seen[phase]["failed"] else ""
        yield from (f"{phase}: {difference}{why}" for difference in differences(expected, seen[phase]))
        key = f"{phase} state"
        wanted, altered = instead.get(key, recorded.get(key, {})), seen.get(key, {})
        unaltered = dict.fromkeys(wanted | altered, "as before")
        yield from (f"{key}: {difference}" for difference in differences(unaltered | wanted, unaltered | altered))
        if preview in instead:
            yield from (f"{preview}: {difference}" for difference in differences(instead[preview], seen[preview]))
        elif mispredicts(seen[preview], seen[phase], recorded["check"]):
            said = {flag: seen[preview].get(flag) for flag in (*OUTCOME, "msg")}
            yield f"{preview} said {said}, but the real run had changed={seen[phase]['changed']}{why}"


def judge(scenario: Any, recording: Any, steps: Any) -> list[str]:
    return [
        f"{step['name']}: {fault}"
        for step in scenario["steps"]
        for fault in faults_of(scenario, step, recording.get(step["name"], {}), steps[step["name"]])
    ]
