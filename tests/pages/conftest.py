import pytest
from selectolax.lexbor import LexborHTMLParser


@pytest.fixture
def visit(client, alice):
    client.force_login(alice)

    def visit(url, status=200, **parameters):
        response = client.get(url, parameters or None)
        assert response.status_code == status
        return LexborHTMLParser(response.getvalue().decode())

    return visit


def texts(page, selector):
    return [node.text().strip() for node in page.css(selector)]
