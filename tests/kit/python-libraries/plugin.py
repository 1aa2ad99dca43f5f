"""Uses each library that the manual names. The parent's spec has a template, and its status the answers."""

import hashlib
from datetime import datetime
from zoneinfo import ZoneInfo

import jinja2
import semver
from croniter import croniter
from dateutil.parser import parse
from dateutil.tz import gettz
from packaging.specifiers import SpecifierSet
from rehook import ApiKind, Descriptor, Desired, Observed


def describe(plugin: Descriptor) -> None:
    plugin.identify("libraries", "0.1.0")
    plugin.serves(ApiKind("example.com/v1", "Sample", "samples"))


def reconcile(seen: Observed, wanted: Desired) -> None:
    summer = parse("1 July 2030 12:00 UTC").astimezone(ZoneInfo("Europe/Berlin"))
    template = jinja2.Template(seen.parent().raw["spec"]["template"], undefined=jinja2.StrictUndefined)
    wanted.allow_empty()
    wanted.set_status(
        {
            "text": template.render(name="shop"),
            "next": croniter("0 3 * * *", summer).get_next(datetime).isoformat(),
            "hour": summer.astimezone(gettz("Asia/Tokyo")).hour,
            "key": hashlib.pbkdf2_hmac("sha1", b"password", b"salt", 4096, 24).hex(),
            "version": str(semver.Version.parse("1.2.3").bump_minor()),
            "fits": "1.4" in SpecifierSet("~=1.2"),
        }
    )
