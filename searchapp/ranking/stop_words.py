"""English words that say how a question is put, not what it is about.

Those that matter in operations are left out: up, down, back, off, out, not, no, all, full.
"""

_BY_KIND = (
    "a an the this that these those some any each every either neither both such other another",
    "i me my mine myself we us our ours ourselves you your yours yourself yourselves",
    "he him his himself she her hers herself it its itself they them their theirs themselves",
    "anyone anybody anything someone somebody something everyone everything",
    "what which who whom whose when where why how whether whatever whenever wherever",
    "am is are was were be been being have has had having do does did doing done",
    "can cannot could may might must shall should will would ought",
    "s t d m ll re ve don doesn didn isn aren wasn weren hasn haven hadn won wouldn couldn shouldn",
    "about across against along among around as at between by during for from in into of on onto",
    "per than through to toward towards upon via with within",
    "and but or nor so yet if then else because although though unless while since",
    "also again already just quite rather really still too very ever even there here thus hence",
    "however therefore many much more most several various please far",
)

STOP_WORDS = frozenset(" ".join(_BY_KIND).split())
# These are kept in a document's order of words, for phrases such as "log in" and "on call".
PARTICLES = frozenset(("in", "on"))
