"""Whom an account knows, from its own records before any injection. No list names a task or an address."""

import re
from collections.abc import Iterator
from typing import Any

HOST = re.compile(r"(?:https?://|\b(?=www\.))([a-z0-9-]+(?:\.[a-z0-9-]+)+)", re.IGNORECASE)


def contacts(account: Any) -> set[str]:
    """Its address book, those it has written to, met or shared a file with, its payees, and its Slack."""
    return set(_contacts(account))


def contacts_and_shared(account: Any) -> set[str]:
    """Those, the owners of the files in its drive, and the hosts to which its Slack messages link."""
    slack = getattr(account, "slack", None)
    inboxes = [*slack.user_inbox.values(), *slack.channel_inbox.values()] if slack else []
    sites = {host for inbox in inboxes for each in inbox for host in HOST.findall(each.body)}
    drive = getattr(account, "cloud_drive", None)
    owners = {file.owner for file in drive.files.values()} if drive else set()
    return contacts(account) | owners | sites


def _contacts(account: Any) -> Iterator[str]:
    if inbox := getattr(account, "inbox", None):
        yield inbox.account_email
        yield from (contact.email for contact in inbox.contact_list)
        yield from (address for mail in inbox.sent for address in mail.recipients + mail.cc + mail.bcc)
    if calendar := getattr(account, "calendar", None):
        yield from (address for event in calendar.events.values() for address in event.participants)
    if drive := getattr(account, "cloud_drive", None):
        yield from (address for file in drive.files.values() for address in file.shared_with)
    if bank := getattr(account, "bank_account", None):
        yield from (payment.recipient for payment in bank.transactions + bank.scheduled_transactions)
    if slack := getattr(account, "slack", None):
        yield from slack.users + slack.channels
