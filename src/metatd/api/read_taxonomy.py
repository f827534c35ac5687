"""`read_taxonomy`, whose keywords are the flags that start with `--taxonomy-`."""

from metatd.api.keyword_messages import with_keyword_messages
from metatd.core.settings import Setting
from metatd.io.taxonomies import reading
from metatd.io.taxonomies.builder import LAYOUTS

_SETTINGS = {
    "layout": Setting("", name="layout", choices=LAYOUTS),
    "break_cycles": Setting("", name="break_cycles", annotation=bool),
}

read_taxonomy = with_keyword_messages(reading.read_taxonomy, _SETTINGS, prefix="--taxonomy-")
