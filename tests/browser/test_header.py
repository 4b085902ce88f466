def test_the_header_keeps_to_one_row_and_clear_of_the_top_edge(hldsearch, signed_in):
    page = signed_in(hldsearch.serve("--workers=1"))
    page.goto("/alerts/")
    for width in (360, 660, 780, 820, 900, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        box = page.locator(".top .quick input").bounding_box()
        links = page.locator(".top nav").bounding_box()
        assert box["y"] >= 6, width
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        if width >= 820:
            assert links["y"] < box["y"] + box["height"], width
