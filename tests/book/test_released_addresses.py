"""Addresses of the third release's tours and any-d views keep their state and numbers."""

import json
from pathlib import Path

import pytest
from figures import read
from playwright.sync_api import expect

RELEASED = json.loads((Path(__file__).parents[1] / "released/v3/addresses.json").read_text("utf-8"))
# These views may draw other samples. Four standard errors of a difference, at 2% each, are 11%.
SAMPLED = ("playground-errors", "playground-weights")


@pytest.mark.parametrize("address", RELEASED)
def test_it_opens_the_same_state_with_the_same_numbers(visit, address):
    then, anchor = RELEASED[address], address.split("#")[1]
    root = visit(address, reduced_motion="reduce", typeset=False, alone=True).locator(f"#{anchor}")
    state, numbers = read(root, "frame.state"), read(root, "frame.numbers")
    expect(root.get_by_role("alert", include_hidden=True)).to_be_empty()
    assert {name: state[name] for name in then["state"]} == then["state"]
    found = {name: numbers[name] for name in then["numbers"]}
    assert found == pytest.approx(then["numbers"], rel=0.11 if anchor in SAMPLED else 1e-5)
