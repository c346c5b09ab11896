"""CometBFT's RPC port: JSON-RPC by POST and GET, and the way to the WebSocket."""

import json

from .methods import RpcError
from .port import Port, Reply, json_reply, text_reply

MAX_BODY = 1_000_000


def envelope(identifier, **outcome):
    return {"jsonrpc": "2.0", **({} if identifier is None else {"id": identifier}), **outcome}


def parse_error(reason):
    return envelope(None, error=RpcError(reason, -32700, "Parse error. Invalid JSON").error)


def invalid_request(reason):
    return envelope(None, error=RpcError(reason, -32600, "Invalid Request").error)


def _messages(body):
    """The requests of a POST body. Raises ValueError."""
    value = json.loads(body)
    messages = value if isinstance(value, list) else [value]
    if not all(isinstance(message, dict) for message in messages):
        raise ValueError("cannot unmarshal into Go value of type types.RPCRequest")
    return messages


def _unquoted(arguments):
    return {name: value.strip('"') for name, value in arguments.items()}


class Rpc(Port):
    @property
    def faults(self):
        return self.endpoint.faults.rpc

    def calls(self, method=None):
        """The (method, params) of every call so far, over HTTP and WebSockets."""
        every = [call for request in list(self.requests) for call in request.calls]
        return [call for call in every if method in (None, call[0])]

    def describe(self, request):
        method = request.path.rpartition("/")[2]
        if method in self.endpoint.methods.ORDER:
            request.calls = [(method, _unquoted(request.arguments))]
            return
        try:
            request.calls = [(m.get("method"), m.get("params")) for m in _messages(request.body)]
        except ValueError:
            request.calls = []

    async def answer(self, path, request, http):
        if path == "/websocket":
            return await self.endpoint.feed.serve(request, http)
        if path[1:] in self.endpoint.methods.ORDER:
            answer = self._call(-1, *request.calls[0])
            return json_reply(answer, 500 if "error" in answer else 200)
        if path not in ("", "/"):
            return text_reply("404 page not found", 404)
        if not request.body:
            return Reply(
                b"<html><body><br>Available endpoints:<br></body></html>", 200, "text/html"
            )
        return self._post(request.body)

    def _post(self, body):
        if len(body) > MAX_BODY:
            reason = "error reading request body: http: request body too large"
            return json_reply(invalid_request(reason), 400)
        try:
            messages = _messages(body)
        except ValueError as error:
            return json_reply(parse_error(f"error unmarshaling request: {error}"), 500)
        limit = self.endpoint.faults.max_batch
        if len(messages) > limit:
            reason = f"batch request exceeds maximum ({limit}) allowed number of requests"
            return json_reply(invalid_request(reason))
        answers = [
            self._call(message["id"], message.get("method"), message.get("params"))
            for message in messages
            if message.get("id") is not None
        ]
        if not answers:
            return Reply(b"")
        return json_reply(answers if len(answers) > 1 else answers[0])

    def _call(self, identifier, method, params):
        try:
            return envelope(identifier, result=self.endpoint.methods.call(method, params))
        except RpcError as failure:
            return envelope(identifier, error=failure.error)
