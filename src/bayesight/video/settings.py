"""What a user can choose about the background model."""

from dataclasses import dataclass

from bayesight.errors import InputError

METHODS = ("adaptive", "histogram")
LARGEST_SHRINK = 16  # box sums must fit 16 bits
_FASTEST_RATE = 0.01  # however few the frames a second, a mixture needs this many samples


@dataclass(frozen=True)
class Settings:
    """How a video is read and its background learned. Times are seconds.

    Parameters
    ----------
    method
        "adaptive", or "histogram" for the simplified Stauffer algorithm on grey levels.
    components
        Gaussians a pixel, 3 to 5.
    shrink
        Work on frames this many times smaller; by default on about 480 x 270.
    memory
        The time constant with which the background forgets.
    hold
        How long a still object stays foreground.
    lead_in
        How much of the start the first background is taken from.
    freeze_after
        The last frame to learn from, counted from 1.
    sensitivity
        Added to every pixel's log odds of being foreground, from -10 to 10.
    clean
        False leaves each pixel to its own mixture, with nothing else.
    shadows
        Whether to set shadows apart from objects.
    steady
        Whether to cancel camera shake.
    reconnect
        How long to keep trying to open a stream again after it breaks.
    """

    method: str = "adaptive"
    components: int = 4
    shrink: int | None = None
    memory: float = 15.0
    hold: float = 180.0  # longer than a red light
    lead_in: float = 20.0
    freeze_after: int | None = None
    sensitivity: float = 0.0
    clean: bool = True
    shadows: bool = True
    steady: bool = True
    reconnect: float = 30.0

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"Unknown method {self.method!r}. Use {' or '.join(METHODS)}.")
        if self.components not in (3, 4, 5):
            raise InputError(f"components must be 3, 4 or 5, not {self.components}.")
        if self.shrink is not None and self.shrink not in range(1, LARGEST_SHRINK + 1):
            raise InputError(f"shrink must be from 1 to {LARGEST_SHRINK}, not {self.shrink}.")
        for name in "memory", "hold":
            if not getattr(self, name) > 0:
                raise InputError(f"{name} must be above 0 seconds, not {getattr(self, name)}.")
        if not self.lead_in >= 0:
            raise InputError(f"The lead-in must be 0 seconds or more, not {self.lead_in}.")
        if not self.reconnect >= 0:
            raise InputError(f"reconnect must be 0 seconds or more, not {self.reconnect}.")
        if self.freeze_after is not None and self.freeze_after < 1:
            raise InputError(f"Frames count from 1, so learning cannot end at {self.freeze_after}.")
        if not -10 <= self.sensitivity <= 10:
            raise InputError(f"sensitivity must be from -10 to 10, not {self.sensitivity}.")

    def rate(self, seconds: float, seen: int) -> float:
        """The weight of a frame `seconds` after the last; more while few have been `seen`."""
        return max(min(seconds / self.memory, _FASTEST_RATE), 1 / (4 * seen + 8))
