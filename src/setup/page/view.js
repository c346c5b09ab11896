// What the screens share. Text only ever enters the page as text, since contracts choose some of it.

/** A failure, told as what to do about it. Commands in the message stand between backticks. */
export class Problem extends Error {
  /**
   * @param {string} advice
   * @param {string} [detail] the cause, in the words of the daemon or the wallet
   */
  constructor(advice, detail = "") {
    super(advice);
    this.detail = detail;
  }
}

/**
 * @param {string} selector
 * @param {ParentNode} [parent]
 */
export function find(selector, parent = document) {
  return /** @type {HTMLElement} */ (parent.querySelector(selector));
}

/**
 * @param {string} selector
 * @param {ParentNode} [parent]
 */
export function findInput(selector, parent) {
  return /** @type {HTMLInputElement} */ (find(selector, parent));
}

/** @param {string} selector of a template */
export function copyOf(selector) {
  const template = /** @type {HTMLTemplateElement} */ (find(selector));
  return /** @type {HTMLElement} */ (find("*", template.content).cloneNode(true));
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * Fills in a row's name, and a coin whose colour follows from the address.
 * @param {HTMLElement} row
 * @param {{contract: string, label: string}} contract
 */
export function showContract(row, { contract, label }) {
  const hash = [...contract].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 9973, 0);
  // The lower-case prefix of a name such as saUSDC is the same for many tokens.
  const stem = label.replace(/^[a-z]+(?=[A-Z])/, "");
  // From green through blue to orange, since dark yellows look muddy.
  find(".coin", row).style.setProperty("--hue", String(150 + (hash % 240)));
  find(".coin", row).textContent = [...stem].slice(0, 2).join("").toUpperCase();
  find("bdi", row).textContent = label;
  row.title = contract;
}

/**
 * @param {HTMLElement} box
 * @param {Problem | null} problem null hides the box
 */
export function showProblem(box, problem) {
  const parts = (problem?.message ?? "")
    .split("`")
    .map((text, index) =>
      Object.assign(document.createElement(index % 2 ? "code" : "span"), { textContent: text }),
    );
  box.hidden = !problem;
  find("p", box).replaceChildren(...parts);
  find("small", box).textContent = problem?.detail ?? "";
}

/** @param {unknown} error */
export function asProblem(error) {
  if (error instanceof Problem) return error;
  return new Problem("Something went wrong. Reload this page and try again.", String(error));
}

/** @param {unknown} error */
export function report(error) {
  showProblem(find("#problem"), asProblem(error));
  find("#problem").scrollIntoView({ block: "nearest" });
}

/** @param {string} text what the user is waiting for, until the action ends */
export function showWaiting(text) {
  find("#waiting").textContent = text;
  if (text) find("#waiting").scrollIntoView({ block: "nearest" });
}

/** @param {"connect" | "choose" | "listen" | "end"} step */
export function showStep(step) {
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== step;
  for (const item of find("#steps").querySelectorAll("li"))
    item.ariaCurrent = item.dataset.step === step ? "step" : null;
  find("#steps").hidden = step === "end";
  showWaiting("");
  find(`#${step} h1`).focus();
}

/**
 * Runs `action` for each press of `button`, one at a time, and reports its failure. The button is
 * not disabled meanwhile, since that would drop the keyboard's focus.
 * @param {HTMLElement} button
 * @param {() => unknown} action
 */
export function onPress(button, action) {
  button.onclick = async (event) => {
    event.preventDefault();
    if (button.ariaDisabled) return;
    button.ariaDisabled = "true";
    showProblem(find("#problem"), null);
    try {
      await action();
    } catch (error) {
      report(error);
    }
    button.ariaDisabled = null;
    showWaiting("");
  };
}
