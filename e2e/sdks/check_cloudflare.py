"""Drives the stand-in for Cloudflare with Cloudflare's own SDK."""

from typing import Any

import cloudflare

from script import LEAST_LISTED, SETTINGS, TOKEN, ZONE, raises

client = cloudflare.Cloudflare(api_token=TOKEN, base_url=SETTINGS["endpoint"])
zone = client.zones.list(name=ZONE).result[0].id


def batch(**operations: Any) -> Any:
    return client.dns.records.batch(zone_id=zone, **operations)


def record(kind: str, **fields: Any) -> dict[str, Any]:
    return {"name": f"{kind.lower()}.{ZONE}", "type": kind, "ttl": 60, **fields}


address = record("A", content="192.0.2.1", proxied=False)
for new in [
    address,
    record("AAAA", content="2001:db8::1", proxied=False),
    record("CNAME", content="lb.example.net", proxied=False),
    record("MX", content="mx.example.net", priority=10),
    record("PTR", content="a.example.net"),
    record("SRV", data={"priority": 1, "weight": 2, "port": 3, "target": "a.example.net"}),
    record("TXT", content='"v=spf1 -all"'),
    record("CAA", data={"flags": 0, "tag": "issue", "value": "ca.example.net"}),
    record("NS", content="ns.example.net"),
]:
    assert batch(posts=[new]).posts[0].name == new["name"]
assert len(list(client.dns.records.list(zone_id=zone, per_page=1000))) >= LEAST_LISTED
[stored] = client.dns.records.list(zone_id=zone, name={"exact": f"a.{ZONE}"}, per_page=1000)
assert batch(patches=[{**address, "id": stored.id, "content": "192.0.2.2"}]).patches[0].content == "192.0.2.2"
batch(deletes=[{"id": stored.id}])
usage = client.dns.usage.zone.get(zone_id=zone)
assert usage is not None and usage.record_usage == 8

with raises(cloudflare.NotFoundError, "81044"):
    batch(deletes=[{"id": stored.id}])
with raises(cloudflare.BadRequestError, "81058"):
    batch(posts=[address, address])
with raises(cloudflare.BadRequestError, "9003"):
    batch(posts=[record("A", content="10.0.0.1", proxied=True)])
with raises(cloudflare.PermissionDeniedError, "Invalid access token"):
    client.with_options(api_token="wrong").zones.list()
