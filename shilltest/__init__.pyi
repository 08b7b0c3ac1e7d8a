from . import attacks as attacks
from . import defenses as defenses
from . import detectors as detectors
from . import testing as testing
from .auditing import audit as audit
from .auditing import explain as explain
from .detectors.features import profile_features as profile_features
from .errors import InputError as InputError
from .errors import ModelError as ModelError
from .errors import ResourceError as ResourceError
from .errors import ShilltestError as ShilltestError
from .errors import ShilltestWarning as ShilltestWarning
from .evaluation.breaking import breaking_point as breaking_point
from .evaluation.exposing import exposure as exposure
from .evaluation.hardening import harden as harden
from .evaluation.sweep import stress as stress
from .models import Recommender as Recommender
from .models import Scorer as Scorer
from .models import TopN as TopN
from .models import adapt as adapt
from .paper import study as study
from .ratings import inject as inject
from .ratings import read_ratings as read_ratings
from .ratings import synthetic_ratings as synthetic_ratings
from .ratings import write_ratings as write_ratings

__version__: str
