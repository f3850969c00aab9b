"""Drives the stand-in for Azure DNS or Azure Private DNS with Azure's own SDKs."""

from typing import Any

from azure.core import MatchConditions
from azure.core.exceptions import ClientAuthenticationError, HttpResponseError, ResourceNotFoundError
from azure.core.pipeline.policies import HeadersPolicy
from azure.mgmt import dns, privatedns

from script import LEAST_LISTED, SETTINGS, TOKEN, ZONE, raises

is_private = SETTINGS["private"]
zone = (SETTINGS["resourceGroup"], ZONE)
models: Any = privatedns.models if is_private else dns.models


def connect(token: str) -> Any:
    """The SDK's own policy sends no token without TLS."""
    client: Any = privatedns.PrivateDnsManagementClient if is_private else dns.DnsManagementClient
    policy = HeadersPolicy({"Authorization": f"Bearer {token}"})
    return client(
        object(), SETTINGS["subscriptionId"], base_url=SETTINGS["endpoint"], authentication_policy=policy
    ).record_sets


def place(kind: str) -> tuple[str, ...]:
    return (*zone, kind, kind.lower()) if is_private else (*zone, kind.lower(), kind)


def condition(etag: str | None) -> dict[str, Any]:
    if is_private:
        return {"etag": etag, "match_condition": MatchConditions.IfNotModified if etag else MatchConditions.IfMissing}
    return {"if_match": etag} if etag else {"if_none_match": "*"}


def put(kind: str, etag: str | None = None, **records: Any) -> str:
    if is_private:
        body = models.RecordSet(properties=models.RecordSetProperties(ttl=60, **records))
    else:
        body = models.RecordSet(ttl=60, **records)
    return str(sets.create_or_update(*place(kind), body, **condition(etag)).etag)


sets = connect(TOKEN)
first = put("A", a_records=[models.ARecord(ipv4_address="192.0.2.1")])
put("AAAA", aaaa_records=[models.AaaaRecord(ipv6_address="2001:db8::1")])
put("CNAME", cname_record=models.CnameRecord(cname="lb.example.net"))
put("MX", mx_records=[models.MxRecord(preference=10, exchange="mx.example.net")])
put("PTR", ptr_records=[models.PtrRecord(ptrdname="a.example.net")])
put("SRV", srv_records=[models.SrvRecord(priority=1, weight=2, port=3, target="a.example.net")])
put("TXT", txt_records=[models.TxtRecord(value=["v=spf1 -all"])])
if not is_private:
    put("CAA", caa_records=[models.CaaRecord(flags=0, tag="issue", value="ca.example.net")])
    put("NS", ns_records=[models.NsRecord(nsdname="ns.example.net")])
assert len(list((sets.list if is_private else sets.list_all_by_dns_zone)(*zone, top=1000))) >= LEAST_LISTED
assert sets.get(*place("A")).a_records[0].ipv4_address == "192.0.2.1"
second = put("A", first, a_records=[models.ARecord(ipv4_address="192.0.2.2")])
with raises(HttpResponseError, "PreconditionFailed"):
    sets.delete(*place("A"), **condition(first))
sets.delete(*place("A"), **condition(second))

with raises(ResourceNotFoundError):
    sets.get(*place("A"))
with raises(HttpResponseError, "more records"):
    put("A", a_records=[models.ARecord(ipv4_address=f"192.0.2.{number}") for number in range(21)])
with raises(ClientAuthenticationError, "InvalidAuthenticationToken"):
    connect("wrong").get(*place("MX"))
