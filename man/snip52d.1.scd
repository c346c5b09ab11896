snip52d(1)

# NAME

snip52d - listen for private Secret Network notifications

# SYNOPSIS

*snip52d* [*--config* _FILE_] [*--socket* _PATH_] [*--group* _NAME_]
\[*--check-config*] [*--debug*]

# DESCRIPTION

*snip52d* follows one chain for one user, and finds the SNIP-52 notifications
that contracts address to the watched accounts. It stores each as a record,
shows a desktop alert, and offers it on a Unix socket and on the session bus.
Without a bus it runs on the socket alone. Hooks post payments, records or
alerts to a URL.

It reads every transaction and matches them locally, so a node does not learn
which were yours. After downtime it reads the blocks that it missed. Blocks that
no endpoint can supply become a *gap* record. With no watches it connects to
nothing.

Watches are managed with *snip52ctl*(1). The daemon stays in the foreground and
logs to standard error. It is usually run as a user service:

```
systemctl --user enable --now snip52d
```

On a server, *systemctl enable --now snip52d* starts the system service instead.
It has a user of its own, and serves the group *snip52*.

# OPTIONS

*--config* _FILE_
	Read _FILE_, which has to exist, instead of the usual configuration.

*--socket* _PATH_
	Listen on _PATH_ instead of the usual socket.

*--group* _NAME_
	Also serve the members of that group, who can follow, acknowledge, add, list
	and ask for status, and root, who can do everything. Unless systemd holds
	the socket, the daemon's user has to be a member.

*--check-config*
	Check the configuration and exit, without connecting to anything.

*--debug*
	Also log requests and heights. No level logs a secret, an account, an amount
	or a matched transaction.

*--help*, *--version*
	Print the usage or the version, and exit.

# SIGNALS

*SIGHUP*
	Reload the configuration. If the new one has an error, the old one stays.

*SIGINT*, *SIGTERM*
	Stop. Being killed loses nothing either.

# FILES

_$XDG_CONFIG_HOME/snip52d/snip52d.conf_
	The optional configuration; see *snip52d.conf*(5).

_$XDG_STATE_HOME/snip52d/_
	The sealed store of watches and records, one database for each chain id.

_$XDG_DATA_HOME/snip52d/_
	The store's key, unless it is the systemd credential *store-key* or is kept
	in the desktop keyring. A key that is missing or locked is waited for, and
	never replaced.

_$XDG_RUNTIME_DIR/snip52d/socket_
	JSON-RPC 2.0, one object a line, for the same user and any *--group*.

The first three variables default to _~/.config_, _~/.local/state_ and
_~/.local/share_. The system service has _/etc/snip52d/_, _/var/lib/snip52d/_,
_/var/lib/snip52d-key/_ and _/run/snip52d/socket_.

# ENVIRONMENT

*CREDENTIALS_DIRECTORY*
	The folder that holds the credential *store-key*. systemd sets it.

*SNIP52D_SOCKET*
	The usual socket, for *snip52d* and *snip52ctl* alike.

*SSL_CERT_FILE*
	Stands in for *ca-file* when the configuration has none.

*http_proxy* and the like are ignored; set *proxy* in the configuration.

# EXIT STATUS

0 after a clean stop, 1 on a failure, 2 for wrong usage.

# SEE ALSO

*snip52ctl*(1), *snip52d.conf*(5), *org.snip52.Listener1*(5)
