import pytest
from playwright.sync_api import expect

HEREDOC = "cat <<EOF\n\n\tkeep  = 1 \n\n\nEOF"
FILLER = "".join(f"Paragraph {n} says little.\n\n" for n in range(80))
GUIDE = f"""\
# Failover

## Prepare

1. Write it:

```bash
{HEREDOC}
```

![plan](plan.svg)

## Wait

{FILLER}Then the **quorum** is pg\\_ready.

<!-- unseen -->

<details><summary>More</summary>

folded needle

</details>
"""
LINE_OF = {line: number for number, line in enumerate(GUIDE.split("\n"), 1)}
SVG = """<svg xmlns="http://www.w3.org/2000/svg" width="90" height="900"><text y="20">plan</text>
<script>document.documentElement.id = "ran"</script></svg>"""
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}


@pytest.fixture
def reader(signed_in, hldsearch, tmp_path):
    folder = tmp_path / "ops"
    folder.mkdir()
    log = "".join(f"entry {n}\n" for n in range(1, 5_001))
    for name, text in {"a.md": GUIDE, "plan.svg": SVG, "a.log": log}.items():
        (folder / name).write_text(text)
    server = hldsearch.serve(str(folder))
    return lambda **options: signed_in(server, **options)


def clipboard(page):
    return page.evaluate("navigator.clipboard.readText()")


def copied(page, button):
    page.evaluate("document.getElementById('toast').textContent = ''")
    page.get_by_role("button", name=button, exact=True).click()
    expect(page.locator("#toast")).to_have_text("Copied.")
    return clipboard(page)


def test_a_hit_opens_with_its_match_on_screen_and_marked(reader):
    page = reader(**PHONE)
    at = LINE_OF["Then the **quorum** is pg\\_ready."]
    for view in ("", "&view=lines"):
        page.goto(f"/sources/ops/a.md?mark=quorum**+is+pg\\_ready&mark=EOF&at={at}{view}#L3-L{at}")
        expect(page.locator("mark").last).to_be_in_viewport()
        marked = "".join(page.locator("mark").all_inner_texts())
        assert marked == "EOFEOF" + ("quorum** is pg\\_ready" if view else "quorum is pg_ready")

    page.goto(f"/sources/ops/a.md?mark=needle#L{LINE_OF['folded needle']}")
    expect(page.locator("mark")).to_be_in_viewport()
    page.goto(f"/sources/ops/a.md?mark=unseen#L{LINE_OF['<!-- unseen -->']}")
    expect(page.locator(".line mark")).to_be_in_viewport()

    page.goto(f"/sources/ops/a.md#L{LINE_OF['Paragraph 40 says little.']}")
    paragraph = page.get_by_text("Paragraph 40 says")
    expect(paragraph).to_be_in_viewport()
    band, text = page.locator(".chosen").bounding_box(), paragraph.bounding_box()
    assert abs(band["y"] - text["y"]) + abs(band["height"] - text["height"]) < 10


def test_what_is_copied_is_exact(reader):
    page = reader()
    page.goto("/sources/ops/a.md#L8-L13")
    assert copied(page, "Copy") == copied(page, "Copy text") == HEREDOC
    page.evaluate("getSelection().selectAllChildren(document.querySelector('pre code'))")
    page.keyboard.press("Control+c")
    assert clipboard(page) == HEREDOC
    page.get_by_role("link", name="Lines").click()
    assert copied(page, "Copy text") == HEREDOC
    page.evaluate("getSelection().setBaseAndExtent(L8.lastChild, 0, L13, 2)")
    page.keyboard.press("Control+c")
    assert clipboard(page) == HEREDOC

    page.goto("/sources/ops/a.log#L1-L700")
    assert copied(page, "Copy text") == "\n".join(f"entry {n}" for n in range(1, 701))


@pytest.mark.parametrize("view", ["lines", "rendered"])
def test_a_range_is_chosen_by_touch_and_by_keyboard(reader, view):
    page = reader(**PHONE)
    page.goto(f"/sources/ops/a.md?view={view}")
    chosen = page.locator("#chosen strong")
    for line, after in ((8, "L8"), (10, "L8–10"), (3, "L3")):
        top = page.evaluate(f"L{line}.getBoundingClientRect().top")
        page.touchscreen.tap(28, top + 8)
        expect(chosen).to_have_text(after)

    page = reader()
    page.goto(f"/sources/ops/a.md?view={view}")
    chosen = page.locator("#chosen strong")
    page.keyboard.type("l8\n")
    page.keyboard.press("Shift+ArrowDown")
    page.keyboard.press("Shift+ArrowDown")
    expect(chosen).to_have_text("L8–10")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(chosen).to_have_text("L11")
    page.keyboard.type("l13-9\n")
    expect(chosen).to_have_text("L9–13")


@pytest.mark.parametrize("view", ["lines", "rendered"])
def test_lines_chosen_by_shift_click_are_copied_whole(reader, view):
    page = reader(viewport=PHONE["viewport"])
    page.goto(f"/sources/ops/a.md?view={view}")
    # A caret in the text is where the browser's own selection would start.
    page.get_by_text("cat <<EOF").click()
    for line in (8, 13):
        page.evaluate(f"L{line}.scrollIntoView({{block: 'center'}})")
        page.mouse.click(28, page.evaluate(f"L{line}.getBoundingClientRect().top") + 8)
        page.keyboard.down("Shift")
    page.keyboard.up("Shift")
    expect(page.locator("#chosen strong")).to_have_text("L8–13")
    page.keyboard.press("Control+c")
    expect(page.locator("#toast")).to_have_text("Copied.")
    assert clipboard(page) == HEREDOC


def test_go_to_line_reads_thousands(reader):
    page = reader()
    page.goto("/sources/ops/a.log")
    for typed, chosen in [
        ("1,500", "L1500"),
        ("1.200-1 300", "L1200–1300"),
        ("12,16", "L12–16"),
        ("L1,000", "L1000"),
        ("1200,1250", "L1200–1250"),
    ]:
        page.keyboard.type(f"l{typed}\n")
        expect(page.locator("#chosen strong")).to_have_text(chosen)


def test_paging_stays_in_reach_and_go_to_line_leaves_the_chosen_one(reader):
    page = reader(**PHONE)
    page.goto("/sources/ops/a.log#L1500")
    expect(page.get_by_role("link", name="Later", exact=True)).to_be_in_viewport()
    for line in (20, 4_400, 30):
        page.get_by_label("Go to line").fill(str(line))
        page.keyboard.press("Enter")
        expect(page.locator(f"#L{line}.chosen")).to_be_in_viewport()
        page.wait_for_load_state()
    page.get_by_role("link", name="End").tap()
    expect(page.locator("#L5000")).to_be_in_viewport()


def test_the_outline_leads_down_and_a_picture_runs_no_script(reader):
    page = reader()
    page.goto("/sources/ops/a.md")
    page.get_by_label("Outline").get_by_text("Wait").click()
    expect(page.get_by_role("heading", name="Wait")).to_be_in_viewport()
    expect(page.get_by_alt_text("plan")).to_have_js_property("naturalWidth", 90)
    page.get_by_alt_text("plan").click()
    expect(page.locator("svg text")).to_have_text("plan")
    assert page.evaluate("document.documentElement.id") == ""


def test_on_a_phone_a_link_says_what_changed_and_a_diagram_opens_larger(reader, tmp_path):
    page = reader(**PHONE)
    line = LINE_OF["Paragraph 60 says little."]
    page.goto(f"/sources/ops/a.md#L{line}")
    link = copied(page, "Copy link")
    steps = " --> ".join(f"S{n}[Step {n} of the failover]" for n in range(6))
    (tmp_path / "ops/a.md").write_text(f"```mermaid\ngraph LR\n{steps}\n```\n{GUIDE}")
    page.goto(link)
    expect(page.locator("#chosen strong")).to_have_text(f"L{line + 4}")
    expect(page.get_by_text("Paragraph 60 says")).to_be_in_viewport()
    expect(page.locator(".notice")).to_be_in_viewport(ratio=1)
    page.get_by_role("button", name="Enlarge").tap()
    assert page.locator(".enlarged img").bounding_box()["width"] > 900
    page.get_by_role("button", name="Close").tap()
    expect(page.locator(".enlarged")).to_have_count(0)


def test_a_sites_own_anchor_opens_its_heading(reader):
    page = reader()
    page.goto("/sources/ops/a.md#Wait")
    expect(page.locator("h2:target")).to_have_text("Wait")
