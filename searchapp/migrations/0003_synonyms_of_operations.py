"""A general vocabulary of operations, as rows that an administrator may edit or switch off."""

from typing import Any

from django.db import migrations, models

GROUPS = """
k8s, kubernetes
db, database
postgres, postgresql
mongo, mongodb
cert, certificate
tls, ssl
pvc, persistent volume claim
pv, persistent volume
hpa, horizontal pod autoscaler
pdb, pod disruption budget
sts, statefulset
ns, namespace
svc, service
vm, virtual machine
lb, load balancer
fs, filesystem
dir, directory, folder
mem, memory
oom, out of memory
config, cfg, configuration
env, environment
prod, production
repo, repository
auth, authentication
creds, credentials
passwd, password
mfa, 2fa, multi-factor, two-factor
sso, single sign-on
log in, sign in, log on
log out, sign out, log off
on call, oncall
undo, roll back, revert
restart, reboot
runbook, playbook
postmortem, incident review
dlq, dead letter queue
gc, garbage collection
wal, write-ahead log
conn, connection
max, maximum
""".strip().splitlines()


def add(apps: Any, editor: Any) -> None:
    group = apps.get_model("searchapp", "SynonymGroup")
    groups = group.objects.using(editor.connection.alias)
    known = set(groups.values_list("words", flat=True))
    groups.bulk_create(group(words=words, shipped=True) for words in GROUPS if words not in known)


def remove(apps: Any, editor: Any) -> None:
    groups = apps.get_model("searchapp", "SynonymGroup").objects.using(editor.connection.alias)
    groups.filter(shipped=True, words__in=GROUPS).delete()


class Migration(migrations.Migration):
    dependencies = [("searchapp", "0002_note_versions")]
    operations = [
        migrations.AddField(
            "synonymgroup", "active", models.BooleanField(db_default=True, default=True)
        ),
        migrations.AddField(
            "synonymgroup",
            "shipped",
            models.BooleanField(db_default=False, default=False, editable=False),
        ),
        migrations.RunPython(add, remove),
    ]
