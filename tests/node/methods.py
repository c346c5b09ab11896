"""The RPC methods that read blocks."""

import re

from . import query
from .chain import block_id
from .crypto import derive
from .encoding import b64

MAX_METAS = 20
MAX_QUERY_LENGTH = 512
VERSION = "0.38.23"


class RpcError(Exception):
    def __init__(self, data, code=-32603, message="Internal error"):
        super().__init__(data)
        self.error = {"code": code, "message": message, **({"data": data} if data else {})}


class BadParams(RpcError):
    def __init__(self, reason):
        self.reason = f"error converting json params to arguments: {reason}"
        super().__init__(self.reason, -32602, "Invalid params")


def _integer(params, name, default=None):
    value = params.get(name)
    if value is None:
        return default
    if not isinstance(value, str):
        raise BadParams(f'invalid 64-bit integer encoding "{value}", expected string')
    if not re.fullmatch(r"-?\d+", value):
        raise BadParams(f"invalid character {value[:1]!r} looking for beginning of value")
    return int(value)


def parse_query(text, prefix=""):
    if len(text) > MAX_QUERY_LENGTH:
        raise RpcError("maximum query length exceeded")
    try:
        return query.parse(text)
    except ValueError as error:
        raise RpcError(f"{prefix}{error}") from error


class Methods:
    """Each public method takes the named parameters; ORDER gives their positional form."""

    ORDER = {  # noqa: RUF012
        "health": (),
        "status": (),
        "header": ("height",),
        "block": ("height",),
        "block_results": ("height",),
        "blockchain": ("minHeight", "maxHeight"),
        "tx_search": ("query", "prove", "page", "per_page", "order_by"),
    }

    def __init__(self, endpoint):
        self._endpoint, self._chain = endpoint, endpoint.chain

    def call(self, method, params):
        if method not in self.ORDER:
            raise RpcError(None, -32601, "Method not found")
        if isinstance(params, list):
            names = self.ORDER[method]
            if len(params) != len(names):
                wanted = f"expected {len(names)} parameters ([{' '.join(names)}])"
                raise BadParams(f"{wanted}, got {len(params)}")
            params = dict(zip(names, params, strict=True))
        return getattr(self, method)(params or {})

    @property
    def _faults(self):
        return self._endpoint.faults

    @property
    def _base(self):
        return max(self._faults.earliest, self._chain.first_height)

    def _height(self, params):
        tip = self._endpoint.height
        height = _integer(params, "height", tip)
        if height <= 0:
            raise RpcError(f"height must be greater than 0, but got {height}")
        if height > tip:
            raise RpcError(
                f"height {height} must be less than or equal to the current blockchain height {tip}"
            )
        if height < self._base:
            raise RpcError(f"height {height} is not available, lowest height is {self._base}")
        return height

    def _thinned(self, method, items):
        if method in self._faults.empty:
            return []
        return items[:-1] if method in self._faults.short else items

    def health(self, params):
        return {}

    def status(self, params):
        sync_info = {}
        for end, height in (("latest", self._endpoint.height), ("earliest", self._base)):
            header = self._endpoint.header(height)
            sync_info |= {
                f"{end}_block_hash": block_id(height)["hash"],
                f"{end}_app_hash": header["app_hash"],
                f"{end}_block_height": str(height),
                f"{end}_block_time": header["time"],
            }
        return {
            "node_info": self.node_info(),
            "sync_info": {**sync_info, "catching_up": self._faults.catching_up},
            "validator_info": {
                "address": header["proposer_address"],
                "pub_key": {"type": "tendermint/PubKeyEd25519", "value": b64(derive("validator"))},
                "voting_power": "0",
            },
        }

    def node_info(self):
        return {
            "protocol_version": {"p2p": "8", "block": "11", "app": "0"},
            "id": derive("node", size=20).hex(),
            "listen_addr": "tcp://0.0.0.0:26656",
            "network": self._endpoint.chain_id,
            "version": VERSION,
            "channels": "40202122233038606100",
            "moniker": "test node",
            "other": {
                "tx_index": "on" if self._faults.indexer else "off",
                "rpc_address": "tcp://0.0.0.0:26657",
            },
        }

    def header(self, params):
        return {"header": self._endpoint.header(self._height(params))}

    def block(self, params):
        height = self._height(params)
        txs = self._thinned("block", self._endpoint.block(height).txs)
        commit = {"height": str(height - 1), "round": 0, "block_id": block_id(height - 1)}
        block = {
            "header": self._endpoint.header(height),
            "data": {"txs": [b64(tx.raw) for tx in txs]},
            "evidence": {"evidence": []},
            "last_commit": {**commit, "signatures": []},
        }
        return {"block_id": block_id(height), "block": block}

    def block_results(self, params):
        height = self._height(params)
        if self._faults.discard_results:
            raise RpcError("node is not persisting finalize block responses")
        if height > self._endpoint.height - self._faults.results_lag:
            raise RpcError(f"could not find results for height #{height}")
        txs = self._thinned("block_results", self._endpoint.block(height).txs)
        return {
            "height": str(height),
            "txs_results": [tx.result() for tx in txs] or None,
            "finalize_block_events": None,
            "validator_updates": None,
            "consensus_param_updates": None,
            "app_hash": b64(derive("app", height + 1)),
        }

    def blockchain(self, params):
        tip = self._endpoint.height
        low, high = _integer(params, "minHeight", 0), _integer(params, "maxHeight", 0)
        if low < 0 or high < 0:
            raise RpcError("heights must be non-negative")
        high = min(high or tip, tip)
        low = max(low, self._base, high - MAX_METAS + 1)
        if low > high:
            raise RpcError(f"min height {low} can't be greater than max height {high}")
        metas = [self._meta(height) for height in range(high, low - 1, -1)]
        return {"last_height": str(tip), "block_metas": self._thinned("blockchain", metas)}

    def _meta(self, height):
        txs = self._endpoint.block(height).txs
        return {
            "block_id": block_id(height),
            "block_size": str(600 + sum(len(tx.raw) for tx in txs)),
            "header": self._endpoint.header(height),
            "num_txs": str(len(txs)),
        }

    def tx_search(self, params):
        if not self._faults.indexer:
            raise RpcError("transaction indexing is disabled")
        found = self._thinned("tx_search", self._search(parse_query(params.get("query") or "")))
        order = params.get("order_by") or "asc"
        if order not in ("asc", "desc"):
            raise RpcError("expected order_by to be either `asc` or `desc` or empty")
        page, size = _integer(params, "page", 1), _integer(params, "per_page", 0)
        size = min(size, 100) if size > 0 else 30
        pages = max(1, -(-len(found) // size))
        if not 1 <= page <= pages:
            raise RpcError(f"page should be within [1, {pages}] range, given {page}")
        chosen = (found[::-1] if order == "desc" else found)[(page - 1) * size : page * size]
        return {"txs": [self._index_row(tx) for tx in chosen], "total_count": str(len(found))}

    def _search(self, conditions):
        indexed = self._endpoint.height - self._faults.indexer_lag
        match conditions:
            case [("tx.height", "=", float(height))]:
                txs = self._endpoint.block(int(height)).txs
            case _:
                everything = ((tx, tx.flattened() | {"tm.event": []}) for tx in self._chain.txs())
                txs = [tx for tx, flattened in everything if query.matches(conditions, flattened)]
        return [tx for tx in txs if tx.height <= indexed]

    def _index_row(self, tx):
        height, result = tx.height, tx.result()
        if height in self._faults.overwritten:
            height += 1
            failure = {"code": 32, "codespace": "sdk", "log": "account sequence mismatch"}
            result |= {**failure, "data": None, "events": []}
        row = {"hash": tx.hash, "height": str(height), "index": tx.index, "tx_result": result}
        return {**row, "tx": b64(tx.raw)}
