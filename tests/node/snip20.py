"""A SNIP-20 token that behaves as the reference implementation does."""

from dataclasses import dataclass

from . import snip20_channels as channels
from .contract import ContractError, PanicError, execute, required
from .crypto import derive
from .encoding import compact
from .notifier import Notifier
from .viewers import PrivateContract


@dataclass(frozen=True)
class Movement:
    """One row of the history. `owner` or `recipient` is None where tokens appear or vanish."""

    serial: int
    height: int
    txhash: str
    action: str
    sender: str
    owner: str | None
    recipient: str | None
    amount: int
    memo: str | None
    owner_balance: int

    @property
    def memo_length(self):
        return len((self.memo or "").encode())

    def parties(self):
        return {
            "transfer": {"from": self.owner, "sender": self.sender, "recipient": self.recipient},
            "mint": {"minter": self.sender, "recipient": self.recipient},
            "burn": {"burner": self.sender, "owner": self.owner},
        }.get(self.action, {})

    def listed_for(self):
        """Whose histories show the row: a self-transfer twice, a spender or minter once."""
        accounts = [account for account in (self.owner, self.recipient) if account]
        stands_apart = self.sender != (self.owner or self.recipient)
        return [*accounts, self.sender] if stands_apart else accounts


def history_page(newest_first, arguments):
    """The rows that a query asks for, and their total."""
    size = required(arguments, "page_size")
    if not size:
        raise ContractError("invalid page size")
    start = (arguments.get("page") or 0) * size
    if start > len(newest_first):
        raise PanicError
    return newest_first[start : start + size], len(newest_first)


class TokenQueries(PrivateContract):
    """How every token answers, given its `balance` and `history`."""

    reply_block = 256

    def private_queries(self):
        return {
            "balance": (self._balance, "balance"),
            "transaction_history": (self.history, "history"),
            "transfer_history": (self._transfer_history, None),
            "legacy_transaction_history": (self._legacy_history, "history"),
        }

    def wrong_key(self):
        text = "Wrong viewing key for this address or viewing key not set"
        return {"viewing_key_error": {"msg": text}}

    def error_text(self, error):
        """A JSON string without its quotes."""
        return compact(error.display())[1:-1]

    def _balance(self, context, account, arguments):
        return {"balance": {"amount": str(self.balance(account, context.height))}}

    def _transfer_history(self, context, account, arguments):
        raise ContractError("`transfer_history` query is UNSUPPORTED")

    def _legacy_history(self, context, account, arguments):
        rows, total = history_page(self.load_all(context, "legacy", account)[::-1], arguments)
        return {"legacy_transaction_history": {"txs": rows, "total": total}}


class Token(Notifier, TokenQueries):
    """Anyone may mint. Every account opens with a billion tokens, unless told otherwise.

    Set on an instance:
    `migrated`, to have the opening balances come from before a migration;
    `amount_limit = 2**64`, to refuse larger amounts as sSCRT does;
    `total_supply`, to make it public.
    """

    migrated = False
    amount_limit = 2**128
    total_supply = None

    def __init__(self, chain, symbol="sSCRT", decimals=6, opening_balance=None):
        super().__init__(chain, channels.ROWS)
        self.symbol, self.decimals = symbol, decimals
        self.opening_balance = 10 ** (decimals + 9) if opening_balance is None else opening_balance

    def balance(self, account, height=None):
        return self.load(self.at(height), "balance", account, default=self.opening_balance)

    def movements(self, account):
        """The account's history, oldest first, with each row once."""
        rows = self.load_all(self.at(), "history", account)
        return list(dict.fromkeys(row for row in rows if isinstance(row, Movement)))

    @execute
    def transfer(self, context, recipient, amount, memo=None):
        move = self._move(context, "transfer", context.sender, recipient, amount, memo)
        return self._recvd(context, move) + self._spent(context, [move])

    @execute
    def transfer_from(self, context, owner, recipient, amount, memo=None):
        move = self._move_for(context, "transfer", owner, recipient, amount, memo)
        return self._recvd(context, move) + self._spent(context, [move])

    @execute
    def batch_transfer(self, context, actions):
        """Each action is (recipient, amount) or (recipient, amount, memo)."""
        moves = [self._move(context, "transfer", context.sender, *action) for action in actions]
        return moves and self._multirecvd(context, moves) + self._spent(context, moves)

    @execute
    def batch_transfer_from(self, context, actions):
        """Each action is (owner, recipient, amount), with an optional memo."""
        moves = [self._move_for(context, "transfer", *action) for action in actions]
        return self._multirecvd(context, moves) + self._multispent(context, moves)

    @execute
    def mint(self, context, recipient, amount, memo=None):
        return self._recvd(context, self._move(context, "mint", None, recipient, amount, memo))

    @execute
    def batch_mint(self, context, actions):
        moves = [self._move(context, "mint", None, *action) for action in actions]
        return self._multirecvd(context, moves)

    @execute
    def burn(self, context, amount, memo=None):
        move = self._move(context, "burn", context.sender, None, amount, memo)
        return self._spent(context, [move])

    @execute
    def burn_from(self, context, owner, amount, memo=None):
        return self._spent(context, [self._move_for(context, "burn", owner, None, amount, memo)])

    @execute
    def batch_burn_from(self, context, actions):
        """Each action is (owner, amount). The reference token tells the burner, not the owners."""
        moves = [self._move_for(context, "burn", owner, None, amount) for owner, amount in actions]
        return self._multispent(context, moves, told=context.sender)

    @execute
    def deposit(self, context, amount):
        self._move(context, "deposit", None, context.sender, amount)

    @execute
    def redeem(self, context, amount):
        self._move(context, "redeem", context.sender, None, amount)

    @execute
    def increase_allowance(self, context, spender, amount, expiration=None):
        """A negative amount decreases it."""
        key = ("allowance", context.sender, spender)
        total = max(0, self.load(context, *key, default=0) + amount)
        self.save(context, *key, value=total)
        plaintext = channels.allowance(total, context.sender, expiration)
        return self._tell(context, spender, "allowance", plaintext)

    @execute
    def set_notifications(self, context, enabled):
        self.save(context, "silent", value=not enabled)

    @execute
    def settle(self, context, account):
        """What a stranger's transfer does when it pushes the account out of the write buffer."""
        self._settle(context, account)

    @execute
    def add_row(self, context, account, legacy=False, **members):
        """Puts any row into the account's history, or into that from before the migration."""
        row = self._any_row(context.height, (context.txhash, repr(members)), {}, 1) | members
        self.save(context, "legacy" if legacy else "history", account, value=row)

    def _settle(self, context, account):
        if self.migrated and self.opening_balance and not self.load(context, "settled", account):
            self.save(context, "settled", account, value=context.height)

    def _move_for(self, context, action, owner, recipient, amount, memo=None):
        key = ("allowance", owner, context.sender)
        allowed = self.load(context, *key, default=0)
        if not allowed or allowed < amount:
            raise ContractError(f"insufficient allowance: allowance={allowed}, required={amount}")
        self.save(context, *key, value=allowed - amount)
        move = self._move(context, action, owner, recipient, amount, memo)
        if owner == context.sender:
            self.save(context, "history", owner, value=move)
        return move

    def _move(self, context, action, owner, recipient, amount, memo=None):
        if amount >= self.amount_limit:
            raise ContractError("amount is too large")
        self._settle(context, owner or context.sender)
        left = self._credit(context, owner, -amount) if owner else 0
        if recipient:
            self._credit(context, recipient, amount)
        serial = self.load(context, "serial", default=0) + 1
        self.save(context, "serial", value=serial)
        place = (serial, context.height, context.txhash)
        move = Movement(*place, action, context.sender, owner, recipient, amount, memo, left)
        for account in move.listed_for():
            self.save(context, "history", account, value=move)
        return move

    def _credit(self, context, account, amount):
        balance = self.balance(account, context.height)
        if balance + amount < 0:
            raise ContractError(f"insufficient funds: balance={balance}, required={-amount}")
        self.save(context, "balance", account, value=balance + amount)
        return balance + amount

    def _tell(self, context, account, channel, plaintext):
        silent = self.load(context, "silent")
        return [] if silent else [self.direct(context, account, channel, plaintext)]

    def _tell_group(self, context, channel, packets):
        return [] if self.load(context, "silent") else [self.group(context, channel, packets)]

    def _recvd(self, context, move):
        plaintext = channels.recvd(move.amount, move.owner, move.memo_length)
        return self._tell(context, move.recipient, "recvd", plaintext)

    def _spent(self, context, moves):
        total = sum(move.amount for move in moves)
        plaintext = channels.spent(total, len(moves), moves[0].recipient, moves[-1].owner_balance)
        return self._tell(context, moves[0].owner, "spent", plaintext)

    def _multirecvd(self, context, moves):
        def packet(move):
            is_owner = move.owner in (None, move.sender)
            return channels.multirecvd(move.amount, move.owner, bool(move.memo), is_owner)

        return self._tell_group(context, "multirecvd", [(m.recipient, packet(m)) for m in moves])

    def _multispent(self, context, moves, told=None):
        def packet(move):
            has_memo = bool(move.memo)
            return channels.multispent(move.amount, move.recipient, has_memo, move.owner_balance)

        packets = [(told or move.owner, packet(move)) for move in moves]
        return self._tell_group(context, "multispent", packets)

    def queries(self):
        return {"token_info": self._token_info, **super().queries()}

    def private_queries(self):
        return TokenQueries.private_queries(self) | super().private_queries()

    def _token_info(self, context, arguments):
        info = {"name": f"Test {self.symbol}", "symbol": self.symbol, "decimals": self.decimals}
        supply = None if self.total_supply is None else str(self.total_supply)
        return {"token_info": {**info, "total_supply": supply}}

    def history(self, context, account, arguments):
        rows = self.load_all(context, "history", account)[::-1]
        if settled := self.load(context, "settled", account):
            rows.append(self._any_row(settled, account, {"migration": {}}, self.opening_balance))
        page, total = history_page(rows, arguments)
        page = [self._history_row(row) if isinstance(row, Movement) else row for row in page]
        return {"transaction_history": {"txs": page, "total": total}}

    def _history_row(self, move):
        row = self._any_row(move.height, move.serial, {move.action: move.parties()}, move.amount)
        if move.action == "deposit":
            row["coins"]["denom"] = "uscrt"
        return row if move.memo is None else row | {"memo": move.memo}

    def _any_row(self, height, serial, action, amount):
        return {
            "id": int.from_bytes(derive("row", self.address, serial, size=8), "big") >> 11,
            "action": action,
            "coins": {"denom": self.symbol, "amount": str(amount)},
            "block_time": self.chain.time(min(height, self.chain.height)),
            "block_height": height,
        }
