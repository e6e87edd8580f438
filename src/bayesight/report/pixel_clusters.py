"""The report on a map of clusters."""

import numpy as np

from bayesight.errors import InputError, listing
from bayesight.pixels import ClusterSummary
from bayesight.report.clusters import add_cluster_sections, matched_colours
from bayesight.report.figures.maps import class_picture, share_picture
from bayesight.report.page import Illustration, Page

_HALF_PAGE = 420


def cluster_report(summary: ClusterSummary) -> Page:
    """The page for a map made by `cluster(..., preview=True)`."""
    found, preview = summary.clusters, summary.preview
    if preview is None:
        raise InputError("A report needs the pictures that cluster(..., preview=True) keeps.")
    height, width = found.scene.grid.shape
    page = Page("Pixel clusters", f"{width:,} x {height:,} pixels. {found.explanation}")
    section = page.section("Map")
    for note in found.mixture.repairs:
        section.warning(note)
    pictures = [
        Illustration(preview.picture(), f"The image: {listing(preview.band_names)}"),
        Illustration(class_picture(preview.layers["classes"], found.legend), "The clusters"),
    ]
    if summary.kmeans:
        numbers = matched_colours(found.rows, found.mixture, summary.kmeans) + 1
        hard = np.append(0, numbers)[preview.layers["kmeans"]]
        sure = "The mapped cluster's responsibility, from 0 (dark purple) to 1 (yellow)"
        pictures += [
            Illustration(share_picture(preview.layers["confidence"]), sure),
            Illustration(
                class_picture(hard, found.legend), "k-means, in the colours that match best"
            ),
        ]
    section.pictures(pictures, _HALF_PAGE)
    section.legend(found.legend)
    section.table(*summary.table())
    names = found.scene.band_names
    add_cluster_sections(page, found.rows, found.mixture, names, found.legend, summary.kmeans)
    return page
