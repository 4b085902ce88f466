from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from searchapp.admin.read_only import RecordAdmin
from searchapp.models import Identity


@admin.register(Identity)
class IdentityAdmin(RecordAdmin[Identity]):
    """Shows why someone's tokens have stopped, or which groups the provider gave."""

    list_display = ["user", "issuer", "groups", "confirmed_at", "is_current", "is_rechecked"]
    list_select_related = ["user"]
    search_fields = ["user__username", "subject"]
    ordering = ["user__username"]
    fields = ["user", "issuer", "subject", "groups", "confirmed_at", "refused_at"]

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perm("auth.change_user")

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """Only with its user, whose tokens would otherwise outlive any removal."""
        is_own_page = request.resolver_match and "identity" in str(request.resolver_match.url_name)
        return not is_own_page and request.user.has_perm("auth.delete_user")

    @admin.display(boolean=True, description="Sessions and tokens work")
    def is_current(self, identity: Identity) -> bool:
        return identity.is_current

    @admin.display(boolean=True, description="Has a refresh token")
    def is_rechecked(self, identity: Identity) -> bool:
        return bool(identity.refresh_token)
