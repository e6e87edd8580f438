"""What a user can choose about the background model."""

from dataclasses import dataclass

from bayesight.errors import InputError

METHODS = ("adaptive", "histogram")
LARGEST_SHRINK = 16  # box sums must fit 16 bits
_FASTEST_RATE = 0.01  # however few the frames a second, a mixture needs this many samples


@dataclass(frozen=True)
class Settings:
    """Times are seconds of video."""

    method: str = "adaptive"
    components: int = 4  # Gaussians a pixel
    shrink: int | None = None  # work on frames this many times smaller; None for about 400 x 300
    memory: float = 15.0  # the time constant with which the background forgets
    hold: float = 180.0  # how long a still object stays foreground: longer than a red light
    lead_in: float = 20.0  # how much of the start the first background is taken from
    freeze_after: int | None = None  # the last frame to learn from, counted from 1
    sensitivity: float = 0.0  # added to every pixel's log odds of being foreground
    clean: bool = True  # False leaves each pixel to its own mixture, with nothing else
    shadows: bool = True  # set shadows apart from objects
    steady: bool = True  # cancel camera shake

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
        if self.freeze_after is not None and self.freeze_after < 1:
            raise InputError(f"Frames count from 1, so learning cannot end at {self.freeze_after}.")
        if not -10 <= self.sensitivity <= 10:
            raise InputError(f"sensitivity must be from -10 to 10, not {self.sensitivity}.")

    def rate(self, seconds: float, seen: int) -> float:
        """The weight of a frame `seconds` after the last; more while few have been `seen`."""
        return max(min(seconds / self.memory, _FASTEST_RATE), 1 / (4 * seen + 8))
