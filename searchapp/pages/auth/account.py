"""A user's own page. It takes no token, so that a token can never make another."""

import json
import shlex
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.forms import PasswordChangeForm
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods

from searchapp.access.sso.backend import public_url
from searchapp.models import Identity, Token
from searchapp.models.token import token_scopes
from searchapp.operations.submissions import once_per_form
from searchapp.pages.auth.decorators import number_sent
from searchapp.pages.auth.sign_in import ask_to_sign_in

SCOPES = {
    "read-only": ("Read-only", "Searches and reads all that you can."),
    "own-notes": ("Own notes", "Also adds notes, and changes or deletes yours."),
    "write": ("Everyone's notes", "Also changes or deletes any note, and pulls repositories."),
    "metrics": ("Metrics", "Reads /metrics, and nothing else."),
    "alerts": ("Alerts", "Reports firings, and nothing else."),
}


def snippets(url: str, token: str) -> list[tuple[str, str, str]]:
    """Give each common MCP client's name, where its settings go, and their text."""
    bearer = f"Bearer {token}"
    server = {"url": url, "headers": {"Authorization": bearer}}
    command = ["claude", "mcp", "add", "--transport", "http", "hldsearch", url]
    codex = f'[mcp_servers.hldsearch]\nurl = "{url}"\n'
    codex += f'http_headers = {{ Authorization = "{bearer}" }}'
    return [
        ("Claude Code", "a shell", shlex.join([*command, "--header", f"Authorization: {bearer}"])),
        ("VS Code", "mcp.json", _json("servers", {"type": "http", **server})),
        ("Cursor", "~/.cursor/mcp.json", _json("mcpServers", server)),
        ("Codex", "~/.codex/config.toml", codex),
    ]


def _json(key: str, server: object) -> str:
    return json.dumps({key: {"hldsearch": server}}, indent=2)


class TokenForm(forms.Form):
    label = forms.CharField(max_length=100, required=False)
    scope = forms.ChoiceField(error_messages={"invalid_choice": "You may not make such a token."})

    def __init__(self, user: User, data: Any = None) -> None:
        super().__init__(data)
        self.fields["scope"].choices = [(s, s) for s in token_scopes(user)]  # type: ignore[attr-defined]


@never_cache
@sensitive_post_parameters()
@require_http_methods(["GET", "HEAD", "POST"])
def account(request: HttpRequest) -> HttpResponse:
    user = request.user
    if not isinstance(user, User):
        return ask_to_sign_in(request)
    action = request.POST.get("action")
    has_password = settings.HLD_LOCAL_PASSWORDS and user.has_usable_password()
    token_form = TokenForm(user, request.POST if action == "token" else None)
    password_form = PasswordChangeForm(user, request.POST if action == "password" else None)
    password_form.fields["old_password"].widget.attrs["autofocus"] = password_form.is_bound
    if action == "password" and not has_password:
        raise PermissionDenied
    if password_form.is_valid():
        update_session_auth_hash(request, password_form.save())
        messages.success(request, "Your password is changed, and your other sessions have ended.")
        return redirect("account")
    if "revoke" in request.POST:
        if not (tokens := Token.objects.filter(user=user, pk=number_sent(request, "revoke"))):
            raise Http404
        tokens.revoke()
        messages.success(request, "The token is revoked.")
        return redirect("account")
    made = _make_token(request, user, **token_form.cleaned_data) if token_form.is_valid() else None
    url = public_url(request, "/mcp")
    context = {
        "identity": Identity.objects.filter(user=user).first(),
        "grace_hours": settings.HLD_OIDC_GRACE_HOURS,
        "groups": user.groups.order_by("name"),
        "tokens": [(t, SCOPES[t.scope][0]) for t in user.tokens.filter(revoked_at=None).reverse()],
        "scopes": [(scope, *SCOPES[scope]) for scope in token_scopes(user)],
        "token_form": token_form,
        "password_form": password_form if has_password else None,
        "made": made,
        "mcp_url": url,
        "snippets": snippets(url, made.secret if made and made.secret else "TOKEN"),
    }
    status = 400 if token_form.errors or password_form.errors else 200
    return render(request, "account.html", context, status=status)


def _make_token(request: HttpRequest, user: User, label: str, scope: str) -> Token:
    """Reloading the page makes no second token."""
    token = Token(user=user, label=label)
    token.can_write, token.own_notes = scope == "write", scope == "own-notes"

    def issue() -> str:
        token.issue()
        return token.prefix

    token.prefix, _ = once_per_form(request, issue)
    return token
