"""Mails the address in its argument, within the policy of the agent in PARLEY_HOME."""

import sys

from parley import Fault, Guard, gated


@gated(Guard(), "mail.example", "mail.send", class_="send", contacts=["to"])
def send_mail(to: str, text: str) -> None:
    print(f"sent {text} to {to}")


try:
    send_mail(sys.argv[1], "Hello")
except Fault as fault:
    print(fault)
