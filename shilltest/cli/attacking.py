"""The options of every command that attacks a model, declared once."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shilltest.cli import options as o
from shilltest.cli.output import check_outputs, report, say
from shilltest.cli.reading import RatingsFile

if TYPE_CHECKING:
    from shilltest.reports import Result

_PASSED_ON = (
    *("intent", "users", "top_n", "min_item_ratings", "max_users"),
    *("seed", "n_jobs", "cache", "scheduler"),
)


@dataclass(frozen=True)
class Setup:
    model: o.Models = None
    param: o.Params = None
    model_file: o.ModelFiles = None
    confidence: o.Confidence = None
    intent: o.Intent = "push"
    users: o.Users = None
    top_n: o.TopN = 10
    min_item_ratings: o.Floor = 5
    max_users: o.MaxUsers = 10_000
    n_jobs: o.Jobs = None
    cache: o.Cache = None
    scheduler: o.Scheduler = None
    seed: o.Seed = 0
    as_json: o.Json = False
    out: o.Reports = None

    def arguments(
        self, ratings: RatingsFile, profiles: Path | None = None, save_profiles: Path | None = None
    ) -> dict[str, Any]:
        """The keywords that all these commands pass on, once the outputs are known to be safe."""
        from shilltest.cli import specs

        check_outputs([ratings.path, profiles, *(self.model_file or [])], self.out, save_profiles)
        return {
            "model": specs.models(self.model, self.param, self.model_file, self.confidence),
            "ratings": ratings.load(),
            **{name: getattr(self, name) for name in _PASSED_ON},
        }

    def report(self, result: "Result", save_profiles: Path | None = None) -> None:
        from shilltest.ratings.writing import write_profiles

        profiles = getattr(result, "profiles", None)
        if save_profiles and profiles is not None:
            write_profiles(profiles, save_profiles)
        report(result, self.as_json, self.out)
        if save_profiles and profiles is None:
            say(f"There is no winning attack, so {save_profiles} was not written.")
        elif save_profiles:
            say(f"Wrote the attack's profiles to {save_profiles}. Replay them with --profiles.")
