"""Starts a real workbench on loopback, and visits it as a browser would."""

import re
import socket
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass

import requests

from harness.product import COMMAND, ROOT

PASSWORD = "a long enough password"


@dataclass
class Server:
    process: subprocess.Popen
    address: str
    welcome: str | None  # the link that makes the first account


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def serving(home, *arguments, port=None, is_new=False, **options):
    port = port or free_port()
    words = [*COMMAND, "serve", "--home", home, "--port", port, *arguments]
    with subprocess.Popen(list(map(str, words)), cwd=ROOT, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            lines = [process.stdout.readline() for _ in range(3 if is_new else 1)]
            assert lines[0].startswith("The workbench is at"), lines
            yield Server(process, f"http://127.0.0.1:{port}", lines[-1].strip() if is_new else None)
        finally:
            process.kill()


def add_people(home, roles):
    """`roles` holds each name's role in each domain. One hash serves them all, since hashing is slow by design."""
    from fraud_assets.cases.db.connection import open_cases
    from fraud_assets.cases.db.models import Grant, Person

    with open_cases(home):
        (first := Person()).set_password(PASSWORD)
        for name, granted in roles.items():
            person = Person.objects.create(username=name, password=first.password, email=f"{name}@example.org")
            Grant.objects.bulk_create(
                Grant(person=person, domain=domain, role=role) for domain, role in granted.items()
            )


class Visitor(requests.Session):
    def __init__(self, address, name=None):
        super().__init__()
        self.address, self.trust_env = address, False
        if name:
            assert self.sign_in(name).status_code == 302

    def request(self, method, url, **options):
        return super().request(method, url if "://" in url else self.address + url, **options)

    def sign_in(self, name, password=PASSWORD):
        self.get("/sign-in")
        return self.send_form("/sign-in", name=name, password=password)

    def send_form(self, url, files=None, **fields):
        token = next((cookie.value for cookie in self.cookies if cookie.name.startswith("csrf")), "")
        return self.post(url, {"csrfmiddlewaretoken": token, **fields}, files=files, allow_redirects=False)

    def open_case(self, url):
        """Gives a function that saves a form of that page."""
        shown = re.search(r'name="shown" value="([^"]+)"', self.get(url).text)[1]
        return lambda action, **fields: self.send_form(
            url.replace("/case?", "/case/save?"), action=action, shown=shown, **fields
        )
