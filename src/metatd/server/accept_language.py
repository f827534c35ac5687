"""The language in which a browser would like the classes' names."""

import re

from starlette.requests import Request

from metatd.data.language_tags import matching_tags
from metatd.data.taxonomy import Taxonomy

# One item of the header, such as `de-CH` or `en;q=0.5`.
_PREFERENCE = re.compile(r"([a-z][\w-]*)(?:\s*;\s*q=([01](?:\.\d*)?))?", re.IGNORECASE)


def preferred_language(request: Request, taxonomy: Taxonomy) -> str | None:
    """The best of Accept-Language that the code list has. It is only a wish, so it never fails."""
    if not taxonomy.languages:
        return None
    weights = {}
    for item in request.headers.get("accept-language", "").split(","):
        if preference := _PREFERENCE.fullmatch(item.strip()):
            tag, weight = preference.groups("1")
            weights[tag] = float(weight)
    for tag in sorted(weights, key=lambda tag: -weights[tag]):
        if weights[tag] > 0 and (matching := matching_tags(tag, taxonomy.name_languages)):
            return matching[0]
    return None
