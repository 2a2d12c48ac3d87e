"""A short message when an audit's standing changes, and none on the nights between."""

import datetime
import logging
import os
from contextlib import suppress
from hashlib import pbkdf2_hmac
from pathlib import Path
from typing import Any, Literal, NamedTuple
from urllib.parse import quote

from reportgen.files import as_readable_as, write_whole
from reportgen.results.details import Record
from reportgen.site.standing import Standing
from reportgen.spec.monitoring import Notify

# Sending a message through Apprise, so that a service for alerts keeps one for each audit and closes it.


# By Apprise's name for a service: the option that names an alert.
ALERT_KEYS = {
    "jira": "alias",
    "opsgenie": "alias",
    "pagerduty": "dedup",
    "splunk": "entity_id",
    "victorops": "entity_id",
}
# Apprise closes their alerts by the id that the last failure was given, which it keeps in `ALERT_IDS`.
CLOSED_BY_ID = ("jira", "opsgenie")
ALERT_IDS = ".alerts"


class NotSent(Exception):
    """A failure to send a message. Its text holds no part of the address."""


class Message(NamedTuple):
    title: str
    text: str
    # What it does to the audit's alert.
    step: Literal["opens", "updates", "closes"]


class Address(NamedTuple):
    url: str
    # What a log may call it.
    label: str


def addresses_in(value: str, variable: str) -> list[Address]:
    try:
        from apprise.utils.parse import parse_urls
    except ImportError:
        raise NotSent('Apprise is missing or too old\n  Fix: install reportgen with the extra "notify"') from None
    urls = list(dict.fromkeys(parse_urls(value)))  # type: ignore[no-untyped-call]
    if not urls:
        raise NotSent(f"{variable} holds no address\n  Fix: set it, as in json://host/path")
    return [Address(url, f"address {number} of {variable}") for number, url in enumerate(urls, 1)]


def send(address: Address, message: Message, link: str, folder: Path) -> None:
    """Sends a message to one address, or raises `NotSent`. `folder` is the audit's folder on the site."""
    try:
        is_taken = _send(address, message, link, folder)
    except NotSent:
        raise
    except Exception as error:
        # Its text could hold the address.
        raise NotSent(f"Apprise raised {type(error).__name__} for {address.label}") from None
    if not is_taken:
        raise NotSent(f"the service at {address.label} did not take it")


def _send(address: Address, message: Message, link: str, folder: Path) -> bool:
    import apprise

    options = _options(address, folder.name)
    is_closed_by_id = options.get("schema") in CLOSED_BY_ID
    # No other service may store anything on the site, since some would store their tokens.
    ids = str(folder / ALERT_IDS) if is_closed_by_id else None
    sender = apprise.Apprise(asset=apprise.AppriseAsset(storage_path=ids, storage_mode="flush"))
    if not (options and sender.add(options)):
        raise NotSent(f"Apprise does not know {address.label}\n  Fix: write it as in json://host/path")
    kinds = {
        "opens": apprise.NotifyType.FAILURE,
        # There this is a note on the open alert, whose id a second failure would replace.
        "updates": apprise.NotifyType.INFO if is_closed_by_id else apprise.NotifyType.FAILURE,
        "closes": apprise.NotifyType.SUCCESS,
    }
    body = "\n".join(filter(None, [_without_mentions(message.text), link]))
    title = _without_mentions(message.title)
    return bool(sender.notify(body, title, kinds[message.step], body_format=apprise.NotifyFormat.TEXT))


def _options(address: Address, name: str) -> dict[str, Any]:
    """Gives Apprise's options for the address, with the name of the audit's alert. Empty if Apprise cannot read it."""
    from apprise.plugins import url_to_dict

    options: dict[str, Any] = url_to_dict(address.url) or {}  # type: ignore[no-untyped-call]
    if key := ALERT_KEYS.get(options.get("schema", "")):
        # Audits share an address, and one's recovery must not close another's alert.
        options[key] = f"{(options.get(key) or '').strip('/') or 'reportgen'}/{name}"
        # Otherwise PagerDuty would open an alert for a recovery too.
        options.setdefault("action", "map")
    return options


def _without_mentions(text: str) -> str:
    """Defuses mentions, so that a name in the data cannot call a whole channel."""
    return text.replace("@", "@\u200b").replace("<!", "<\u200b!")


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
    """Sends a message if the audit's standing has changed, and records what people know.

    After a run that is no news, such as a back-fill's, nothing is sent.
    """
    told = _told(folder, audit)
    with as_readable_as(folder.parent):
        if is_news:
            try:
                told = _tell(folder, audit, options, told)
            except NotSent as fault:
                _warn(audit, fault)
        write_whole(folder / TOLD, told.model_dump_json().encode())


def _told(folder: Path, audit: Standing) -> Told:
    """Reads what people were last told. Without a record, they are taken to know of every run but the last."""
    with suppress(OSError, ValueError):
        return Told.model_validate_json((folder / TOLD).read_bytes())
    earlier = [entry for entry in audit.entries if entry != audit.last and entry.status != "unfinished"]
    return Told(**dict(Known.of(Standing(audit.name, earlier)))) if earlier else Told()


def _tell(folder: Path, audit: Standing, options: Notify, told: Told) -> Told:
    if not told.ahead and _news(audit, told.by_all) is None:
        return Told(**dict(_after(audit, told.by_all)))
    link = f"{options.site_url.rstrip('/')}/{quote(audit.name)}/latest.html" if options.site_url else ""
    addresses = addresses_in(os.environ.get(options.url_env, ""), options.url_env)
    ahead = {}
    for address in addresses:
        # An address may hold a password, and the record is on the site.
        digest = pbkdf2_hmac("sha256", address.url.encode(), audit.name.encode(), HASH_ROUNDS, 8).hex()
        ahead[digest] = told.ahead.get(digest, told.by_all)
        try:
            if message := _news(audit, ahead[digest]):
                send(address, message, link, folder)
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
    """Gives what people know once told of the present standing.

    The end of an incident is held back while the runs are down, since it would close their alert.
    """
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
    """Gives the title of a message of recovery, and any reason that the standing does not state."""
    night = audit.last
    last_bad = next((each for each in reversed(audit.reports) if each.trouble), night)
    if not known.has_incident:
        return f"it runs again on {night.date}", ""
    if night.accepted and night.accepted != last_bad.accepted:
        return f"a new level was accepted from {night.accepted.since}", f"Accepted: {night.accepted.reason}"
    if known.has_bad_data:
        return f"the data is whole again on {night.date}", ""
    return f"{'the gates pass again' if night.status == 'healthy' else 'no gate fails'} on {night.date}", ""
