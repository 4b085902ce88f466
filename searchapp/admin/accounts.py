"""Who can get in: identities at the provider, the groups that follow it, lockouts and tokens."""

from typing import Any, cast

from axes.models import AccessAttempt
from django.conf import settings
from django.contrib import admin
from django.contrib.auth.admin import GroupAdmin
from django.contrib.auth.models import Group, User
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils import timezone

from searchapp.access.lockouts import locked_out_until
from searchapp.admin.base import M, RecordAdmin
from searchapp.models import Token
from searchapp.models.identity import Identity, ProviderGroup
from searchapp.models.token import token_scopes
from searchapp.operations.submissions import once_per_form


class UserRecordAdmin(RecordAdmin[M]):
    """For records about users, which are shown to whoever may change users."""

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perm("auth.change_user")

    has_module_permission = has_view_permission


@admin.register(Identity)
class IdentityAdmin(UserRecordAdmin[Identity]):
    """Shows why someone's tokens have stopped, or which groups the provider gave."""

    list_display = ["user", "issuer", "groups", "confirmed_at", "is_current", "is_rechecked"]
    list_select_related = ["user"]
    search_fields = ["user__username", "subject"]
    ordering = ["user__username"]
    fields = ["user", "issuer", "subject", "groups", "confirmed_at", "refused_at"]

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """Only with its user, whose tokens would otherwise outlive any removal."""
        route = str(request.resolver_match and request.resolver_match.url_name)
        return "identity" not in route and request.user.has_perm("auth.delete_user")

    @admin.display(boolean=True, description="Sessions and tokens work")
    def is_current(self, identity: Identity) -> bool:
        return identity.is_current

    @admin.display(boolean=True, description="Has a refresh token")
    def is_rechecked(self, identity: Identity) -> bool:
        return bool(identity.refresh_token)


admin.site.unregister(Group)


@admin.register(Group)
class ProviderGroupAdmin(GroupAdmin):
    list_display = ["name", "follows"]
    readonly_fields = ["follows"]

    @admin.display(description="Members follow the sign-in provider's group")
    def follows(self, group: Group) -> str:
        names = ProviderGroup.objects.filter(group=group.pk).values_list("name", flat=True)
        return "; ".join(names) or "-"


@admin.register(AccessAttempt)
class LockoutAdmin(UserRecordAdmin[AccessAttempt]):
    """Whoever may set users' passwords may also lift their lockouts."""

    list_display_links = None
    list_display = ["username", "ip_address", "failures_since_start", "attempt_time", "state"]
    search_fields = ["username", "ip_address"]
    ordering = ["-attempt_time"]
    fields = ["username", "ip_address"]
    actions = ["lift"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[AccessAttempt]:
        """A name that no user has may be a password, typed into the wrong box."""
        recent = timezone.now() - settings.AXES_COOLOFF_TIME
        attempts = super().get_queryset(request).filter(attempt_time__gte=recent)
        return attempts.filter(username__in=User.objects.values("username"))

    @admin.display
    def state(self, attempt: AccessAttempt) -> str:
        until = locked_out_until(attempt.username, attempt.ip_address)
        return f"Locked out until {until:%H:%M:%S} UTC" if until else "May still try"

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return super().changelist_view(request, {"title": "Wrong passwords and lockouts"})

    @admin.action(description="Lift selected lockouts", permissions=["view"])
    def lift(self, request: HttpRequest, attempts: QuerySet[AccessAttempt]) -> None:
        for username, address in set(attempts.values_list("username", "ip_address")):
            AccessAttempt.objects.filter(username=username, ip_address=address).delete()
        self.message_user(request, "They may sign in again.")


@admin.register(Token)
class TokenAdmin(admin.ModelAdmin[Token]):
    """Only a superuser can make a token for everyone's notes, or one that acts as another user."""

    list_display = ["prefix", "user", "label", "scope", "created_at", "revoked_at"]
    list_filter = ["can_write", "own_notes"]
    list_select_related = ["user"]
    search_fields = ["prefix", "label", "user__username"]
    actions = ["revoke"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Token]:
        tokens = super().get_queryset(request)
        return tokens if request.user.is_superuser else tokens.filter(user=request.user.pk)

    def get_fields(self, request: HttpRequest, obj: Token | None = None) -> Any:
        if obj:
            return ["label", *self.get_readonly_fields(request, obj)]
        if request.user.is_superuser:
            return ["user", "label", "own_notes", "can_write", "only_for"]
        may_write = "own-notes" in token_scopes(cast(User, request.user))
        return ["label", "own_notes"] if may_write else ["label"]

    def get_readonly_fields(self, request: HttpRequest, obj: Token | None = None) -> list[str]:
        fixed = ["user", "own_notes", "can_write", "only_for", "prefix", "created_at", "revoked_at"]
        return fixed if obj else []

    def save_model(self, request: HttpRequest, obj: Token, form: Any, change: bool) -> None:
        if change:
            obj.save(update_fields=["label"])
            return
        obj.user_id = obj.user_id or request.user.pk  # type: ignore[assignment]

        def issue() -> list[Any]:
            obj.issue()
            if obj.grant_permissions():
                self.message_user(request, f"{obj.user} was given the permissions that it needs.")
            return [obj.pk, obj.prefix]

        (obj.pk, obj.prefix), _ = once_per_form(request, issue)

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
