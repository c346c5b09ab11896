// The contracts that the user can tick: the listed tokens that speak SNIP-52, and any that they add.
import { call, callEach, NO_ANSWER } from "./daemon.js";
import {
  asProblem,
  copyOf,
  counted,
  find,
  findInput,
  onPress,
  Problem,
  showContract,
  showProblem,
} from "./view.js";

/**
 * @typedef {{contract: string, channels: string[], name?: string, symbol?: string, imitates?: string}} Probe
 * @typedef {{contract: string, label: string, isToken: boolean}} Contract
 * @typedef {Contract & {probe: Probe, row: HTMLElement, box: HTMLInputElement}} Choice
 */

/** @type {Map<string, Choice>} by address */
const choices = new Map();
/** @type {string[]} the addresses of the listed tokens */
let listed = [];
/** @type {Set<string>} those of them that have not answered */
let unanswered = new Set();
/** @type {Set<string>} what the account already watches, with a credential that works */
let watched = new Set();
let ticksNewTokens = true;

/** @returns {Contract[]} in the order on the page */
export function chosen() {
  return inOrder().filter((choice) => choice.box.checked);
}

function inOrder() {
  /** @param {Choice} choice */
  const place = ({ contract }) =>
    listed.includes(contract) ? listed.indexOf(contract) : listed.length;
  return [...choices.values()].sort((a, b) => place(a) - place(b));
}

/**
 * A new permit would replace a credential that may open more, so what is watched starts unticked.
 * @param {Choice} choice
 */
function isSuggested({ contract, probe }) {
  return !watched.has(contract) && !probe.imitates;
}

/** @param {Choice} choice */
function noteOn({ contract, probe }) {
  return [
    watched.has(contract) && "Already watched",
    probe.imitates && `Not the real ${probe.imitates}, though it takes that name`,
    !probe.name && contract,
  ]
    .filter(Boolean)
    .join(" · ");
}

function announceChange() {
  find("#tokens").dispatchEvent(new Event("change", { bubbles: true }));
}

/** @param {Probe} probe */
function addChoice(probe) {
  const { contract } = probe;
  const existing = choices.get(contract);
  if (existing) return existing;
  const row = copyOf("#token-template");
  const name = probe.name || probe.symbol || `Contract …${contract.slice(-6)}`;
  const label = probe.imitates ? `Imitation: ${name}` : name;
  const choice = {
    contract,
    label,
    isToken: "symbol" in probe,
    probe,
    row,
    box: findInput("input", row),
  };
  choices.set(contract, choice);
  showContract(row, choice);
  row.classList.toggle("unlisted", !probe.name);
  row.classList.toggle("imitation", Boolean(probe.imitates));
  find("small", row).textContent = noteOn(choice);
  choice.box.checked = ticksNewTokens && isSuggested(choice);
  const order = inOrder();
  find("#tokens").insertBefore(row, order[order.indexOf(choice) + 1]?.row ?? null);
  announceChange();
  return choice;
}

/** @param {number} waiting how many tokens are still being asked */
function showProgress(waiting) {
  const progress = /** @type {HTMLProgressElement} */ (find("#probe-progress"));
  Object.assign(progress, {
    hidden: waiting === 0,
    max: listed.length || 1,
    value: listed.length - waiting,
  });
  const without = listed.filter(
    (contract) => !unanswered.has(contract) && !choices.has(contract),
  ).length;
  let summary = "";
  if (waiting > 0)
    summary = `Asking ${counted(waiting, "more token")} whether they send notifications…`;
  else if (listed.length === 0)
    summary = "snip52d has no list of tokens for this chain. Add a contract by its address.";
  else if (without > 0)
    summary = `Left out: ${counted(without, "listed token")} without SNIP-52 notifications.`;
  find("#probe-summary").textContent = summary;
}

async function askUnanswered() {
  const asked = [...unanswered];
  let waiting = asked.length;
  let failed = 0;
  showProblem(find("#probe-problem"), null);
  showProgress(waiting);
  find("#ask-again").hidden = true;
  try {
    await callEach(
      "probe",
      asked.map((contract) => ({ contract })),
      ({ result, error }, index) => {
        if (error) {
          const advice = `The network gave no answer for ${counted(++failed, "token")}. ${NO_ANSWER}`;
          showProblem(find("#probe-problem"), new Problem(advice, error.message));
        } else {
          unanswered.delete(asked[index]);
          if (result.channels.length > 0) addChoice(result);
        }
        showProgress(--waiting);
      },
    );
  } catch (error) {
    showProblem(find("#probe-problem"), asProblem(error));
  }
  showProgress(0);
  find("#ask-again").hidden = false;
}

/**
 * Starts asking the listed tokens. Each appears as it answers, and the user need not wait for all.
 * @param {{contract: string}[]} tokens
 */
export function offer(tokens) {
  listed = tokens.map((token) => token.contract);
  unanswered = new Set(listed);
  find("#other").toggleAttribute("open", listed.length === 0);
  askUnanswered();
}

/** @param {Set<string>} contracts what the account that is now chosen for already watches */
export function startChoosing(contracts) {
  watched = contracts;
  ticksNewTokens = true;
  for (const choice of choices.values()) {
    choice.box.checked = isSuggested(choice);
    find("small", choice.row).textContent = noteOn(choice);
  }
  announceChange();
}

async function addOther() {
  const input = findInput("#other-address");
  /** @type {Probe} */
  const probe = await call("probe", { contract: input.value }, ({ kind }) =>
    kind === "Invalid" || kind === "NotFound"
      ? "That is not a contract on this chain. Check the address, which starts with secret1."
      : `The network gave no answer for that contract. ${NO_ANSWER}`,
  );
  if (probe.channels.length === 0)
    throw new Problem("That contract sends no SNIP-52 notifications, so it cannot be watched.");
  const { box } = addChoice(probe);
  box.checked = !probe.imitates;
  input.value = "";
  box.focus();
  announceChange();
}

function toggleAll() {
  ticksNewTokens = chosen().length === 0;
  for (const choice of choices.values())
    choice.box.checked = ticksNewTokens && !choice.probe.imitates;
  announceChange();
}

onPress(find("#other-add"), addOther);
onPress(find("#toggle-all"), toggleAll);
onPress(find("#ask-again"), () => {
  find("#choose h1").focus();
  askUnanswered();
});
find("#tokens").addEventListener("change", () => {
  find("#toggle-all").hidden = choices.size < 2;
  find("#toggle-all").textContent = chosen().length > 0 ? "Select none" : "Select all";
});
