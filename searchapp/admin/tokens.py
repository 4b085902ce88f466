from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from searchapp.admin.writing import once_a_form
from searchapp.models import Token


@admin.register(Token)
class TokenAdmin(admin.ModelAdmin[Token]):
    """Only a superuser can make a token that writes, or one that acts as somebody else."""

    list_display = ["prefix", "user", "label", "can_write", "created_at", "revoked_at"]
    list_filter = ["can_write"]
    list_select_related = ["user"]
    search_fields = ["prefix", "label", "user__username"]
    actions = ["revoke"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Token]:
        tokens = super().get_queryset(request)
        return tokens if request.user.is_superuser else tokens.filter(user=request.user.pk)

    def get_fields(self, request: HttpRequest, obj: Token | None = None) -> Any:
        if obj:
            return ["label", *self.get_readonly_fields(request, obj)]
        return ["user", "label", "can_write"] if request.user.is_superuser else ["label"]

    def get_readonly_fields(self, request: HttpRequest, obj: Token | None = None) -> list[str]:
        return ["user", "can_write", "prefix", "created_at", "revoked_at"] if obj else []

    def save_model(self, request: HttpRequest, obj: Token, form: Any, change: bool) -> None:
        if change:
            obj.save(update_fields=["label"])
            return
        obj.user_id = obj.user_id or request.user.pk  # type: ignore[assignment]

        def issue() -> list[Any]:
            obj.issue()
            return [obj.pk, obj.prefix]

        (obj.pk, obj.prefix), _ = once_a_form(request, issue)

    def response_add(
        self, request: HttpRequest, obj: Token, post_url_continue: str | None = None
    ) -> HttpResponse:
        # A page of its own, since a message would put the secret in a cookie or the session.
        title = "Copy the new token" if obj.secret else "This token was already made"
        context = {"title": title, "token": obj, "opts": self.opts}
        return TemplateResponse(
            request, "admin/token_issued.html", self.admin_site.each_context(request) | context
        )

    @admin.action(description="Revoke selected tokens", permissions=["change"])
    def revoke(self, request: HttpRequest, tokens: Any) -> None:
        self.message_user(request, f"Revoked {tokens.revoke()} of the selected tokens.")
