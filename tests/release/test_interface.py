"""Today's programs offer all that each release did. The journal is in tests/vm/test_service.py."""

import pytest

from release import interface, stored

# What a release offered and later ones need not. A JSON member's path, and the verb that had it.
WITHDRAWN_JSON = {
    ".grub": "cmdline",
    ".plain": "cmdline",
}


def still_promised(release, name):
    table = stored.read_table(release / f"{name}.txt")
    if name != "json":
        return table
    remaining = {member: verbs - {WITHDRAWN_JSON.get(member.split()[0])}
                 for member, verbs in table.items()}
    return {member: verbs for member, verbs in remaining.items() if verbs}


@pytest.mark.parametrize("name", interface.probes(None))
def test_nothing_is_gone(release, name):
    today = interface.probes(release)[name]()
    assert stored.missing(still_promised(release, name), today) == {}


@pytest.mark.parametrize("entry", ["{ code: acs.invented }", "{ check: invented }"])
def test_a_policy_cannot_name_a_finding_that_does_not_exist(machine, entry):
    """Otherwise the table of findings would prove nothing."""
    machine.policy(f"ignore: [{entry}]")
    assert machine.p2pctl("validate").status == 1
