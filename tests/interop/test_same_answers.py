"""The test node answers as a real CometBFT node does, when both serve the same blocks."""

import asyncio
import json
import re

import aiohttp

from harness import wait_until
from node import ALICE, BOB, Token, Tx, raw_events

TXS = "tm.event='Tx'"

# Members whose values belong to one node or one moment. Only their types are compared.
OWN = re.compile(
    r"(?!data_hash$).*_hash|.*time|.*address|block_size|last_height|latest_block_height"
    r"|node_info|validator_info|.*block_id"
)
SECRET_FORK_ONLY = ("encrypted_random", "implicit_hash")


def comparable(value, own=False):
    if isinstance(value, dict):
        return {
            name: comparable(item, own or bool(OWN.fullmatch(name)))
            for name, item in value.items()
            if name not in (*SECRET_FORK_ONLY, "signatures")
        }
    if isinstance(value, list):
        return [comparable(item, own) for item in value]
    if own:
        return type(value).__name__
    if isinstance(value, str):
        # What follows is the wording of Go's JSON parser.
        value = "".join(value.partition("error unmarshaling request")[:2])
        return re.sub(r"(blockchain height|max height) \d+$", r"\1 TIP", value)
    return value


def call(method, params=None, identifier=1):
    return {"jsonrpc": "2.0", "id": identifier, "method": method, "params": params or {}}


async def over_http(url, request):
    """A GET for a path, a POST for anything else."""
    async with aiohttp.ClientSession() as http:
        if isinstance(request, str):
            response = await http.get(url + request)
        else:
            body = request if isinstance(request, bytes) else json.dumps(request)
            response = await http.post(url, data=body)
        is_json = response.content_type == "application/json"
        return response.status, comparable(await response.json()) if is_json else None


async def over_socket(url, requests):
    async with aiohttp.ClientSession() as http, http.ws_connect(url) as socket:
        answers = []
        for request in requests:
            await socket.send_json(request)
            answers.append(comparable(await socket.receive_json(timeout=60)))
        return answers


def assert_same(comet, node, requests):
    for request in requests:
        real, ours = (asyncio.run(over_http(url, request)) for url in (comet.url, node.rpc.url))
        assert ours == real, f"{request}\n{real}\n{ours}"


def sample_txs(chain):
    token = Token(chain)
    transfer = token.transfer(BOB, ALICE, 5)
    return transfer, Tx(transfer, fail=True), raw_events(("wasm", [("a<b", "c&d")]))


def test_http(comet, chain, node):
    comet.start()
    comet.wait_height(25)
    block = comet.commit(*sample_txs(chain))
    full, search = {"height": str(block.height)}, {"query": f"tx.height={block.height}"}
    wait_until(
        lambda: asyncio.run(over_http(comet.url, call("tx_search", search)))[1]["result"]["txs"]
    )
    reads = ("header", "block", "block_results")
    heights = (full, {"height": "5"}, {"height": "0"}, {"height": "999999"}, {"height": 5}, ["5"])
    ranges = ((2, 4), (1, block.height), (999998, 999999), (9, 8), (-1, 5))
    searches = (
        search,
        search | {"page": "2", "per_page": "2"},
        search | {"page": "3", "per_page": "2"},
        search | {"order_by": "desc", "per_page": "1000", "prove": False},
        search | {"order_by": "up"},
        search | {"page": 1},
        {"query": "tx.height=5"},
        {"query": f"tx.height>=5 AND message.sender='{BOB}'"},
        {"query": f"tx.hash='{block.txs[0].hash}'"},
        {"query": TXS},
        {"query": "wasm.snip52:AbC+/= EXISTS"},
        {"query": "a" * 513},
    )
    requests = [
        *(call(method, height) for method in reads for height in heights),
        *(call("blockchain", {"minHeight": str(a), "maxHeight": str(b)}) for a, b in ranges),
        *(call("tx_search", params) for params in searches),
        *map(call, ("health", "status", "no_such_method", "subscribe")),
        call("health", identifier="text"),
        call("health", identifier=None),
        *([call("health", identifier=n) for n in range(count)] for count in (1, 10, 11)),
        [call("health"), call("header", {"height": "0"}, 2)],
        b" " * 1_000_001,
        *("/", "/health", "/header?height=5", "/header?height=0", "/websocket", "/no/such/path"),
        f'/tx_search?query="tx.height={block.height}"&per_page=1',
        "/registration/v1beta1/tx-key",
    ]
    assert_same(comet, node, requests)


def test_pruned_and_bare_node(comet, chain, node):
    comet.start("-indexer", "null", "-discard-results")
    comet.wait_height(12)
    comet.retain = node.faults.earliest = 7
    node.faults.indexer, node.faults.discard_results = False, True
    wait_until(lambda: comet.sync_info()["earliest_block_height"] == "7")
    requests = [
        call("status"),
        *(call(method, {"height": "3"}) for method in ("header", "block", "block_results")),
        call("block_results", {"height": "8"}),
        call("blockchain", {"minHeight": "2", "maxHeight": "4"}),
        call("blockchain", {"minHeight": "2", "maxHeight": "9"}),
        call("tx_search", {"query": "tx.height=8"}),
    ]
    assert_same(comet, node, requests)


def test_websocket_requests(comet, node):
    comet.start()
    quiet = [{"query": f"tm.event='Tx' AND wasm.key='{n}'"} for n in range(6)]
    requests = [
        call("unsubscribe_all"),
        call("subscribe", quiet[0]),
        call("subscribe", quiet[0]),
        call("unsubscribe", quiet[1]),
        call("subscribe", {"query": "wasm.snip52:#chan EXISTS"}),
        call("subscribe", {"query": "a" * 513}),
        *(call("subscribe", each) for each in quiet[1:]),
        call("unsubscribe", quiet[1]),
        call("unsubscribe_all"),
        call("header", {"height": "2"}, "text"),
        call("header", {"height": 2}),
        call("no_such_method"),
        [call("health")],
    ]
    real, ours = (asyncio.run(over_socket(url, requests)) for url in (comet.ws_url, node.ws_url))
    assert ours == real


def test_event_frames(comet, chain, node):
    async def frames(url, query, count):
        async with aiohttp.ClientSession() as http, http.ws_connect(url) as socket:
            await socket.send_json(call("subscribe", {"query": query}))
            texts = [await socket.receive_str(timeout=60)]
            subscribed.append(url)
            texts += [await socket.receive_str(timeout=60) for _ in range(count)]
            return [text.strip() for text in texts if "tendermint/event" in text]

    async def both(query, count):
        return await asyncio.gather(*(frames(u, query, count) for u in (comet.ws_url, node.ws_url)))

    def commit():
        wait_until(lambda: len(subscribed) == 2)
        comet.commit(*sample_txs(chain))

    async def tx_frames():
        return (await asyncio.gather(both(TXS, 3), asyncio.to_thread(commit)))[0]

    subscribed = []
    comet.start()
    real, ours = asyncio.run(tx_frames())
    # Byte for byte, up to the flattened map, whose order Go leaves to chance.
    assert [text.partition(',"events":{')[0] for text in ours] == [
        text.partition(',"events":{')[0] for text in real
    ]
    assert list(map(json.loads, ours)) == list(map(json.loads, real))

    real, ours = asyncio.run(both("tm.event='NewBlockHeader'", 1))
    assert comparable(json.loads(ours[0]), own=True) == comparable(json.loads(real[0]), own=True)
