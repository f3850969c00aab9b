"""Drives the stand-in for Cloud DNS, and its token endpoint, with Google's own client."""

import os
from typing import Any

from google.auth import identity_pool
from google.auth.transport.requests import Request
from google.oauth2.credentials import Credentials
from googleapiclient.discovery import build
from googleapiclient.errors import HttpError

from script import LEAST_LISTED, SETTINGS, ZONE, raises


def connect(token: str) -> Any:
    return build("dns", "v1", credentials=Credentials(token), client_options={"api_endpoint": SETTINGS["endpoint"]})


scopes = ["https://www.googleapis.com/auth/cloud-platform"]
login = identity_pool.Credentials.from_file(os.environ["GOOGLE_APPLICATION_CREDENTIALS"], scopes=scopes)
login.refresh(Request())
dns, project = connect(login.token), SETTINGS["project"]
[found] = dns.managedZones().list(project=project, dnsName=f"{ZONE}.").execute()["managedZones"]
zone = {"project": project, "managedZone": found["name"]}


def change(deletions: list[Any], additions: list[Any]) -> None:
    assert dns.changes().create(**zone, body={"deletions": deletions, "additions": additions}).execute()["id"]


def record(kind: str, data: str) -> dict[str, Any]:
    return {"name": f"{kind.lower()}.{ZONE}.", "type": kind, "ttl": 60, "rrdatas": [data]}


one, two, mail = record("A", "192.0.2.1"), record("A", "192.0.2.2"), record("MX", "10 mx.example.net.")
for new in [
    one,
    record("AAAA", "2001:db8::1"),
    record("CNAME", "lb.example.net."),
    mail,
    record("PTR", "a.example.net."),
    record("SRV", "1 2 3 a.example.net."),
    record("TXT", '"v=spf1 -all"'),
    record("CAA", '0 issue "ca.example.net"'),
    record("NS", "ns.example.net."),
]:
    change([], [new])
sets = dns.resourceRecordSets()
listed, request = [], sets.list(**zone)
while request:
    page = request.execute()
    listed += page["rrsets"]
    request = sets.list_next(request, page)
assert len(listed) >= LEAST_LISTED
assert sets.list(**zone, name=one["name"]).execute()["rrsets"][0]["rrdatas"] == one["rrdatas"]
change([one], [two])
change([two], [])

with raises(HttpError, "404", "deletions[0]"):
    change([two], [])
with raises(HttpError, "412", "conditionNotMet"):
    change([{**mail, "ttl": 61}], [])
with raises(HttpError, "409", "alreadyExists"):
    change([], [mail])
with raises(HttpError, "403", "quotaExceeded"):
    change([], [{**one, "rrdatas": [f"192.0.2.{number}" for number in range(101)]}])
