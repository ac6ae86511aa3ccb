"""Symbols, terms and references explain themselves where they stand."""

import pytest
from playwright.sync_api import expect
from screens import LAPTOP, PHONE
from symbols import UNKNOWN


@pytest.fixture
def read(visit, site_folder):
    """Open a page from disk."""

    def open_page(name, screen=LAPTOP, alone=False):
        options = {"reduced_motion": "reduce", "alone": alone, **screen}
        return visit(f"book/{name}", f"{site_folder.as_uri()}/", **options)

    return open_page


def written(page, html, after="#training-converges > h2"):
    """Put HTML in the page, with its TeX typeset as the page's own is."""
    page.evaluate(
        """([html, after]) => {
          document.querySelector("#written")?.remove();
          const place = document.querySelector(after);
          place.insertAdjacentHTML("afterend", `<p id="written">${html}</p>`);
          return MathJax.typesetPromise([document.querySelector("#written")]);
        }""",
        [html, after],
    )
    return page.locator("#written")


def formula(tex):
    return rf'<span class="math">\({tex}\)</span>'


def centre(part):
    part.evaluate("(part) => part.scrollIntoView({ block: 'center' })")
    box = part.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def assert_clear_of(card, part):
    own, other, screen = card.bounding_box(), part.bounding_box(), card.page.viewport_size
    assert 0 <= own["x"] <= own["x"] + own["width"] <= screen["width"]
    assert 0 <= own["y"] <= own["y"] + own["height"] <= screen["height"]
    assert own["y"] + own["height"] <= other["y"] or other["y"] + other["height"] <= own["y"]


def test_every_card_is_typeset_and_explains_its_own_symbols(read):
    page = read("teaching.html")
    faults = page.evaluate(f"""async () => {{
      const {{ table, filled }} = gmiclCards;
      const faults = [];
      for (const entry of [...table.symbols, ...table.terms, ...Object.values(table.statements)]) {{
        const card = await filled(entry);
        faults.push(...({UNKNOWN})(card).map((fault) => `${{fault}}: ${{entry.href}}`));
        const raw = /[$\\\\]/.test(card.textContent);
        if (raw || card.querySelector("[data-mjx-error]")) faults.push(entry.html);
      }}
      return faults;
    }}""")
    assert faults == []


def test_a_compound_symbol_is_itself_and_an_unknown_one_is_not_its_letter(read):
    page = read("binary.html", alone=True)
    wanted = {
        "W": "Weights",
        "W^*": "Minimiser",
        "W^V": "Value matrix",
        r"\tilde L": "Limiting loss",
        r"\mu_2^\top": "Class mean",
        "G_1": "First-order correction",
        "G_{ij}": "Correction",
        r"\sigma'(a)": "Slope of the logistic function",
        r"\mathcal N": "Gaussian",
        r"\lVert G \rVert_{\max}": "Max norm",
        r"\left\| \frac GN \right\|_F^2": "Frobenius norm",
    }
    for tex, name in wanted.items():
        written(page, formula(tex)).locator("mjx-container").focus()
        expect(page.get_by_role("tooltip").locator("p").first).to_contain_text(name)
    unknown = written(page, formula(r"G_2 + W^Q + \tilde N + \zeta + K")).evaluate(UNKNOWN)
    # K belongs to another page.
    assert [each.split()[0] for each in unknown] == ["G_2", "W^Q", "N\u0303", "ζ", "K"]


def test_a_pointer_opens_a_card_goes_into_it_and_escape_closes_it(read):
    page = read("binary.html")
    link = page.locator("article a", has_text="Lemma D.4").first
    link.hover()
    cards = page.get_by_role("tooltip")
    expect(cards).to_contain_text("Lemma D.4")
    assert_clear_of(cards, link)
    cards.locator("[data-colour=W]").first.hover(force=True)
    expect(cards.nth(1)).to_contain_text("least training loss")
    page.keyboard.press("Escape")
    expect(cards).to_have_count(0)
    link.click()
    page.wait_for_url("**/proofs.html#lemma-d-4")
    expect(page.locator("blockquote:target")).to_contain_text("Lemma D.4")


def test_a_later_step_of_a_tour_has_cards_and_links(read):
    page = read("binary.html")
    card, step = page.get_by_role("tooltip"), page.locator(".gmicl-step").first
    forward = page.get_by_role("button", name="Next").first
    while not step.locator("mi", has_text="η").count():
        forward.click()
    page.mouse.move(*centre(step.locator("mi", has_text="η").first))
    expect(card).to_contain_text("Step size")
    expect(card.get_by_role("link")).to_have_attribute("href", "#training-converges")
    page.mouse.move(5, 400)
    expect(card).to_have_count(0)
    while forward.is_enabled():
        forward.click()
    step.get_by_role("link", name="Theorem 3.3").hover()
    expect(card).to_contain_text("exactly one minimiser")


def test_taps_open_cards_that_fit_a_phone(read):
    page = read("binary.html", PHONE)
    card = page.get_by_role("tooltip")
    for part, words in (
        (page.locator("#theorem-3-6 div.math [data-colour=q]").first, "Query"),
        (page.locator("#summary span[data-explained]", has_text="linear rate"), "fixed fraction"),
        (page.locator("article a", has_text="Lemma D.3").first, "Lemma D.3"),
    ):
        page.touchscreen.tap(*centre(part))
        expect(card).to_contain_text(words)
        assert_clear_of(card, part)
    page.touchscreen.tap(*centre(part))
    page.wait_for_url("**/proofs.html#lemma-d-3")


def test_the_keyboard_reaches_every_symbol_from_a_few_stops(read, axe):
    page = read("binary.html")
    card = page.get_by_role("tooltip")
    stops = page.locator("article [data-explained][tabindex='0']:not(a)")
    assert 5 < stops.count() < 25
    assert page.locator("article mjx-container").count() > 100
    written(page, formula(r"\kappa = l/\alpha") + " is smooth")
    page.locator("#written").evaluate("(part) => { part.tabIndex = -1; part.focus(); }")
    for key, words in (
        ("Tab", "Condition number"),
        ("ArrowRight", "Smoothness constant"),
        ("ArrowRight", "Least curvature"),
        ("ArrowRight", "at most some"),
        ("ArrowLeft", "Least curvature"),
    ):
        page.keyboard.press(key)
        expect(card).to_contain_text(words)
    expect(page.locator(":focus")).to_have_attribute("aria-describedby", card.get_attribute("id"))
    page.evaluate(axe)
    assert page.evaluate("axe.run('.gmicl-cards', { preload: false })")["violations"] == []
    page.keyboard.press("Escape")
    expect(card).to_have_count(0)
    page.keyboard.press("ArrowDown")
    expect(card).to_have_count(1)
    expect(page.locator("#written :focus")).to_have_count(0)
    href = card.get_by_role("link").last.evaluate("(link) => link.href")
    page.keyboard.press("Enter")
    page.wait_for_url(href)


def test_a_term_is_underlined_once_and_symbols_keep_the_tours_colours(read):
    page = read("binary.html")
    uses = page.locator("#training-converges span[data-explained]", has_text="envelope")
    assert uses.count() > 3
    assert uses.and_(page.locator(".gmicl-term")).count() == 1
    for theme in ("light", "dark"):
        page.evaluate(f"document.documentElement.dataset.theme = '{theme}'")
        plain = page.locator("article p").first.evaluate("(part) => getComputedStyle(part).color")
        for letter, code in (("W", "1D44A"), ("Λ", "39B")):
            toured = page.locator(".gmicl-step mi", has_text=letter).first
            colour = toured.evaluate("(part) => getComputedStyle(part).color")
            assert colour != plain
            glyph = page.locator(f"#theorem-3-3 use[data-c='{code}']").first
            expect(glyph).to_have_css("fill", colour)
