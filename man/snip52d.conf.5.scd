snip52d.conf(5)

# NAME

snip52d.conf - configuration of snip52d

# SYNOPSIS

_$XDG_CONFIG_HOME/snip52d/snip52d.conf_

# DESCRIPTION

The file is optional: by default *snip52d*(1) follows *secret-4* through
three public operators: Secret³, Lavender.Five and Keplr. Watches are not
configured here, but with *snip52ctl*(1).

It is UTF-8 text of _key_ *=* _value_ lines under *[*_section_*]* headings. A
comment starts with *#* or *;* at the start of a line or after a space. A value
may be in quotes. Indentation, CRLF, a byte-order mark and the letter case of
sections, keys and keywords make no difference. A line may be 4,096 bytes long.

An unknown section or key, a bad or empty value, and a repeated key that does not
say it may be are errors, reported with their line. *snip52d --check-config*
finds them, and *systemctl --user reload snip52d* applies a change. Only a new
*chain-id* needs a restart.

A duration is a whole number with *ms*, *s*, *m*, *h* or *d*. A bare number is
seconds.

# [network]

*chain-id* = _ID_
	The chain that every endpoint has to be on, *secret-4* by default. Any other
	has no default endpoints, and needs both *rpc* and *lcd*.

*rpc* = _URL_
	A CometBFT RPC endpoint, for blocks. It may be repeated, up to 16 times.
	Setting it replaces the default list. _https://host_ and
	_wss://host/websocket_ mean the same, as do _http://_ and _ws://_.

	Two operators are followed at once, and the others are spare. A block is
	confirmed when two agree on it, or when only one is configured. If a second
	does not answer within 3 seconds, the block's records are delivered as
	*unconfirmed*, and their amounts are not exact until it does.

*lcd* = _URL_
	An _https://_ or _http://_ REST endpoint, for contract queries. It can be
	repeated, and replaces the default list, in the same way.

	An LCD that supplies a false IO key or code hash can read your credential.
	With several LCDs, two have to agree on such a value, so take them from
	different operators. A single one is believed the first time.

*trusted-rpc* = _URL_
	An *rpc* whose word alone confirms a block. It could invent a payment, so it
	is meant for your own node. It may be repeated, and stand in
	place of *rpc* or beside it.

*trusted-lcd* = _URL_
	An *lcd* that may learn which transfers are yours, as your own node may. The
	daemon asks it for a token's history when a transfer has a memo or an
	inexact amount, and after a gap. With a credential that opens the history,
	an exact record then always has its memo. It may be repeated, and stand in
	place of *lcd* or beside it.

*proxy* = _URL_
	_socks5h://host:port_ or _http://host:port_, for every connection and name
	lookup. If the proxy is down, nothing connects. _socks5://_ is refused,
	because it would look names up locally.

*ca-file* = _PATH_
	The absolute path of a PEM file whose authorities are trusted instead of the
	system's.

*stall-timeout* = _DURATION_
	Leave a node that has announced no block for this long. From 1s to 1h; 30s
	by default.

*refresh-interval* = _DURATION_
	How often seeds and channel lists are fetched again, which is how a seed
	that another wallet changed is noticed. From 1s to 7d; 1h by default.

An endpoint's URL may have a path, but no query or fragment. Any URL may have
_user:password@_ before the host, with special characters percent-encoded.

# [alerts]

*show* = *details* | *discreet* | *off*
	What desktop alerts say; *details* by default. *discreet* leaves out the
	amount, the token and addresses.

# EXAMPLE

Your own node first, a public one to fall back on, and all through Tor:

```
[network]
trusted-rpc = https://me:secret@node.example.org/rpc
rpc = https://rpc.example.net
trusted-lcd = https://me:secret@node.example.org/lcd
proxy = socks5h://127.0.0.1:9050

[alerts]
show = discreet
```

# SEE ALSO

*snip52d*(1), *snip52ctl*(1)
