"""http_request, against loopback servers that these tests start."""

import gzip
import itertools
import os
import ssl
import time
import zlib

import pytest
import trustme
from scripted import Raw, serve
from workspace_tools import ROOT, make_folders, peak_memory, switch_on, use


@pytest.fixture(autouse=True)
def folders(isolated):
    make_folders()


@pytest.fixture
def sites():
    """Two loopback sites, of which only the first is allowed."""
    seen = []

    def respond(request, body):
        seen.append((request.command, request.path, request.headers["X-Token"], body))
        route, _, target = request.path[1:].partition("?")
        if route.isdigit():
            return Raw(status=int(route), headers={"Location": target or request.path})
        pieces = {
            "endless": itertools.repeat(b"x" * 65536, 100_000),
            "drip": (time.sleep(0.02) or b"x" for _ in range(1000)),
        }
        return Raw(pieces.get(route, "你好".encode("gbk")), 404, "text/plain; charset=gbk")

    with serve(respond) as first, serve(respond) as second:
        switch_on("--allow-host", first.removeprefix("http://"))
        yield first, second, seen


@pytest.mark.parametrize("method", "GET HEAD POST PUT DELETE OPTIONS".split())
def test_a_request(sites, method):
    url, _, seen = sites
    got = use(
        "http_request", url=f"{url}/中?a=b c", method=method, headers={"X-Token": "t"}, body="中"
    )
    assert seen == [(method, "/%E4%B8%AD?a=b%20c", "t", "中".encode())]
    assert (got["status"], got["body"]) == (404, "" if method == "HEAD" else "你好")
    assert "Content-Type: text/plain" in got["headers"]


def test_other_hosts_schemes_and_methods_are_refused(sites):
    first, second, seen = sites
    file = (ROOT / "a.txt").absolute().as_uri()
    tricks = [f"{first}@{second.removeprefix('http://')}", first.replace("127.0.0.1", "localhost")]
    for url in [second, file, first.replace("http", "ftp"), *tricks]:
        assert "PermissionError" in use("http_request", url=url)
        assert "PermissionError" in use("http_request", url=f"{first}/302?{url}")
    assert "PermissionError" in use("http_request", url=first, headers={"HOST": "localhost"})
    assert "must be one of" in use("http_request", url=first, method="TRACE")
    assert len(seen) == 5 and all(path.startswith("/302?") for _, path, *_ in seen)


def test_redirects(sites):
    first, second, seen = sites
    switch_on("--allow-host", "127.0.0.1")
    post = dict(method="POST", headers={"X-Token": "t"}, body="b")
    use("http_request", url=f"{first}/307?/same", **post)
    use("http_request", url=f"{first}/303?{second}/other", **post)
    assert seen[1::2] == [("POST", "/same", "t", b"b"), ("GET", "/other", None, b"")]
    assert "more than 5 redirects" in use("http_request", url=f"{first}/302")


def test_endless_and_dripping_replies_are_bounded(sites):
    result, peak = peak_memory(lambda: use("http_request", url=f"{sites[0]}/endless"))
    assert result["body"] == "x" * 20_000 + "\n[cut after 20000 bytes]" and peak < 2_000_000
    switch_on("--allow-host", "127.0.0.1", "--timeout", "0.2")
    assert "timed out" in use("http_request", url=f"{sites[0]}/drip")


def fetch(raw, tls=None, timeout="30"):
    with serve(raw if callable(raw) else lambda *_: raw, tls=tls) as url:
        switch_on("--allow-host", url.partition("//")[2], "--timeout", timeout)
        return use("http_request", url=url)


def packed(data, coding="gzip"):
    return Raw(data, headers={"Content-Encoding": coding})


@pytest.mark.parametrize("coding, pack", [("gzip", gzip.compress), ("deflate", zlib.compress)])
def test_a_compressed_body_is_unpacked(coding, pack):
    result = fetch(packed(pack("你好".encode()), coding))
    assert result["body"] == "你好" and "note" not in result


def test_a_gzip_bomb_is_bounded():
    bomb = packed(gzip.compress(b"x" * 50_000_000))
    fetch(Raw())
    result, peak = peak_memory(lambda: fetch(bomb))
    assert result["body"] == "x" * 20_000 + "\n[cut after 20000 bytes]" and peak < 8_000_000


@pytest.mark.parametrize(
    "raw, body, note",
    [
        (Raw("你好".encode(), 200, "text/plain; charset=nonsense"), "你好", None),
        (Raw(b"a\xffb", 200, "text/plain; charset=nonsense"), "a\ufffdb", "did not decode"),
        (Raw(b"ab", 200, "text/plain; charset=hex"), "", "did not decode"),
        (Raw("中".encode() * 7000), "中" * 6666 + "\n[cut after 20000 bytes]", None),
        (Raw([b"ab"], headers={"Content-Length": 9}), "ab\n[cut after 2 bytes]", "broke off"),
        (packed(b"not gzip"), "\n[cut after 0 bytes]", "did not decompress"),
        (packed(b"\x8b\x00", "unheard-of"), "\ufffd\x00", "did not decode"),
        (packed(b"x", "gzip, gzip"), "\n[cut after 0 bytes]", "more than once"),
    ],
    ids=range(8),
)
def test_an_odd_body_keeps_its_response_and_says_what_is_wrong(raw, body, note):
    result = fetch(raw)
    assert (result["status"], result["body"]) == (200, body)
    assert note in result["note"] if note else "note" not in result


def test_it_names_itself_and_uses_no_proxy():
    with serve(lambda *_: Raw(b"the proxy")) as proxy:
        os.environ.update(HTTP_PROXY=proxy, ALL_PROXY=proxy)
        result = fetch(lambda request, _: Raw(request.headers["User-Agent"].encode()))
    assert result["body"] == "mini-agent"


@pytest.fixture
def certify():
    authority = trustme.CA()
    authority.cert_pem.write_to_path("authority.pem")
    os.environ["SSL_CERT_FILE"] = os.path.abspath("authority.pem")

    def certify(name="127.0.0.1", by=authority):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        by.issue_cert(name).configure_cert(context)
        return context

    return certify


def test_https_needs_a_trusted_certificate_for_that_host(certify):
    assert fetch(Raw(b"hello"), certify())["body"] == "hello"
    assert "CERTIFICATE_VERIFY_FAILED" in fetch(Raw(), certify(by=trustme.CA()))
    assert "CERTIFICATE_VERIFY_FAILED" in fetch(Raw(), certify("other.test"))


@pytest.mark.parametrize("secure", [False, True])
@pytest.mark.parametrize("start", [b"X-Slow: ", b"\r\n", b"Content-Length: 9999\r\n\r\n"])
def test_the_timeout_is_for_the_whole_request(start, secure, certify):
    finished = []

    def drip(request, body):
        request.wfile.write(b"HTTP/1.1 200 OK\r\n" + start)
        for _ in range(500):
            request.wfile.write(b"x")
            time.sleep(0.02)
        finished.append(True)
        return Raw()

    assert "timed out" in fetch(drip, certify() if secure else None, timeout="0.3")
    assert not finished
