import pytest
from django.contrib.auth.models import Permission


@pytest.fixture
def staff(client, alice):
    """Alice, with every permission on our models but no superuser."""
    alice.is_staff = True
    alice.save()
    alice.user_permissions.set(Permission.objects.filter(content_type__app_label="searchapp"))
    client.force_login(alice)
    return client
