from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.core.management.base import CommandParser

from searchapp.access.sso.identities import has_lapsed
from searchapp.management.base import HLDCommand, fail
from searchapp.models import Token


class Command(HLDCommand):
    help = "Create, list or revoke API tokens."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        create = actions.add_parser("create", help="print a new token, making the user if need be")
        create.add_argument("user", metavar="USER")
        scope = create.add_mutually_exclusive_group()
        scope.add_argument(
            "--own-notes", action="store_true", help="let it add notes and change those of USER"
        )
        scope.add_argument(
            "--write", action="store_true", help="let it add, change and delete everyone's notes"
        )
        for name, use in {"metrics": "read /metrics", "alerts": "report firings"}.items():
            only: dict[str, Any] = {"action": "store_const", "const": name, "dest": "only_for"}
            scope.add_argument(f"--{name}", help=f"let it {use}, and nothing else", **only)
        actions.add_parser("list", help="show each token's id, user and scope")
        revoke = actions.add_parser("revoke", help="stop a token from working")
        revoke.add_argument("id", metavar="ID", type=int, help="as `token list` shows it")

    def handle(self, *args: Any, **options: Any) -> None:
        if options["action"] == "create":
            user = _user(options["user"])
            token = Token(
                user=user,
                can_write=options["write"],
                own_notes=options["own_notes"],
                only_for=options["only_for"] or "",
            )
            self.say(token.issue())
            self.remark(f"That is token {token.id} ({_scope(token)}). It cannot be shown again.")
            if token.grant_permissions():
                self.remark(f"The user {user} was given the permissions on notes that it needs.")
            if token.can_write:
                self.remark("It can change and delete everyone's notes. See also --own-notes.")
        elif options["action"] == "revoke":
            tokens = Token.objects.filter(id=options["id"])
            if not tokens.exists():
                raise fail(f"There is no token {options['id']}. See `hldsearch token list`.")
            tokens.revoke()
            self.say(f"Token {options['id']} is revoked.")
        else:
            for token in Token.objects.select_related("user"):
                self.say(
                    f"{token.id}\t{token.user}\t{_scope(token)}\t{token}\t{token.label}".rstrip()
                )


def _scope(token: Token) -> str:
    if token.revoked_at:
        return "revoked"
    return "suspended" if has_lapsed(token.user) else token.scope


def _user(name: str) -> User:
    user = User(username=name)
    user.set_unusable_password()
    try:
        user.clean_fields()
    except ValidationError as error:
        raise fail(f"{name!r} cannot be a user's name. {error.messages[0]}") from None
    user, _ = User.objects.get_or_create(username=name, defaults={"password": user.password})
    if not user.is_active:
        raise fail(f"The user {name} is not active, so their tokens would not work.")
    if has_lapsed(user):
        raise fail(f"The tokens of {name} would not work until they sign in to the site again.")
    return user
