from .serving import serve as serve
from .viewing.source import Source as Source
from .workspaces.check.session import MapCheck as MapCheck
from .workspaces.objects.session import ObjectSession as ObjectSession
from .workspaces.pixels.session import Session as Session
from .workspaces.review.session import VideoReview as VideoReview
