// A real CometBFT node whose application is the test that started it.
//
// A notification depends on its transaction's hash and height, so a transaction cannot carry
// its own events. Instead the node asks the test what to propose and what a block's results
// are, in lines of JSON on standard output, and reads the answers from standard input.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	abci "github.com/cometbft/cometbft/abci/types"
	"github.com/cometbft/cometbft/config"
	cmtlog "github.com/cometbft/cometbft/libs/log"
	"github.com/cometbft/cometbft/node"
	"github.com/cometbft/cometbft/p2p"
	"github.com/cometbft/cometbft/privval"
	"github.com/cometbft/cometbft/proxy"
	"github.com/cometbft/cometbft/types"
)

var (
	home    = flag.String("home", "", "folder for the node's data")
	listen  = flag.String("listen", "", "RPC address, as host:port")
	chainID = flag.String("chain-id", "", "the chain's id")
	height  = flag.Int64("height", 0, "the last height that the application has executed")
	indexer = flag.String("indexer", "kv", "kv or null")
	discard = flag.Bool("discard-results", false, "keep no block results")
)

// The node cannot read back results that have no app hash.
var appHash = make([]byte, 32)

type question struct {
	Ask    string   `json:"ask"`
	Height int64    `json:"height"`
	Txs    [][]byte `json:"txs"`
}

type answer struct {
	Txs     [][]byte             `json:"txs"`
	Results []*abci.ExecTxResult `json:"results"`
	Retain  int64                `json:"retain"`
}

type application struct {
	abci.BaseApplication
	input  *json.Decoder
	retain int64
}

func (app *application) ask(q question) (a answer) {
	check(json.NewEncoder(os.Stdout).Encode(q))
	check(app.input.Decode(&a))
	return a
}

func (app *application) Info(context.Context, *abci.RequestInfo) (*abci.ResponseInfo, error) {
	return &abci.ResponseInfo{LastBlockHeight: *height, LastBlockAppHash: appHash}, nil
}

func (app *application) InitChain(context.Context, *abci.RequestInitChain) (*abci.ResponseInitChain, error) {
	return &abci.ResponseInitChain{AppHash: appHash}, nil
}

func (app *application) PrepareProposal(_ context.Context, r *abci.RequestPrepareProposal) (*abci.ResponsePrepareProposal, error) {
	return &abci.ResponsePrepareProposal{Txs: app.ask(question{"propose", r.Height, nil}).Txs}, nil
}

func (app *application) FinalizeBlock(_ context.Context, r *abci.RequestFinalizeBlock) (*abci.ResponseFinalizeBlock, error) {
	a := app.ask(question{"execute", r.Height, r.Txs})
	app.retain = a.Retain
	return &abci.ResponseFinalizeBlock{TxResults: a.Results, AppHash: appHash}, nil
}

func (app *application) Commit(context.Context, *abci.RequestCommit) (*abci.ResponseCommit, error) {
	return &abci.ResponseCommit{RetainHeight: app.retain}, nil
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func configuration() *config.Config {
	c := config.DefaultConfig().SetRoot(*home)
	config.EnsureRoot(*home)
	c.RPC.ListenAddress = "tcp://" + *listen
	c.P2P.ListenAddress = "tcp://127.0.0.1:0"
	c.P2P.PexReactor = false
	c.Consensus.TimeoutCommit = 100 * time.Millisecond
	c.TxIndex.Indexer = *indexer
	c.Storage.DiscardABCIResponses = *discard
	return c
}

func main() {
	flag.Parse()
	c := configuration()
	validator := privval.LoadOrGenFilePV(c.PrivValidatorKeyFile(), c.PrivValidatorStateFile())
	key, err := p2p.LoadOrGenNodeKey(c.NodeKeyFile())
	check(err)

	genesis := func() (*types.GenesisDoc, error) {
		document := &types.GenesisDoc{
			ChainID:         *chainID,
			ConsensusParams: types.DefaultConsensusParams(),
			Validators:      []types.GenesisValidator{{PubKey: validator.Key.PubKey, Power: 1}},
		}
		// Blocks are kept for as long as evidence is valid, which would prevent pruning.
		document.ConsensusParams.Evidence.MaxAgeNumBlocks = 1
		document.ConsensusParams.Evidence.MaxAgeDuration = time.Nanosecond
		return document, document.ValidateAndComplete()
	}
	app := proxy.NewLocalClientCreator(&application{input: json.NewDecoder(os.Stdin)})
	logger := cmtlog.NewFilter(cmtlog.NewTMLogger(os.Stderr), cmtlog.AllowError(), cmtlog.AllowInfoWith("module", "rpc"))
	n, err := node.NewNode(c, validator, key, app, genesis, config.DefaultDBProvider,
		node.DefaultMetricsProvider(c.Instrumentation), logger)
	check(err)
	check(n.Start())

	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM)
	<-stop
	check(n.Stop())
}
