"""Queries that need a viewing key or a SNIP-24 permit."""

import functools
import json
from datetime import datetime

from .contract import Contract, ContractError, ParseError, execute, required, variant
from .crypto import derive
from .encoding import b64, canonical
from .wallet import sign_doc, signer, verifies


def _seconds(text):
    try:
        return datetime.strptime(text, "%Y-%m-%dT%H:%M:%S.%f%z").timestamp()
    except ValueError as error:
        raise ContractError(f"Invalid datetime string: {text}") from error


def _check_scope(params, contract):
    tokens = params["allowed_tokens"]
    if "ANY_TOKEN" in tokens:
        if len(tokens) > 1:
            raise ContractError("Blanket permits cannot contain other allowed tokens")
        if not params.get("created"):
            raise ContractError("Blanket permits must have a `created` time")
    elif contract not in tokens:
        allowed = json.dumps(tokens)
        raise ContractError(
            f'Permit doesn\'t apply to token "{contract}", allowed tokens: {allowed}'
        )


def _check_dates(params, now):
    if params.get("created") and _seconds(params["created"]) > now:
        raise ContractError("Permit `created` after current block time")
    if params.get("expires") and _seconds(params["expires"]) <= now:
        raise ContractError("Permit has expired")


class PrivateContract(Contract):
    """Every account has a viewing key from the start."""

    permission_words = ("allowance", "balance", "history", "owner")

    def private_queries(self):
        """By name: a handler `(context, account, arguments)`, and the permission that it needs."""
        raise NotImplementedError

    def wrong_key(self):
        """The answer to a wrong viewing key, or its error."""
        raise ContractError("unauthorized")

    def check_form(self, name, arguments):
        """Raises the ParseError that a real contract gives before it looks at the credential."""

    def queries(self):
        keyed = {name: functools.partial(self._with_key, name) for name in self.private_queries()}
        return {**keyed, "with_permit": self._with_permit}

    def viewing_key(self, account, height=None):
        chosen = self.load(self.at(height), "viewing key", account)
        return chosen or "api_key_" + b64(derive("viewing key", self.address, account))

    @execute
    def set_viewing_key(self, context, key):
        self.save(context, "viewing key", context.sender, value=key)

    @execute
    def revoke_permit(self, context, name="test"):
        self.save(context, "revoked", context.sender, name, value=True)

    @execute
    def revoke_all_permits(self, context):
        self.save(context, "all revoked", context.sender, value=True)

    def _with_key(self, name, context, arguments):
        self.check_form(name, arguments)
        viewer = required(arguments, "viewer") if name == "channel_info" else arguments
        key = required(viewer, "viewing_key" if name == "channel_info" else "key")
        account = required(viewer, "address")
        try:
            canonical(account)
        except ValueError as error:
            raise ContractError(f"addr_validate errored: {error}") from error
        if account != account.lower():
            raise ContractError("addr_validate errored: Address is not normalized")
        if key != self.viewing_key(account, context.height):
            return self.wrong_key()
        return self.private_queries()[name][0](context, account, arguments)

    def _with_permit(self, context, message):
        name, arguments = variant(required(message, "query"), self.private_queries())
        self.check_form(name, arguments)
        permit = required(message, "permit")
        account = self._permit_account(context, permit)
        handler, needed = self.private_queries()[name]
        granted = permit["params"]["permissions"]
        as_owner = "owner" in granted and not name.startswith("legacy_")
        if needed and needed not in granted and not as_owner:
            raise self.no_permission(needed, ", ".join(each.capitalize() for each in granted))
        return handler(context, account, arguments)

    @staticmethod
    def no_permission(needed, granted):
        if needed == "owner":
            return ContractError(
                f"Owner permission is required for queries, got permissions [{granted}]"
            )
        return ContractError(f"No permission to query {needed}, got permissions [{granted}]")

    def _permit_account(self, context, permit):
        given, signature = required(permit, "params"), required(permit, "signature")
        names = ("allowed_tokens", "permit_name", "chain_id", "permissions")
        params = {name: required(given, name) for name in names}
        params |= {name: given.get(name) for name in ("created", "expires")}
        required(required(signature, "pub_key"), "value")
        required(signature, "signature")
        for word in params["permissions"]:
            if word not in self.permission_words:
                raise ParseError(f"unknown variant `{word}`")
        _check_scope(params, self.address)
        _check_dates(params, self.chain.time(context.height))
        account, name = signer(signature), params["permit_name"]
        if self.load(context, "all revoked", account):
            raise ContractError(f'Permits revoked by "{account}"')
        if self.load(context, "revoked", account, name):
            raise ContractError(f'Permit "{name}" was revoked by account "{account}"')
        if not verifies(sign_doc("query_permit", params), signature):
            raise ContractError("Failed to verify signatures for the given permit")
        return account
