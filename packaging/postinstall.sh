#!/bin/sh
# Creates the account that trellis.service runs as and gives it its configuration.
set -e
id trellis >/dev/null 2>&1 || useradd --system --user-group --home-dir /var/lib/trellis --shell /usr/sbin/nologin trellis
chown -R trellis:trellis /etc/trellis
