from playwright.sync_api import expect

STEPS = "# Restart\n\n```sh\nsystemctl stop api\nsystemctl start api\n```\n"


def save(page):
    page.get_by_role("button", name="Save").click()


def test_a_note_goes_from_chosen_lines_to_the_runbook_and_the_list(signed_in, hldsearch, folder):
    page = signed_in(hldsearch.serve(folder.write({"é (1).md": STEPS}).root))
    page.goto("/sources/runbooks/é (1).md#L4-L5")
    page.get_by_role("button", name="New note").click()
    expect(page.get_by_label("Subject")).to_be_focused()
    page.keyboard.type("Drain first")
    page.keyboard.press("Tab")
    page.keyboard.type("Or **jobs** are <lost>.")
    preview = page.locator("#preview")
    expect(preview.locator("strong")).to_have_text("jobs")
    expect(preview).to_contain_text("Or jobs are <lost>.")
    expect(preview.locator("pre")).to_have_text("systemctl stop api systemctl start api")
    expect(preview.locator(".badge")).to_have_text("unchanged")

    save(page)
    page.wait_for_url("**/notes/*/")
    page.get_by_role("link", name="#L4-L5@").click()
    expect(page.get_by_role("note")).to_contain_text("Drain first")

    folder.write({"é (1).md": STEPS.replace("stop", "kill")})
    page.goto("/")
    page.get_by_role("link", name="Notes whose cited lines have changed").click()
    expect(page.locator(".changed-note")).to_contain_text("Drain first")
    expect(page.locator(".changed-note")).to_contain_text("systemctl kill api")


def test_no_edit_is_lost_to_leaving_the_page_or_to_a_second_editor(signed_in, hldsearch):
    server = hldsearch.serve()
    mine, theirs = signed_in(server), signed_in(server)
    mine.get_by_role("link", name="New note").click()
    mine.get_by_label("Subject").fill("Failover")
    save(mine)
    mine.get_by_role("link", name="Edit").click()
    mine.get_by_label("Body").fill("Fence first.")
    address = mine.url
    mine.get_by_role("link", name="Verify").click()
    mine.wait_for_url("/verify/")

    theirs.goto(address)
    theirs.get_by_label("Body").fill("Promote first.")
    save(theirs)
    theirs.wait_for_url("**/notes/*/")

    mine.go_back()
    expect(mine.get_by_label("Body")).to_have_value("Fence first.")
    save(mine)
    expect(mine.locator(".conflict")).to_contain_text("Promote first.")
    expect(mine.get_by_label("Body")).to_have_value("Fence first.")
    theirs.reload()
    expect(theirs.locator(".rendered")).to_have_text("Promote first.")
    mine.get_by_label("I have seen this edit").check()
    save(mine)
    mine.wait_for_url("**/notes/*/")
    expect(mine.locator(".rendered")).to_have_text("Fence first.")
