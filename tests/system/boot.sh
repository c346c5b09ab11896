#!/bin/bash
# Runs as PID 1 of new mount, PID and cgroup namespaces, and makes them look like a booted machine
# with one more user. Whatever is then installed or logged goes when the namespaces do.
# With `system`, it then becomes the system manager.
# Usage: boot.sh SCRATCH UID HOME [system]
set -euo pipefail
scratch=$1 uid=$2 home=$3 manager=${4:-}
(($$ == 1)) || { echo "boot.sh: runs only in the namespaces that machine.py makes" >&2; exit 2; }

mount -t tmpfs tmpfs "$scratch"
for folder in /usr /etc /var; do
    mkdir -p "$scratch$folder/"{upper,work}
    mount -t overlay overlay "$folder" \
        -o "lowerdir=$folder,upperdir=$scratch$folder/upper,workdir=$scratch$folder/work"
done
# Container images leave out manual pages and documents.
rm -f /etc/dpkg/dpkg.cfg.d/*
# Indexing them is slow.
rm -f /var/lib/man-db/auto-update
useradd --uid "$uid" --user-group --no-log-init --no-create-home --home-dir "$home" snip52-test

# The tmpfs hides cgroup v1, where there is one.
mount -t tmpfs tmpfs /sys/fs/cgroup
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount -t tmpfs -o mode=755 tmpfs /run
mkdir -p /run/credentials /run/systemd/{system,unit-root,mount-rootfs,journal,journald.conf.d}
# The test reaches the sockets through the home.
mkdir -p "/run/user/$uid"
mount --bind "$home/run" "/run/user/$uid"

rm -f /etc/machine-id
systemd-id128 new >/etc/machine-id
printf '[Journal]\nStorage=volatile\nReadKMsg=no\nAudit=\nForwardToWall=no\n' \
    >/run/systemd/journald.conf.d/test.conf
/lib/systemd/systemd-journald &
until [[ -S /run/systemd/journal/stdout ]]; do sleep 0.02; done

if [[ $manager == system ]]; then
    # systemd must not reach the kernel's settings, the devices or /tmp, which are the real machine's.
    for folder in /proc/sys /sys; do
        mount --rbind "$folder" "$folder"
        mount -o remount,bind,ro "$folder"
    done
    mkdir /run/dev
    mount -t tmpfs -o mode=755 tmpfs /run/dev
    cp -a /dev/{null,zero,full,random,urandom,tty} /run/dev
    mkdir /run/dev/{pts,shm}
    touch /run/dev/console
    mount -t devpts -o newinstance,ptmxmode=666 devpts /run/dev/pts
    ln -s pts/ptmx /run/dev/ptmx
    mount --move /run/dev /dev
    mount -t tmpfs tmpfs /tmp

    # Nor may it see the real machine's units. These empty targets stand in for a finished boot.
    mkdir /run/no-generators
    for folder in /etc /lib /usr/lib /usr/local/lib; do
        [[ ! -d $folder/systemd/system ]] || mount -t tmpfs -o mode=755 tmpfs "$folder/systemd/system"
    done
    for target in default multi-user basic sysinit sockets shutdown; do
        printf '[Unit]\nDefaultDependencies=no\n' >"/lib/systemd/system/$target.target"
    done
    echo "machine is up"
    container=test SYSTEMD_GENERATOR_PATH=/run/no-generators \
        exec setpriv --bounding-set=-sys_module,-sys_time,-sys_boot,-net_admin \
        /lib/systemd/systemd --system --log-target=journal
fi

echo "machine is up"
# Until the test closes its end.
read -r || true
