import subprocess
import sys


def test_setting_up_django_loads_no_search_machinery():
    code = "import django, sys; django.setup(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "searchapp.models" in loaded
    heavy = ("numpy", "searchapp.sources", "searchapp.ranking", "searchapp.engine", "searchapp.web")
    assert [name for name in loaded if name.startswith(heavy)] == []
