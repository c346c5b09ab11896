// Keplr: its account, and its signature on SNIP-24 permits.
import { Problem, showWaiting } from "./view.js";

/**
 * @typedef {{name: string, bech32Address: string, isNanoLedger: boolean}} Key
 * @typedef {object} Keplr
 * @property {(chainId: string) => Promise<void>} enable
 * @property {(chainId: string) => Promise<void>} disable
 * @property {(chainId: string) => Promise<Key>} getKey
 * @property {(chainId: string, signer: string, document: object, options: object) =>
 *   Promise<{signed: {fee: {amount: {amount: string}[]}}}>} signAmino
 *
 * @typedef {{chainId: string, address: string, name: string, onLedger: boolean}} Account
 * @typedef {{name: string, contracts: string[], permissions: string[]}} Terms
 */

// A Ledger Nano S parses 70 JSON tokens, and a permit with two permissions has 35 beside its
// contracts. Any other permit is bounded by the 8 KB that proxies allow the URL of a query.
const LEDGER_CONTRACTS_MAX = 35;
const CONTRACTS_MAX = 80;

function keplr() {
  const { keplr } = /** @type {{keplr?: Keplr}} */ (window);
  if (keplr) return keplr;
  throw new Problem(
    "Keplr is not in this browser. Install it from keplr.app and reload this page, or open this address in the browser that has it.",
  );
}

/**
 * Keplr's errors have no codes, so they are told apart by their words.
 * @param {unknown} error
 * @param {string} chainId
 * @param {string} ifRejected Keplr says the same whenever one of its windows is closed
 */
function explain(error, chainId, ifRejected) {
  if (error instanceof Problem) return error;
  const words = error instanceof Error ? error.message : String(error);
  if (words.includes("Request rejected")) return new Problem(ifRejected);
  if (words.includes("create their accounts"))
    return new Problem("Keplr has no account yet. Create or import one there, and try again.");
  if (/no (modular )?chain info/.test(words))
    return new Problem(
      `snip52d listens to the chain ${chainId}, which Keplr does not have. Add that chain to Keplr, or correct \`chain-id\` in snip52d.conf.`,
    );
  if (words.includes("Signer mismatched"))
    return new Problem("Keplr has switched to another account. Switch back, and try again.");
  return new Problem(
    "Keplr could not do that. Open it, see that it is unlocked, and try again.",
    words,
  );
}

/**
 * @param {string} chainId
 * @returns {Promise<Account>} the one that is selected in Keplr
 */
export async function connect(chainId) {
  showWaiting("Waiting for Keplr. Unlock it if it asks, and approve the connection.");
  try {
    await keplr().enable(chainId);
    const key = await keplr().getKey(chainId);
    return { chainId, address: key.bech32Address, name: key.name, onLedger: key.isNanoLedger };
  } catch (error) {
    throw explain(
      error,
      chainId,
      "Keplr stayed locked, or the connection was declined. Try again, unlock Keplr and choose Approve.",
    );
  } finally {
    showWaiting("");
  }
}

/**
 * Keplr grants access to a port, which any program may take once setup has ended.
 * @param {string} chainId
 */
export function disconnect(chainId) {
  // Not awaited, and a failure is ignored: a locked Keplr must not hold up the end.
  Promise.resolve()
    .then(() => keplr().disable(chainId))
    .catch(() => null);
}

/**
 * Splits terms into as few permits as the account can sign.
 * @param {Account} account
 * @param {Terms} terms
 * @returns {Terms[]}
 */
export function split(account, terms) {
  const size = account.onLedger ? LEDGER_CONTRACTS_MAX : CONTRACTS_MAX;
  return Array.from({ length: Math.ceil(terms.contracts.length / size) }, (_, index) => ({
    ...terms,
    contracts: terms.contracts.slice(index * size, (index + 1) * size),
  }));
}

/**
 * @param {Account} account
 * @param {Terms} terms
 * @returns {Promise<object>} the permit, in a form that `add` takes
 */
export async function sign({ chainId, address, onLedger }, { name, contracts, permissions }) {
  const value = { allowed_tokens: contracts, permissions, permit_name: name };
  const document = {
    account_number: "0",
    chain_id: chainId,
    fee: { amount: [{ amount: "0", denom: "uscrt" }], gas: "1" },
    memo: "",
    msgs: [{ type: "query_permit", value }],
    sequence: "0",
  };
  // A contract checks the signature against this very fee and memo, so Keplr must leave them alone.
  const options = { preferNoSetFee: true, preferNoSetMemo: true, disableBalanceCheck: true };
  showWaiting(`Approve the permit in Keplr${onLedger ? ", and then on your Ledger" : ""}.`);
  try {
    const permit = await keplr().signAmino(chainId, address, document, options);
    // The user can still choose a fee by hand.
    if (permit.signed.fee.amount.some((coin) => coin.amount !== "0"))
      throw new Problem(
        "A permit is only valid with a fee of 0. Sign again, and leave the fee as it is.",
      );
    return permit;
  } catch (error) {
    throw explain(
      error,
      chainId,
      "The permit was not signed, so nothing was added. Try again, and choose Approve in Keplr.",
    );
  } finally {
    showWaiting("");
  }
}
