from pathlib import Path

from packaging.requirements import Requirement

LAST_NUMBA_FOR_INTEL_MACS = "0.62"


def test_an_intel_mac_is_pinned_to_a_numba_that_has_wheels_for_it():
    mac = {"sys_platform": "darwin", "platform_machine": "x86_64", "python_full_version": "3.11.9"}
    pins = map(Requirement, (Path(__file__).parents[1] / "constraints.txt").read_text().splitlines())
    (numba,) = (pin for pin in pins if pin.name == "numba" and pin.marker.evaluate(mac))
    assert str(numba.specifier).startswith(f"=={LAST_NUMBA_FOR_INTEL_MACS}.")
