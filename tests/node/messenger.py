"""The counter-mode reference contract."""

import cbor2

from .contract import execute, required
from .encoding import b64, canonical
from .notifier import Notifier

ROWS = [
    {"channel": "message", "mode": "counter", "cddl": "message=[sender:bstr,message:tstr]"},
    {
        "channel": "reaction",
        "mode": "counter",
        "cddl": "reaction=[sender:bstr,message_hash:bstr,reaction:tstr]",
    },
]


def payload(*fields):
    """Byte strings go out as arrays of small integers, and the whole is padded."""
    text = cbor2.dumps([list(each) if isinstance(each, bytes) else each for each in fields])
    return text + bytes(-len(text) % 256)


class Messenger(Notifier):
    """With `spec_form`, it takes `channels`, gives `mode` and has the hash in its AAD."""

    def __init__(self, chain, spec_form=False):
        super().__init__(chain, ROWS)
        self._spec_form = spec_form

    @execute
    def message(self, context, recipient, *texts):
        """One notification, and one counter, for each text."""
        sender = canonical(context.sender)
        return [self.direct(context, recipient, "message", payload(sender, t)) for t in texts]

    @execute
    def react(self, context, recipient, reaction, message_hash=bytes(32)):
        plaintext = payload(canonical(context.sender), message_hash, reaction)
        return [self.direct(context, recipient, "reaction", plaintext)]

    def aad(self, context):
        return super().aad(context) if self._spec_form else f"{context.height}:{context.sender}"

    def check_form(self, name, arguments):
        required(arguments, "channels" if self._spec_form else "channel")

    def private_queries(self):
        return {"channel_info": (self.channel_info if self._spec_form else self._single, "owner")}

    def _single(self, context, account, arguments):
        channel = arguments["channel"]
        info = {
            "channel": channel,
            "seed": b64(self.seed(account, context.height)),
            **self.counter_fields(context, account, channel),
            "as_of_block": str(context.height),
            "cddl": self.rows(context).get(channel, {}).get("cddl"),
        }
        return {"channel_info": info}
