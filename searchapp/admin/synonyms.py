from django import forms
from django.contrib import admin

from searchapp.core import limits
from searchapp.models import SynonymGroup
from searchapp.ranking.question import can_be_sought


class SynonymForm(forms.ModelForm[SynonymGroup]):
    def clean_words(self) -> str:
        group = SynonymGroup(words=self.cleaned_data["words"])
        if not 2 <= len(group.members) <= limits.SYNONYMS_OF_A_GROUP:
            raise forms.ValidationError(
                f"Give from 2 to {limits.SYNONYMS_OF_A_GROUP} words or phrases, with commas."
            )
        for member in group.members:
            if not can_be_sought(member):
                raise forms.ValidationError(
                    f"“{member}” cannot be sought, since ranking passes over punctuation and words "
                    "as common as “the”, “in” and “on”."
                )
        return str(group)


@admin.register(SynonymGroup)
class SynonymAdmin(admin.ModelAdmin[SynonymGroup]):
    form = SynonymForm
    list_display = ["words"]
    search_fields = ["words"]
