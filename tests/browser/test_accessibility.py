import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

GUIDE = "/sources/acme-deploy/docs/rollback.md"
PAGES = [
    *("/", "/?q=undo+a+bad+relase", "/?q=DEP-1042&mode=exact&layers=sources,notes,web"),
    *("/?q=zzz", "/?q=(&mode=regex", "/?q=tag:postgres+path:*.md", "/files/?skipped=true"),
    *(
        f"{GUIDE}#L6-L18",
        f"{GUIDE}?view=rendered#L6",
        "/sources/acme-deploy/scripts/deploy.sh#L3-L9",
    ),
    *("/sources/acme-deploy/", "/notes/1000000001/", "/login/", "/account/", "/nowhere"),
    *("/?q=OrderQueueBacklog", "/?q=KafkaConsumerLagHigh"),
    "/verify/?citation=acme-deploy/README.md%23L1@0123456789ab",
    *("/write/", "/write/1000000013/", "/notes/1000000013/", "/notes/1000000013/?view=history"),
    "/verify/?notes=changed",
    *("/alert/?name=OrderQueueBacklog", "/alert/?name=KafkaLagHigh", "/alerts/", "/alerts/setup/"),
    "/health/",
]


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_no_page_has_a_serious_violation_or_scrolls_sideways(signed_in, hldsearch, scheme, width):
    size = {"width": width, "height": 800}
    page = signed_in(hldsearch.serve("--demo"), color_scheme=scheme, viewport=size)
    found = []
    for address in PAGES:
        page.goto(address)
        found += [
            (address, violation["id"], [node["html"] for node in violation["nodes"]][:2])
            for violation in Axe().run(page).response["violations"]
            if violation["impact"] in ("serious", "critical")
        ]
        assert page.evaluate("document.documentElement.scrollWidth") <= width, address
    assert found == []


def test_the_api_docs_need_no_other_host(signed_in, hldsearch):
    server = hldsearch.serve()
    page = signed_in(server)
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto("/api/docs/")
    expect(page.get_by_text("/api/citations/verify/").first).to_be_visible()
    assert all(url.startswith((server.url, "data:")) for url in asked)
