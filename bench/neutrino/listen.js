// Usage: node --experimental-websocket listen.js RPC LCD CONTRACT ACCOUNTS_FILE
// The reference client as its documentation uses it: every account on one shared socket.
// Prints "ready", then a line for each notification.
import { readFileSync } from "node:fs";
import { SecretContract, TendermintEventFilter, subscribe_snip52_channels } from "@solar-republic/neutrino";

const [rpc, lcd, address, accountsFile] = process.argv.slice(2);
const channels = ["recvd", "spent", "allowance", "multirecvd", "multispent"];

const contract = await SecretContract(lcd, address);
const filter = await TendermintEventFilter(rpc);
for (const line of readFileSync(accountsFile, "utf8").trim().split("\n")) {
  const account = JSON.parse(line);
  const handlers = channels.map((channel) => [channel, () => console.log(channel, account.address)]);
  const credential = [account.viewing_key, account.address];
  await subscribe_snip52_channels(filter, contract, credential, Object.fromEntries(handlers));
}
console.log("ready");
