"""Sending a message through Apprise, so that a service for alerts keeps one for each audit and closes it."""

from pathlib import Path
from typing import Any, Literal, NamedTuple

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
    """Its text holds no part of the address."""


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
    """`folder` is the audit's."""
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
    """Those of the address, and the name of the audit's alert. Empty if Apprise cannot read the address."""
    from apprise.plugins import url_to_dict

    options: dict[str, Any] = url_to_dict(address.url) or {}  # type: ignore[no-untyped-call]
    if key := ALERT_KEYS.get(options.get("schema", "")):
        # Audits share an address, and one's recovery must not close another's alert.
        options[key] = f"{(options.get(key) or '').strip('/') or 'reportgen'}/{name}"
        # Otherwise PagerDuty would open an alert for a recovery too.
        options.setdefault("action", "map")
    return options


def _without_mentions(text: str) -> str:
    """A name in the data must not call a whole channel."""
    return text.replace("@", "@\u200b").replace("<!", "<\u200b!")
