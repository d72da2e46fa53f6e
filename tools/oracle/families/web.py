"""WebFetch against domain rules and the preapproved hosts, and WebSearch."""

from random import Random

from scenarios import Scenario, call

from families._common import MODES, settings

COUNT = 12

HOSTS = [
    "shop.test", "api.shop.test", "a.b.shop.test", "xshop.test", "shop.test.other.test", "shop.example", "other.test",
    "SHOP.test", "shop.test.", "shop.test:8443", "other.test@shop.test", "api-v2.shop.test", "bücher.test",
    "xn--bcher-kva.test", "docs.python.org", "DOCS.python.org", "a.docs.python.org",
    "go.dev", "vercel.com", "react.dev",
]  # fmt: skip
PATHS = ["", "/", "/a?b=shop.test", "/docs", "/docs/a", "/docsx", "/doc/a#b", "/docs/../a", "/docs%2fa"]
PATTERNS = [
    "shop.test", "*.shop.test", "shop.*", "*", "*.test", "*shop.test", "api*.shop.test", "*.*.shop.test", "Shop.Test",
    "shop.test.", "shop.test:8443", "https://shop.test", "shop.test/a", ".shop.test", "*.shop.*", "bücher.test",
    "xn--bcher-kva.test", "docs.python.org", "*.dev", "**.shop.test", "*.*", "other.test",
]  # fmt: skip
OTHERS = ["WebFetch", "WebFetch(*)", "WebFetch(shop.test)", "WebSearch", "WebSearch(*)", "WebSearch(query:b c)", "Web*"]


def scenario(rng: Random) -> Scenario:
    def rule(_: str) -> str:
        return rng.choice(OTHERS) if rng.random() < 0.2 else f"WebFetch(domain:{rng.choice(PATTERNS)})"

    urls = [f"{rng.choice(['https', 'https', 'http'])}://{host}{rng.choice(PATHS)}" for host in HOSTS]
    calls = [call("WebFetch", url=url, prompt="p") for url in urls]
    calls += [call("WebSearch", query=query) for query in ("a b", "b c", "shop.test", "b c d")]
    return {"settings": settings(rng, rule, rng.randint(1, 5)), "mode": rng.choice(MODES), "calls": calls}
