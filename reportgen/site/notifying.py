"""A short message when an audit's standing changes, and none on the nights between."""

import datetime
import logging
import os
from contextlib import suppress
from hashlib import pbkdf2_hmac
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from reportgen.files import as_readable_as, write_whole
from reportgen.results.record import Record
from reportgen.site import sending
from reportgen.site.sending import Message, NotSent
from reportgen.site.standing import Standing
from reportgen.spec.monitoring import Notify

progress = logging.getLogger("reportgen")
# What people were last told. A failed send or a back-fill leaves it, so that the next run tells them.
TOLD = ".told"
HASH_ROUNDS = 200_000


class Known(Record):
    """The part of a standing that is worth a message."""

    is_failing: bool = False
    has_bad_data: bool = False
    is_down: bool = False
    since: datetime.date | None = None

    @classmethod
    def of(cls, audit: Standing) -> "Known":
        if audit.trouble is None:
            return cls(is_down=audit.is_down)
        night = audit.trouble.night
        return cls(
            is_failing=night.model_fails or night.trouble == "failing",
            has_bad_data=night.trouble == "bad_data",
            since=audit.trouble.since,
            is_down=audit.is_down,
        )

    @property
    def has_incident(self) -> bool:
        return self.is_failing or self.has_bad_data

    @property
    def has_alert(self) -> bool:
        return self.has_incident or self.is_down


class Told(Known):
    """What every address knows, but for those that took a message which another did not."""

    ahead: dict[str, Known] = {}

    @property
    def by_all(self) -> Known:
        return Known(**self.model_dump(exclude={"ahead"}))


def notify(folder: Path, audit: Standing, options: Notify, *, is_news: bool) -> None:
    """After a run that is no news, such as a back-fill's, only what people know so far is kept."""
    told = _told(folder, audit)
    with as_readable_as(folder.parent):
        if is_news:
            try:
                told = _tell(folder, audit, options, told)
            except NotSent as fault:
                _warn(audit, fault)
        write_whole(folder / TOLD, told.model_dump_json().encode())


def _told(folder: Path, audit: Standing) -> Told:
    """Without a record, people are taken to know of every run but the last."""
    with suppress(OSError, ValueError):
        return Told.model_validate_json((folder / TOLD).read_bytes())
    earlier = [entry for entry in audit.entries if entry != audit.last and entry.status != "unfinished"]
    return Told(**dict(Known.of(Standing(audit.name, earlier)))) if earlier else Told()


def _tell(folder: Path, audit: Standing, options: Notify, told: Told) -> Told:
    if not told.ahead and _news(audit, told.by_all) is None:
        return Told(**dict(_after(audit, told.by_all)))
    link = f"{options.site_url.rstrip('/')}/{quote(audit.name)}/latest.html" if options.site_url else ""
    addresses = sending.addresses_in(os.environ.get(options.url_env, ""), options.url_env)
    ahead = {}
    for address in addresses:
        # An address may hold a password, and the record is on the site.
        digest = pbkdf2_hmac("sha256", address.url.encode(), audit.name.encode(), HASH_ROUNDS, 8).hex()
        ahead[digest] = told.ahead.get(digest, told.by_all)
        try:
            if message := _news(audit, ahead[digest]):
                sending.send(address, message, link, folder)
            ahead[digest] = _after(audit, ahead[digest])
        except NotSent as fault:
            _warn(audit, fault)
    first, *others = ahead.values()
    if all(other == first for other in others):
        return Told(**dict(first))
    return Told(**dict(told.by_all), ahead=ahead)


def _warn(audit: Standing, fault: NotSent) -> None:
    progress.warning("%s: the message was not sent, and the next run will try again: %s", audit.name, fault)


def _after(audit: Standing, known: Known) -> Known:
    """The end of an incident is held back while the runs are down, since it would close their alert."""
    now = Known.of(audit)
    return known.model_copy(update={"is_down": True}) if now.is_down and not now.has_incident else now


def _news(audit: Standing, known: Known) -> Message | None:
    now = Known.of(audit)
    lines = [f"{audit.headline}.", audit.text]
    step: Literal["opens", "updates", "closes"] = "updates" if known.has_alert else "opens"
    # One fall may end on the night that another begins.
    is_another = bool(now.since and known.since and now.since > known.since)
    if audit.trouble and (is_another or (now.is_failing, now.has_bad_data) != (known.is_failing, known.has_bad_data)):
        night = audit.trouble.night
        is_of_data = now.has_bad_data and not (known.has_bad_data and now.is_failing)
        title = f"{'bad data' if is_of_data else 'a gate failed'} on {night.date}"
        lines.append(night.details)
    elif now.is_down and not known.is_down:
        title = f"the run of {audit.last.date} {'was refused' if audit.last.status == 'refused' else 'broke'}"
    elif known.has_alert and not now.has_alert:
        step = "closes"
        title, why = _recovery(audit, known)
        lines.append(why)
    else:
        return None
    return Message(f"{audit.name}: {title}", " ".join(filter(None, lines)), step)


def _recovery(audit: Standing, known: Known) -> tuple[str, str]:
    """Its title, and what the standing does not say."""
    night = audit.last
    last_bad = next((each for each in reversed(audit.reports) if each.trouble), night)
    if not known.has_incident:
        return f"it runs again on {night.date}", ""
    if night.accepted and night.accepted != last_bad.accepted:
        return f"a new level was accepted from {night.accepted.since}", f"Accepted: {night.accepted.reason}"
    if known.has_bad_data:
        return f"the data is whole again on {night.date}", ""
    return f"{'the gates pass again' if night.status == 'healthy' else 'no gate fails'} on {night.date}", ""
