"""The public types against the manual, and against a real monitor."""

import json
import re
from pathlib import Path

import msgspec
import pytest

from scrapwatch.public import exploring, types
from tests.scrapwatch.lines import CYCLE, START, production
from tests.scrapwatch.monitor import Monitor

PAGE = (Path(__file__).parents[2] / "docs/api.md").read_text(encoding="utf-8")


def test_the_manual_lists_each_type_with_just_its_fields():
    documented = {
        name: sorted(re.findall(r"`(\w+)`", " ".join(re.findall(r"(?m)^\| (.*?) \|", text))))
        for name, text in re.findall(r"(?ms)^### (\w+)$(.*?)(?=^#|\Z)", PAGE)
    }
    modules = (types, exploring)
    public = {
        name: own
        for module in modules
        for name, own in vars(module).items()
        if getattr(own, "__module__", "") == module.__name__
    }
    assert documented == {name: sorted(own.__annotations__) for name, own in public.items()}


@pytest.mark.slow
def test_a_program_follows_an_incident_from_its_alert_to_the_release_of_its_parts(tmp_path):
    def typed(path, key, kind):
        body = monitor.get(path)[key]
        found = msgspec.convert(body, list[kind])
        assert json.loads(msgspec.json.encode(found)) == body
        return found

    def mark(**fields):
        return monitor.request("/api/marks", json.dumps({"line": "a", "incident": incident.id} | fields).encode())

    with Monitor(tmp_path, '[windows]\nevery = "12h"') as monitor:
        monitor.post(production(0, 900, "K") + production(900, 60))
        monitor.wait_for_windows()
        [incident] = typed("/api/incidents", "incidents", types.Incident)
        [event] = typed("/api/events", "events", types.Event)
        assert (event.incident, event.sentence) == (incident.id, incident.exposures[0].sentence)
        [window] = typed("/api/windows?line=a", "windows", types.Window)
        assert (window.end, window.codes[0].failed + window.codes[0].passed) == (incident.opened, 960)

        holds = f"/api/holds?line=a&incident={incident.id}"
        first, *others = typed(holds, "parts", types.HeldPart)
        assert (first.reason, first.added, 1 + len(others)) == ("nest K", incident.opened, incident.hold_list.held)
        released = json.loads(mark(action="release", parts=[first.part])[1])
        assert released["hold_list"]["sentence"].startswith(f"{len(others)} parts on hold, 1 released")
        assert [part.released_by for part in typed(holds, "parts", types.HeldPart)] == [1] + [None] * len(others)

        assert mark(action="fixed", at=(START + 899 * CYCLE).isoformat())[0] == 200
        monitor.post(production(960, 600))
        monitor.wait_for_windows()
        [fixed] = typed("/api/incidents", "incidents", types.Incident)
        assert (fixed.state, fixed.fix.fixed_at) == ("verified", START + 899 * CYCLE)
        assert fixed.hold_list.held >= len(others)

        for status, reason, fields in (
            (400, "`$.action`", {"action": "mend"}),
            (400, "unknown field `when`", {"action": "fixed", "when": "now"}),
            (400, "no range of numbers", {"action": "limit", "above": 3}),
            (404, "no such finding", {"action": "fixed", "incident": "x"}),
        ):
            answer = mark(**fields)
            assert (answer[0], reason in answer[1]) == (status, True)
