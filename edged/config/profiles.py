"""Which named profile a config amounts to, and what its owner should know about that."""

from edged.config.schema import Config
from edged.registry import installed

CLASSIC, NEURAL = "classic", "neural"
CLASSIC_LIMIT = "classic will not know people on another day: it needs the light and pose of their photos"


def profile_of(config: Config) -> str | None:
    """None for a chain of the owner's own."""
    own = config.detector.use, {matcher.use for matcher in config.matcher.values()}
    for name, tables in installed().profiles().items():
        if own == (tables["detector"]["use"], set(tables["matcher"])):
            return name
    return None


def described(config: Config) -> str:
    """Such as "neural (yunet with sface)"."""
    return f"{profile_of(config) or 'custom'} ({config.detector.use} with {', '.join(config.matcher)})"
