"""The usual names of the columns in ratings, profiles and labels."""

import re
import unicodedata
from functools import lru_cache

_USERS = (
    "user|usr|customer|cust|reviewer|rater|member|visitor|account|client|buyer|shopper|consumer"
    "|listener|viewer|reader|player|person|critic|subscriber|student|benutzer|nutzer|kunde"
    "|utilisateur|usuario|utente|cliente"
)
_ITEMS = (
    "item|movie|film|product|prod|book|song|track|artist|game|anime|business|recipe|joke|video"
    "|article|app|beer|wine|hotel|restaurant|place|venue|listing|course|show|content|news|post"
    "|artikel|produkt|produit|producto|produto|prodotto|pelicula"
)
_ID = "(id|ids|idx|index|key|no|nr|num|number|code|uuid|hash)?"
_RATINGS = (
    "ratings?|stars?|score|overall|rate|grade|vote|bewertung|sterne|calificacion|puntuacion"
    "|valoracion|valutazione|avaliacao"
)
_EVENTS = "play|click|view|listen|purchase|visit|event|interaction|watch|order|stream"
_COUNTS = (
    f"counts?|cnt|(n|num|numberof|total)?({_EVENTS})s|({_EVENTS})(count|cnt)|quantity|qty"
    "|freq|frequency|hours(played)?|playtime|watchtime|timesplayed"
)

# For each role, patterns from the surest to the weakest. The surest that matches wins, so that
# reviewerID beside reviewerName is no tie.
_PATTERNS = {
    "user": (
        f"({_USERS})s?{_ID}|id({_USERS})|uid",
        f"({_USERS}|profile|screen)name|(author|profile){_ID}|login|email",
        f"session{_ID}|u",
    ),
    "item": (
        f"({_ITEMS})s?{_ID}|id({_ITEMS})|iid|asin|isbn(10|13)?|sku|stockcode",
        f"({_ITEMS})(name|title)|parentasin|(imdb|tmdb|gmap|album|page|object)id|mid|pid",
        "title|i",
    ),
    "rating": (
        f"({_ITEMS}|user|review|star|overall|my|your)?({_RATINGS})(value|outof[0-9]+)?",
        f"{_COUNTS}|weight",
        "value|preference|pref|liked?|clicked|r",
    ),
    "timestamp": (
        "(unix|event|review|rating)?(timestamp|ts|tstamp|epoch)(ms|s|utc)?|unix(review)?time",
        "datetime|(created|rated|reviewed)(at|on)?|(review|rating|event)(date|time)|daterated",
        "date|datum|fecha|zeitstempel|(order|purchase|invoice)date",
        "time|(updated|modified)(at|on)?|when|t",
    ),
    "role": ("role",),
    "label": (
        "(is)?(label|fake|spam|spammer|shill|shiller|attack|attacker|fraud|bot|malicious)",
        "(is)?(genuine|real|trusted|legit|legitimate|authentic|honest|normal|valid|verified|human)",
        "(is)?(flag|flagged|class|status|verdict|type|target|y)",
    ),
}


def plain(name: str) -> str:
    """A header without case, accents, punctuation, a remark in brackets or RecBole's type."""
    bare = re.sub(r"(?<=\w)\s*[(\[][^()\[\]]*[)\]]|:(token|float)$", "", name.strip()[:200])
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", bare).lower())


@lru_cache(maxsize=1024)
def meaning(name: str) -> tuple[str, int] | None:
    """The role that a header suggests and how weakly (0 is surest), if any."""
    key = plain(name)
    for role, patterns in _PATTERNS.items():
        for weakness, pattern in enumerate(patterns):
            if re.fullmatch(pattern, key):
                return role, weakness
    return None


def role_of(name: str) -> str | None:
    found = meaning(name)
    return found[0] if found else None


def names_counts(name: str) -> bool:
    return re.fullmatch(_COUNTS, plain(name)) is not None


def names_genuine_users(name: str) -> bool:
    """Whether "yes" under this header means genuine, not fake."""
    return meaning(name) == ("label", 1)


def names_row_numbers(name: str) -> bool:
    return re.fullmatch(r"|unnamed\d+|index|row|rowid|rownumber", plain(name)) is not None
