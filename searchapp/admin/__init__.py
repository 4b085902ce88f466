from django.contrib import admin

from searchapp.admin import collections, notes, tokens

__all__ = ["collections", "notes", "tokens"]

admin.site.site_header = admin.site.site_title = "HLD Search"
admin.site.index_title = "Administration"
