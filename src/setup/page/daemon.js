// Calls to the daemon, through the server of this page. relay.h describes their form.
import { Problem } from "./view.js";

/**
 * @typedef {{kind: string, message: string}} Failure
 * @typedef {{result?: any, error?: Failure}} Answer
 */

export const NO_ANSWER =
  "Check your internet connection, or the `lcd` setting in snip52d.conf, and try again.";
export const SEE_STATUS = "Run `snip52ctl status` to see what is wrong.";

function ended() {
  return new Problem("This page has expired. Run `snip52ctl setup` again for a new one.");
}

/**
 * @param {string} path
 * @param {unknown} body
 */
async function post(path, body) {
  const response = await fetch(path, {
    method: "POST",
    headers: { "X-Setup-Secret": location.hash.slice(1) },
    body: JSON.stringify(body),
  }).catch(() => null);
  if (response?.status === 403)
    throw new Problem(
      "This address is incomplete. Open the whole one that `snip52ctl setup` printed.",
    );
  if (!response?.ok || !response.body) throw ended();
  return response.body;
}

/** @param {ReadableStream} body */
async function* linesOf(body) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ;) {
    const { done, value } = await reader.read().catch(() => Promise.reject(ended()));
    if (done) return;
    const lines = (rest + value).split("\n");
    rest = lines.pop() ?? "";
    yield* lines;
  }
}

/**
 * Calls a method once for each of `requests`, and passes on the answers in the order that they come.
 * @param {string} method
 * @param {object[]} requests
 * @param {(answer: Answer, index: number) => void} onAnswer
 */
export async function callEach(method, requests, onAnswer) {
  const body = await post(
    "calls",
    requests.map((params) => ({ method, params })),
  );
  for await (const line of linesOf(body)) {
    const answer = JSON.parse(line);
    if (answer.error?.kind === "Stopped")
      throw new Problem(
        "snip52d is not running. Start it with `systemctl --user enable --now snip52d`, and try again.",
        answer.error.message.split(";")[0],
      );
    onAnswer(answer, answer.index);
  }
}

/**
 * @param {string} method
 * @param {object} [params]
 * @param {(error: Failure) => string} [advise] says what to do about the daemon's error
 * @returns {Promise<any>}
 */
export async function call(method, params = {}, advise = () => SEE_STATUS) {
  /** @type {Answer} */
  let answer = {};
  await callEach(method, [params], (only) => (answer = only));
  if (answer.error) throw new Problem(advise(answer.error), answer.error.message);
  return answer.result;
}

/** Ends the server, unless it has ended already. */
export async function endSetup() {
  await post("done", {}).catch(() => null);
}
