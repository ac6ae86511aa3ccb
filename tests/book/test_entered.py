"""Nothing that the reader entered is dropped without a word."""

import pytest
from figures import change, drag, read, settled
from playwright.sync_api import expect

from gmicl.widgets import Step, playground

MINE = [[2, 1, 0], [1, 2, 0], [0, 0, 3]]


@pytest.fixture(scope="module")
def errors():
    tries = [
        Step("[Shorten](#).", M=20),
        Step("[Compare](#).", pinned={"N": 10}, N=100),
        Step("[Spike](#).", shape="spike"),
        Step("[Another](#).", covariance=[1, 2]),
    ]
    return playground("errors", d=2, c=2, tries=tries)


@pytest.fixture
def pasted(errors, bare_page, open_address):
    root = open_address(bare_page(errors)).locator(".gmicl-playground")
    root.locator("textarea").fill(str(MINE))
    root.locator("textarea").press("Enter")
    return root


def state(root):
    """With no wait for the numbers."""
    return root.evaluate("(root) => root.playground.state")


def click(root, name):
    root.get_by_role("button", name=name, exact=True).click()
    return state(root)


def test_a_link_changes_only_what_it_says(pasted):
    pasted.get_by_label("c, classes").press("ArrowRight")
    before = click(pasted, "Pin curve")
    assert (before["covariance"], before["c"], before["pinned"]["d"]) == (MINE, 3, 3)
    assert click(pasted, "Shorten") == before | {"M": 20}
    assert click(pasted, "Compare")["pinned"] == before["pinned"] | {"M": 20, "N": 10}
    expect(pasted.get_by_text("set aside")).to_have_count(0)


def test_a_pasted_matrix_can_be_had_back_whatever_took_its_place(pasted):
    for names in (["Spike"], ["Another", "Spike"], ["Reset", "Reset"]):
        assert MINE not in [click(pasted, name)["covariance"] for name in names]
        expect(pasted.get_by_text("The 3 × 3 matrix is set aside.")).to_be_visible()
        assert click(pasted, "Bring it back").items() >= {"covariance": MINE, "d": 3}.items()
        expect(pasted.get_by_role("button", name="Bring it back")).to_be_hidden()


def test_it_returns_with_its_size_unless_a_shape_was_chosen(pasted):
    def away_and_back():
        for key in ("Right", "Right", "Left", "Left"):
            pasted.get_by_label("d, dimensions").press(f"Arrow{key}")
        return state(pasted)["covariance"]

    pasted.page.reload()  # one from the address is the reader's too
    assert away_and_back() == MINE
    pasted.get_by_label("Λ's variances").select_option("log-spaced")
    assert away_and_back() is None


def test_in_the_plane_a_typed_matrix_outlives_a_drag(view):
    root = view("assumptions")
    drag(root, "Axis 1 of the covariance", [10, 10])
    click(root, "Reset")
    expect(settled(root).get_by_text("set aside")).to_have_count(0)
    root.get_by_label("Matrix: first variance").fill("2 1; 1 2")
    drag(change(root, M=50), "Axis 1 of the covariance", [10, 10])
    click(root, "Bring it back")
    assert (read(root, "state.covariance"), read(root, "state.M")) == ([[2, 1], [1, 2]], 50)
