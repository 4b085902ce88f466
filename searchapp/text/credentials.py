"""Finding and masking what looks like a credential in a text. In doubt, it is taken for one."""

import re
from collections.abc import Iterable, Iterator, Sequence

from searchapp.text.diffs import Row
from searchapp.text.matching import merged_spans

MASK = "[masked]"

_PASSWORD = r"pass(?:word|wd|phrase|code)|(?<![a-z])(?:pass|pwd|pw|pin)"
_NAME = (
    rf"(?:{_PASSWORD}|secret|token|credentials?|(?<![a-z])(?:auth|sig|cookie)|signature"
    r"|(?:api|access|account|app|auth|client|encryption|license|master|private|routing|secret"
    r"|service|session|shared|signing)[ _-]?key(?:[_-]?(?:data|base|id))?)"
)
_QUOTED = r"""\\"[^"\n]{1,500}?\\"|"(?:[^"\\\n]|\\.){1,500}"|'[^'\n]{1,500}'|`[^`\n]{1,500}`"""
_VALUE = rf"(?P<secret>{_QUOTED}|\S+)"
# In a sentence, a plain word that others follow is prose: "password: authentication failed".
_NO_PROSE = r"(?!(?-i:[A-Z]?[a-z]+),? +[a-z])"
# Every repetition before a `secret` is bounded, so that time grows in proportion to the text.
_PATTERNS = [
    # A key's block, also one that is cut short.
    r"(?s)-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?P<secret>.*?)(?:-----END|\Z)",
    # Tokens that their issuers mark as such.
    r"\b(?P<secret>(?:gh[pousr]_|github_pat_|gl[a-z]{2,4}-|xox[a-z]-|xapp-|[sr]k_(?:live|test)_"
    r"|sk-|hld_|npm_|pypi-|hv[sbr]\.|glsa_|dop_v1_|SG\.|AIza|ya29\.|AGE-SECRET-KEY-|eyJ)"
    r"(?=[\w.-]{0,80}[0-9A-Z])[\w.+/=-]{16,}|(?:AKIA|ASIA)[A-Z0-9]{16})",
    r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/(?P<secret>[\w/-]+)",
    r"://[^\s/:@]{0,200}:(?P<secret>[^\s/]{1,500})@",
    r"(?i)\b(?:authorization\W{1,5}(?:[a-z]{3,12} )?|bearer )(?P<secret>(?![a-z]+\b)[^\s\"']{4,})",
    r"(?i)\b(?:authorization\W{1,5}[a-z]{3,12} )(?P<secret>[^\s\"']{8,})",
    rf"""(?i){_NAME}\\?["']? {{0,20}}(?:=>|:=|=(?!=)) {{0,20}}(?P<secret>{_QUOTED}|[^\s&;]+)""",
    rf"""(?i){_NAME}\\?["'*`]{{0,2}} ?:(?:\*\*)?(?!//|:)[ \t]{{0,40}}{_NO_PROSE}{_VALUE}""",
    rf"(?i)\|[\w *]{{0,40}}?{_NAME}[ *]{{0,40}}\| {{0,40}}(?P<secret>[^\s|]+) {{0,80}}\|",
    rf"(?i)<[\w-]{{0,30}}?{_NAME}>(?P<secret>[^<\n]{{1,500}})</",
    # Kubernetes gives a variable's name and value on two lines.
    rf"""(?i){_NAME}["']?\r?\n[ +-]{{1,40}}value: {_VALUE}""",
    # A value alone on a later line, as in a YAML block or a fence.
    rf"(?im){_NAME}(?: is)?\*{{0,2}}:(?:\*\*| [|>][+-]?)?\r?\n"
    r"(?:[ \t]{0,40}(?:```\w{0,12})?\r?\n){0,2}[ \t]{0,40}(?P<secret>[^\s:`]{4,})\r?$",
    # Commands.
    rf"(?i)(?<![\w-])--?[\w-]{{0,30}}?{_NAME} +(?!-){_VALUE}",
    rf"\b(?:mysql|mariadb|mongo)\w{{0,12}}\b[^\n]{{0,200}}? -p{_VALUE}",
    rf"\b(?:sshpass|docker login|mongo\w{{0,8}})\b[^\n]{{0,200}}? -p +{_VALUE}",
    rf"\bredis-cli\b[^\n]{{0,200}}? -a +{_VALUE}",
    r"""(?<!\S)(?:-u|--user)[ =]["']?[^\s:]{1,100}:(?P<secret>[^\s"']+)""",
    rf"(?i)\b(?:identified by|requirepass|masterauth) +{_VALUE}",
    # Prose: "the password is hunter2", "with password 'swordfish'".
    rf"(?i)(?:{_PASSWORD}|secret|token|api key)(?: (?:for|of|on|to)(?: \S{{1,60}}){{1,4}}?)?"
    rf"(?: (?:is|was|to|now)){{0,2}}:? (?P<secret>{_QUOTED}|(?=\S{{0,60}}[\d!@#%^&*])\S{{4,}})",
    rf"(?im)(?:{_PASSWORD}) (?:is|was) (?!(?:in)?(?:valid|correct)|wrong|empty|\w+ed\b)"
    r"(?P<secret>\S{6,})$",
]
_COMPILED = [re.compile(pattern) for pattern in _PATTERNS]
# What stands for a credential without being one, such as $DB_PASSWORD or <your token>.
_PLACEHOLDER = re.compile(
    r"\$(?:[A-Z_]+\d?$|[{(])|<[\w .-]*>?$|\{\{|\{%|[*x.…]+$|\[masked\]|[|>][+-]?$|[{\[]$"
    r"|(?i:true|false|yes|no|null|none)\W?$"
    r"|(?:base64|sha256|oauth2|x509|expired|invalid|missing|required)\W?$"
)
_LONG_WORD = re.compile(r"[A-Za-z0-9+/_-]{20,}={0,2}")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
# Names such as `KubePodCrashLooping2` are made of longer pieces than random text is.
_MEAN_PIECE_OF_RANDOM_TEXT = 2.7
# What names a credential may stand this far above it.
_LINES_ABOVE = 3
# A longer line would take too long to judge, and is masked whole.
_LINE_CHARACTERS = 20_000
_EDGE_OF_A_KEY = " PRIVATE KEY"


def mask_credentials(text: str, mask: str = MASK) -> str:
    """Replace each credential. The text keeps its lines, and what names the credential."""
    parts, done = [], 0
    for start, end in merged_spans(_credentials(text)):
        parts += [text[done:start], re.sub(r"\S.*\S|\S", lambda _: mask, text[start:end])]
        done = end
    return "".join([*parts, text[done:]])


def holds_credential(text: str) -> bool:
    return any(True for _ in _credentials(text))


def _credentials(text: str) -> Iterator[tuple[int, int]]:
    for pattern in _COMPILED:
        for match in pattern.finditer(text):
            secret = match["secret"].strip("\\\"'` \r\n")
            if secret and not _PLACEHOLDER.match(secret):
                yield match.span("secret")
    for match in _LONG_WORD.finditer(text):
        if _is_random(match[0]):
            yield match.span()


def _is_random(word: str) -> bool:
    """Hexadecimal is left alone: without a name before it, it is most likely a digest or an id."""
    if word.islower() or word.isupper() or not (pieces := _PIECE.findall(word)):
        return False
    has_letters = any(not piece.isdigit() for piece in pieces)
    return has_letters and sum(map(len, pieces)) / len(pieces) < _MEAN_PIECE_OF_RANDOM_TEXT


def masks_for(lines: Iterable[str], *versions: Sequence[str]) -> dict[str, str]:
    """Map those of `lines` that hold a credential to their masked form.

    Each is judged where it stands in the versions, since a diff may cut a key from its header.
    """
    wanted, masks = set(lines), dict[str, str]()
    for version in versions:
        places = [at for at, line in enumerate(version) if line in wanted or _EDGE_OF_A_KEY in line]
        judged = {at for last in places for at in range(max(last - _LINES_ABOVE, 0), last + 1)}
        excerpt = [version[at] for at in sorted(judged)]
        text = "\n".join(line if len(line) <= _LINE_CHARACTERS else MASK for line in excerpt)
        pairs = zip(excerpt, mask_credentials(text).split("\n"), strict=False)
        masks |= {line: masked for line, masked in pairs if line != masked and line in wanted}
    return masks


def masked_rows(
    rows: Sequence[Row], standing: Iterable[str], *versions: Sequence[str]
) -> list[Row]:
    """Mask the rows of a diff between versions, except for lines that still stand."""
    lines = [row.head + row.changed + row.tail for row in rows]
    masks = masks_for(set(lines).difference(standing), *versions)
    pairs = zip(rows, lines, strict=True)
    return [Row(row.kind, masks[line]) if line in masks else row for row, line in pairs]
