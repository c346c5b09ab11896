// Usage: node query.js LCD_URL CHAIN_ID CONTRACT MNEMONIC VIEWING_KEY
// Asks a token several things through secretjs, and prints the answers as one JSON object.
const { SecretNetworkClient, Wallet } = require("secretjs");

async function main([url, chainId, contract, mnemonic, key]) {
  const wallet = new Wallet(mnemonic);
  const address = wallet.address;
  const client = new SecretNetworkClient({ url, chainId, wallet, walletAddress: address });
  const { compute, snip20 } = client.query;
  const ask = (query) =>
    compute.queryContract({ contract_address: contract, query }).catch((error) => String(error));

  const { code_hash } = await compute.codeHashByContractAddress({ contract_address: contract });
  const token = { address: contract, code_hash };
  const channels = ["recvd"];
  const permit = await client.utils.accessControl.permit.sign(
    address, chainId, "interop", [contract], ["history"], false);

  return {
    address,
    codeHashById: await compute.codeHashByCodeId({ code_id: "1" }),
    info: await compute.contractInfo({ contract_address: contract }),
    params: await snip20.getSnip20Params({ contract: token }),
    balance: await snip20.getBalance({ contract: token, address, auth: { key } }),
    history: await snip20.getTransactionHistory({
      contract: token, address, auth: { permit }, page_size: 10 }),
    withKey: await ask({ channel_info: { channels, viewer: { address, viewing_key: key } } }),
    withPermit: await ask({ with_permit: { permit, query: { channel_info: { channels } } } }),
    wrongKey: await ask({ channel_info: { channels, viewer: { address, viewing_key: "no" } } }),
    error: await ask({ with_permit: { permit, query: { channel_info: { channels: ["nope"] } } } }),
  };
}

main(process.argv.slice(2)).then((answers) => console.log(JSON.stringify(answers)));
