from playwright.sync_api import expect

from tests.support.repositories import Checkout


def test_from_an_empty_installation_to_the_first_hit(hldsearch, signed_in, tmp_path):
    origin = Checkout(tmp_path / "ops")
    origin.commit({"disk.md": "# Disk full\n\nRotate the logs.\n"})
    page = signed_in(hldsearch.serve("--workers=1"))
    field = page.get_by_label("The URL of their git repository")
    field.fill(f"{origin.url}-typo")
    field.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("Nothing was added.")
    expect(field).to_have_value(f"{origin.url}-typo")
    field.fill(origin.url)
    field.press("Enter")
    expect(page.locator("#states")).to_contain_text("is indexed: 1 Source.")
    page.get_by_label("Try an error message").fill("rotate")
    page.keyboard.press("Enter")
    expect(page.locator("#results")).to_contain_text("disk.md")
