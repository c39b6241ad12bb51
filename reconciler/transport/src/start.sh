# shellcheck shell=sh disable=SC3067 # `test -O` is in every /bin/sh on Linux.
# Finds or installs the agent, then becomes it. This arrives on standard input, followed by a call
# of `start`. Lines that begin with "moorline-start:" are for the controller.

say() { printf '\nmoorline-%s: %s\n' start "$*"; }

# Whether nobody else can change, or swap out, the folder $dir in $parent.
is_private() {
  [ -O "$dir" ] || return
  case $(stat -c %A "$dir" "$parent/") in
    drwx--?---?d????????t) ;;
    drwx--?---?d????-??-?) [ -O "$parent" ] ;;
    *) false ;;
  esac
}

# -x is also false on a noexec mount.
is_intact() { [ -x "$1" ] && [ "$(sha1sum <"$1")" = "$sha1  -" ]; }

install_agent() {
  [ -d "$dir" ] || mkdir -m 700 "$dir" || return
  is_private || return
  new=$dir/new.$$
  if true >"$new" && chmod 700 "$new" && [ -x "$new" ]; then
    say send "$arch"
    # If the disk fills, the rest must still be read before the next folder is tried.
    head -c "$size" | { cat >"$new" || cat >/dev/null; }
    if is_intact "$new" && mv -f "$new" "$agent"; then
      # Old versions, and uploads whose shell is gone.
      for old in "$dir"/agent-* "$dir"/new.*; do
        [ "$old" = "$agent" ] || [ -d "/proc/${old##*/new.}" ] || rm -f "$old"
      done
      return 0
    fi
  fi
  rm -f "$new"
  rmdir "$dir"
  return 1
}

find_agent() { [ -f "$agent" ] && is_private && is_intact "$agent"; }

# Takes ARCH SHA1 SIZE for each agent that the controller has.
start() {
  for tool in uname id stat sha1sum head; do
    command -v "$tool" >/dev/null || { say lacks "$tool" && exit 1; }
  done
  arch=$(uname -m)
  while [ $# -gt 0 ] && [ "$1" != "$arch" ]; do shift 3; done
  [ $# -gt 0 ] || { say send "$arch" && exit 1; }
  sha1=$2 size=$3 uid=$(id -u)

  for step in find_agent install_agent; do
    for parent in /var/tmp "${HOME:-/var/tmp}" /tmp /dev/shm /run; do
      dir=$parent/.moorline-$uid
      agent=$dir/agent-$sha1
      if "$step" 2>/dev/null; then
        say run
        exec "$agent"
      fi
    done
  done
  say nowhere
  exit 1
}
