from django.contrib import admin

# Each registers its pages as it is imported.
from searchapp.admin import accounts, collections, history, notes, services, synonyms

__all__ = ["accounts", "collections", "history", "notes", "services", "synonyms"]

admin.site.site_header = admin.site.site_title = "HLD Search"
admin.site.index_title = "Administration"
