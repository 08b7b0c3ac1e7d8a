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
_OWNER = f"({_ITEMS}|user|review|star|overall|my|your)?"  # as in review_overall and beer_beerid
_RATINGS = "ratings?|stars?|overall|bewertung|sterne|calificacion|valoracion|valutazione|avaliacao"
_EVENTS = "play|click|view|listen|purchase|visit|event|interaction|watch|order|stream"
_COUNTS = (
    f"counts?|cnt|(n|num|numberof|total)?({_EVENTS})s|({_EVENTS})(count|cnt)|units"
    "|(order|item|product)?(quantity|qty)(ordered|sold)?|menge|anzahl|quantite|cantidad"
    "|freq|frequency|hours(played)?|playtime|watchtime|timesplayed"
)
_WEIGHTS = "(event|interaction)?(weight|strength)|confidence"

# For each role, patterns from the surest to the weakest. The surest that matches wins, so that
# reviewerID beside reviewerName is no tie.
_PATTERNS = {
    "user": (
        f"({_USERS})s?{_ID}|id({_USERS})|uid|(review|user)user{_ID}",
        f"(review)?({_USERS}|profile|screen)name|(author|profile){_ID}|login|email",
        f"session{_ID}|u",
    ),
    "item": (
        f"({_ITEMS})s?{_ID}|id({_ITEMS})|iid|asin|isbn(10|13)?|sku|stockcode"
        f"|(review|(?P<thing>{_ITEMS}))((?P=thing)|item){_ID}",
        f"({_ITEMS})(name|title)|parentasin|(imdb|tmdb|gmap|album|page|object)id|mid|pid",
        "title|i|sid|vid|bid",
    ),
    "rating": (
        f"{_OWNER}({_RATINGS})(value|outof[0-9]+)?",
        f"{_OWNER}(score|rate|grade|puntuacion)(value|outof[0-9]+)?",
        f"{_COUNTS}|{_WEIGHTS}",
        f"{_OWNER}vote(value)?",
        "value|preference|pref|feedback|liked?|clicked|r",
    ),
    "timestamp": (
        "(unix|event|review|rating)?(timestamp|ts|tstamp|epoch)(ms|s|utc)?|unix(review)?time",
        "datetime|(created|rated|reviewed)(at|on)?|(review|rating|event)(date|time)|daterated",
        "date|datum|fecha|zeitstempel|(order|purchase|invoice)date",
        "time|(updated|modified)(at|on)?|when|t",
    ),
    "event": (
        "(event|action|behaviou?r|interaction|activity|transaction)(type|name|kind)|event|action",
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


def names_weights(name: str) -> bool:
    return re.fullmatch(_WEIGHTS, plain(name)) is not None


def names_row_numbers(name: str) -> bool:
    return re.fullmatch(r"|unnamed\d+|index|row|rowid|rownumber", plain(name)) is not None
