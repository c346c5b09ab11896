// The last screen: adds the watches, shows them going live, and offers a way out of each failure.
import { call, callEach, NO_ANSWER } from "./daemon.js";
import {
  asProblem,
  copyOf,
  counted,
  find,
  onPress,
  Problem,
  showContract,
  showProblem,
} from "./view.js";
import { sign } from "./wallet.js";

/**
 * @typedef {import("./wallet.js").Account} Account
 * @typedef {import("./wallet.js").Terms} Terms
 * @typedef {import("./choice.js").Contract & {account: Account, terms: Terms, permit: object}} Wanted
 * @typedef {Wanted & {row: HTMLElement}} Watch
 */

const STATE_NAMES = { adding: "Adding", added: "Added", live: "Live", failed: "Not added" };
const POLL_MILLISECONDS = 500;
// Connecting takes a moment, which is no reason to show the daemon's complaint about it.
const PATIENT_POLLS = 12;

/** @type {Map<string, Watch>} by account and contract */
const watches = new Map();
/** @type {Map<string, HTMLElement>} by address */
const groups = new Map();
let polling = false;
let alertSent = false;

/** @param {keyof STATE_NAMES} state */
function inState(state) {
  return [...watches.values()].filter((watch) => watch.row.dataset.state === state);
}

/**
 * @param {Watch} watch
 * @param {keyof STATE_NAMES} state
 */
function setState({ row }, state) {
  row.dataset.state = state;
  find(".state", row).textContent = STATE_NAMES[state];
  if (state !== "failed") showProblem(find(".problem", row), null);
  const [adding, added, live, failed] = /** @type {const} */ ([
    "adding",
    "added",
    "live",
    "failed",
  ]).map((each) => inState(each).length);
  let title = live > 0 ? "snip52d is listening" : "Nothing was added";
  if (adding + added > 0) title = "Going live…";
  find("#listen-title").textContent = title;
  find("#listen-state").textContent =
    `${live} of ${counted(watches.size, "contract")} live.` +
    (failed > 0 ? ` ${failed} could not be added.` : "");
}

/**
 * @param {Watch} watch
 * @param {Problem} problem
 * @param {string} [remedy] the words on a button
 * @param {Partial<Terms>} [changes] for a new permit, if the remedy needs one
 */
function showFailure(watch, problem, remedy = "Try again", changes) {
  setState(watch, "failed");
  showProblem(find(".problem", watch.row), problem);
  find("button", watch.row).textContent = remedy;
  onPress(find("button", watch.row), async () => {
    if (changes) {
      const terms = { ...watch.terms, contracts: [watch.contract], ...changes };
      Object.assign(watch, { permit: await sign(watch.account, terms), terms });
    }
    find("#listen-title").focus();
    // One outage fails many watches, so one press tries all that can keep their permit.
    await add(
      inState("failed").filter((other) => other === watch || (!changes && other.row.dataset.retry)),
    );
  });
  watch.row.dataset.retry = changes ? "" : "together";
}

/**
 * @param {Watch} watch
 * @param {import("./daemon.js").Failure} error
 */
function explain(watch, { kind, message }) {
  /** @param {string} advice */
  const problem = (advice) => new Problem(advice, message);
  if (kind === "Rejected" && message.includes("revoked")) {
    const name = `snip52d-${new Date().toISOString().slice(0, 16)}`;
    const advice = `You have revoked this permit's name here. Sign one that is named \`${name}\`.`;
    showFailure(watch, problem(advice), "Sign a new permit", { name });
  } else if (
    kind === "Rejected" &&
    /owner/i.test(message) &&
    !watch.terms.permissions.includes("owner")
  ) {
    const advice =
      "This contract only notifies a permit that can read all your data in it. That still cannot move funds.";
    showFailure(watch, problem(advice), "Sign one for this contract alone", {
      permissions: ["owner"],
    });
  } else if (kind === "Unavailable" || kind === "Untrusted") {
    showFailure(watch, problem(`The network gave no answer. ${NO_ANSWER}`));
  } else {
    showFailure(
      watch,
      problem("It cannot be added with this permit. `snip52ctl add` also takes a viewing key."),
    );
  }
}

async function sendTestAlert() {
  alertSent = true;
  find("#alert-state").textContent = "Sending…";
  showProblem(find("#alert-problem"), null);
  try {
    await call(
      "test-alert",
      {},
      () =>
        "The test alert could not be shown. See that your desktop shows notifications, and send another.",
    );
    find("#alert-state").textContent = "Sent. If you saw none, turn off Do Not Disturb.";
  } catch (error) {
    find("#alert-state").textContent = "Not sent.";
    showProblem(find("#alert-problem"), asProblem(error));
  }
}

async function pollUntilLive() {
  for (let polls = 0; inState("added").length > 0; polls++) {
    // A watch that is added while the call is under way is not covered by its answer.
    const waiting = inState("added");
    try {
      const status = await call("status");
      const trouble = status.problems.find((/** @type {{watch?: string}} */ each) => !each.watch);
      if (status.state === "live") for (const watch of waiting) setState(watch, "live");
      else if (trouble && polls >= PATIENT_POLLS)
        find("#listen-state").textContent = `${trouble.problem} ${trouble.advice}`;
    } catch (error) {
      find("#listen-state").textContent = asProblem(error).message.replaceAll("`", "");
    }
    if (!alertSent && inState("live").length > 0) sendTestAlert();
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
  }
}

/**
 * @param {Watch} watch
 * @param {string} name
 * @param {number} height
 */
function showUnwatched({ row }, name, height) {
  const advice = `It was not watched since you removed it. To read that time, run \`snip52ctl rescan ${name} --since ${height}\`.`;
  showProblem(find(".unwatched", row), new Problem(advice));
}

/** @param {Watch[]} batch */
async function add(batch) {
  for (const watch of batch) setState(watch, "adding");
  const requests = batch.map(({ contract, permit }) => ({ contract, permit }));
  try {
    await callEach("add", requests, ({ error, result }, index) => {
      if (error) return explain(batch[index], error);
      setState(batch[index], "added");
      if (result.unwatched) showUnwatched(batch[index], result.name, result.unwatched.from);
      if (polling) return;
      polling = true;
      pollUntilLive().finally(() => (polling = false));
    });
  } catch (error) {
    for (const watch of batch)
      if (watch.row.dataset.state === "adding") showFailure(watch, asProblem(error));
  }
}

/**
 * @param {string} name what the user calls the account
 * @param {Wanted[]} wanted all of one account
 */
export function startWatching(name, wanted) {
  const { address } = wanted[0].account;
  const group = groups.get(address) ?? find("#accounts").appendChild(copyOf("#account-template"));
  groups.set(address, group);
  find("bdi", group).textContent = name;
  find("code", group).textContent = address;
  add(
    wanted.map((each) => {
      const key = `${address} ${each.contract}`;
      const watch = { ...each, row: find("ul", group).appendChild(copyOf("#watch-template")) };
      watches.get(key)?.row.remove();
      watches.set(key, watch);
      showContract(watch.row, each);
      return watch;
    }),
  );
}

export function isAdding() {
  return inState("adding").length > 0;
}

export function hasWatches() {
  return watches.size > 0;
}

onPress(find("#test-alert"), sendTestAlert);
