"""From the real Alertmanager, with the manual's own recipes, to the runbook and its notes."""

import json
import re
import shutil
import socketserver
import subprocess
import threading
from email import message_from_bytes, policy
from pathlib import Path

import httpx
import pytest
import yaml
from playwright.sync_api import expect
from selectolax.lexbor import LexborHTMLParser

from tests.support.process import wait_until
from tests.support.stand_in import Reply, StandIn

MANUAL = (Path(__file__).parents[2] / "docs/connect-alerts.md").read_text()
RUNBOOKS = {
    "eu/MasterDown.md": "# In Europe\n\nIn frankfurt, run:\n\n```sh\nreboot db-*\n```\n",
    "us/MasterDown.md": "# In America\n\nIn virginia, call the vendor.\n",
}


class _Mailbox(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                mail = b"".join(iter(self.rfile.readline, b".\r\n")).replace(b"\n..", b"\n.")
                self.server.mails.append(message_from_bytes(mail, policy=policy.default))
            self.wfile.write(b"221 bye\r\n" if line.startswith(b"QUIT") else b"250 ok\r\n")


@pytest.fixture
def mailbox():
    with socketserver.TCPServer(("127.0.0.1", 0), _Mailbox) as server:
        server.mails = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def start_alertmanager(hldsearch, folder, configuration):
    program = shutil.which("prometheus-alertmanager") or shutil.which("alertmanager")
    assert program, "This test needs Alertmanager on PATH."
    (folder / "alertmanager.yml").write_text(json.dumps(configuration))
    options = ["--web.listen-address=127.0.0.1:0", "--cluster.listen-address="]
    options += [f"--config.file={folder}/alertmanager.yml", f"--storage.path={folder}/state"]
    log = folder / "alertmanager.log"
    with log.open("w") as file:
        process = hldsearch.enter_context(subprocess.Popen([program, *options], stderr=file))
    hldsearch.callback(process.terminate)
    listening = re.compile(r"Listening on.* address=(\S+)")
    wait_until(lambda: process.poll() is not None or listening.search(log.read_text()))
    assert process.poll() is None, log.read_text()
    return f"http://{listening.search(log.read_text())[1]}"


def test_from_the_page_to_the_runbook_and_the_last_note(hldsearch, visitor, folder, mailbox):
    hldsearch.run("collection", "add", "runbooks", folder.write(RUNBOOKS).root)
    token = hldsearch.data / "token"
    token.write_text(hldsearch.run("token", "create", "alertmanager", "--alerts").stdout)
    server, pager = hldsearch.serve(), hldsearch.enter_context(StandIn())
    pager.replies(Reply("ok"))
    recipes = re.findall(r"```(?:yaml|text)\n(.*?)\n```", MANUAL, re.DOTALL)
    recipes = [recipe.replace("https://hld.example.com", server.url) for recipe in recipes]
    reader = hldsearch.bearer()
    setup = LexborHTMLParser(server.http.get("/alerts/setup/", headers=reader).text)
    assert [block.text() for block in setup.css("pre")] == recipes

    slack, pagerduty, opsgenie, mail = map(yaml.safe_load, recipes[:4])
    mail |= {"to": "a@example.com", "from": "b@example.com", "require_tls": False}
    team = {
        "name": "team",
        "slack_configs": [slack | {"api_url": f"{pager.url}/slack"}],
        "pagerduty_configs": [pagerduty | {"url": f"{pager.url}/pagerduty", "routing_key": "k"}],
        "opsgenie_configs": [opsgenie | {"api_url": pager.url, "api_key": "k"}],
        "email_configs": [mail | {"smarthost": f"127.0.0.1:{mailbox.server_address[1]}"}],
    }
    whole = yaml.safe_load(recipes[5].replace("/etc/alertmanager/hld-search-token", str(token)))
    whole["route"] |= {"receiver": "team", "group_by": ["..."], "group_wait": "0s"}
    whole["receivers"].append(team)
    alertmanager = start_alertmanager(hldsearch, hldsearch.data, whole)

    def fire(region):
        """Give the link, which is the same in all four notifications."""
        pager.requests.clear()
        mailbox.mails.clear()
        labels = {"alertname": "MasterDown", "region": region, "odd": 'a&b=c "é" <i>#\''}
        alert = {"labels": labels, "annotations": {"summary": "100% down & out"}}
        httpx.post(f"{alertmanager}/api/v2/alerts", json=[alert]).raise_for_status()
        wait_until(lambda: len(pager.requests) == 3 and mailbox.mails)
        sent = {request.path: json.loads(request.body) for request in pager.requests}
        html = mailbox.mails[0].get_body(["html"]).get_content()
        (link,) = {
            sent["/slack"]["attachments"][0]["actions"][0]["url"],
            sent["/pagerduty"]["links"][0]["href"],
            sent["/v2/alerts"]["details"]["runbook"],
            LexborHTMLParser(html).css_first("a").attrs["href"],
        }
        return link

    phone = visitor(server, viewport={"width": 375, "height": 667})
    phone.goto(fire("frankfurt"))
    phone.get_by_label("User").fill("admin")
    phone.get_by_label("Password").fill(server.password)
    phone.keyboard.press("Enter")
    expect(phone.locator("#runbook h1")).to_have_text("In Europe")
    phone.get_by_role("button", name="Copy").click()
    assert phone.evaluate("navigator.clipboard.readText()") == "reboot db-*"
    phone.get_by_role("link", name="Write down what you did").click()
    phone.get_by_label("Subject").fill("Do not reboot the master")
    phone.get_by_role("button", name="Save").click()
    phone.wait_for_url("/notes/*/")

    link = fire("virginia")
    firings = {"url": "/api/alerts/", "headers": reader}
    wait_until(lambda: server.http.get(**firings).json()["results"][0]["firings"] == 2)
    phone.goto(link)
    note, runbook = phone.get_by_text("Do not reboot the master"), phone.get_by_text("the vendor")
    assert note.bounding_box()["y"] < runbook.bounding_box()["y"]
    expect(runbook).to_be_in_viewport()
    expect(phone.locator("#firings")).to_contain_text("Fired 2 times")
    expect(phone.locator("#firings")).to_contain_text('odd=a&b=c "é" <i>#\'')
