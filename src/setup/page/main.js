// The way through the page: connect, choose, sign, listen.
import { chosen, offer, startChoosing } from "./choice.js";
import { call, endSetup, SEE_STATUS } from "./daemon.js";
import { counted, find, findInput, onPress, Problem, report, showStep } from "./view.js";
import { connect, disconnect, sign, split } from "./wallet.js";
import { hasWatches, isAdding, startWatching } from "./watches.js";

const PERMIT_NAME = "snip52d";

/** @type {Promise<string> | undefined} */
let loading;
/** @type {import("./wallet.js").Account} */
let account;

async function load() {
  const status = await call("status");
  if (status.state === "waiting-for-key" || status.state === "store-failed")
    throw new Problem(status.problems[0].advice, status.problems[0].problem);
  offer((await call("tokens")).tokens);
  return /** @type {string} */ (status.chain_id);
}

/** The daemon's chain. The first call that reaches the daemon also starts asking the tokens. */
function chainId() {
  loading ??= load().catch((error) => {
    loading = undefined;
    throw error;
  });
  return loading;
}

/** @param {string} address */
async function watchedBy(address) {
  const contracts = new Set();
  /** @type {string | undefined} */
  let after;
  do {
    const page = await call("list", { after });
    for (const watch of page.watches)
      if (watch.account === address && watch.state !== "rejected") contracts.add(watch.contract);
    after = page.next;
  } while (after);
  return contracts;
}

/** @param {import("./wallet.js").Account} selected */
async function chooseFor(selected) {
  /** @type {[Set<string>, {contacts: {name: string, address: string}[]}]} */
  const [watched, { contacts }] = await Promise.all([
    watchedBy(selected.address),
    call("contact-list"),
  ]);
  account = selected;
  const contact = contacts.find(({ address }) => address === account.address);
  findInput("#account-name").value = contact?.name ?? account.name;
  find("#account-address").textContent = account.address;
  find("#account-note").textContent =
    watched.size > 0
      ? "This account is already watched. For another, switch accounts in Keplr, and this page follows."
      : "";
  findInput("#with-history").checked = false;
  find("#back").hidden = !hasWatches();
  startChoosing(watched);
  showStep("choose");
}

async function chooseForSelectedAccount() {
  await chooseFor(await connect(await chainId()));
}

/** Keplr also reports a change when an account is renamed, which must not undo the choices. */
async function followWallet() {
  const selected = await connect(account.chainId);
  if (selected.address !== account.address) await chooseFor(selected);
}

/** The permits to sign. A contract that is no token refuses one that has a token's permissions. */
function permitTerms() {
  const withHistory = findInput("#with-history").checked;
  return [true, false].flatMap((opens) =>
    split(account, {
      name: PERMIT_NAME,
      contracts: chosen()
        .filter(({ isToken }) => (withHistory && isToken) === opens)
        .map(({ contract }) => contract),
      permissions: opens ? ["balance", "history"] : [],
    }),
  );
}

function describePermits() {
  if (!account) return;
  const permits = permitTerms().length;
  const covers = `${permits === 1 ? "One permit" : `${permits} permits`} for ${counted(chosen().length, "contract")}`;
  const opens = findInput("#with-history").checked
    ? "notifications, balances and history"
    : "notifications only";
  find("#sign-note").textContent =
    permits > 0 ? `${covers}: ${opens}. No fee.` : "Nothing is ticked yet.";
}

async function signAndWatch() {
  const [signer, contracts, permits] = [account, chosen(), permitTerms()];
  if (contracts.length === 0) throw new Problem("Tick at least one token, or add a contract.");
  const name = findInput("#account-name").value.trim();
  await call("contact-add", { name, address: signer.address }, ({ kind }) => {
    if (kind !== "Invalid" && kind !== "Exists") return SEE_STATUS;
    find("#account-name").focus();
    return name ? "Choose another name for this account." : "Give this account a name.";
  });
  const wanted = [];
  for (const terms of permits) {
    const permit = await sign(signer, terms);
    const covered = contracts.filter(({ contract }) => terms.contracts.includes(contract));
    wanted.push(...covered.map((contract) => ({ ...contract, account: signer, terms, permit })));
  }
  startWatching(name, wanted);
  showStep("listen");
}

async function finish() {
  if (isAdding()) throw new Problem("Some contracts are still being added. Give them a moment.");
  disconnect(account.chainId);
  await endSetup();
  showStep("end");
}

onPress(find("#connect-wallet"), chooseForSelectedAccount);
onPress(find("#another-account"), chooseForSelectedAccount);
onPress(find("#sign"), signAndWatch);
onPress(find("#back"), () => showStep("listen"));
onPress(find("#finish"), finish);
find("#choose").addEventListener("change", describePermits);
window.addEventListener("keplr_keystorechange", () => {
  if (!find("#choose").hidden) followWallet().catch(report);
});
chainId().catch(report);
