#!/usr/bin/env bash
# Builds the Dockerfile with buildah, runs the webhook and the audit service from it, and sends a review. Needs root,
# and pulls no image: the base is made here, from conda-forge's Node 24 and this machine's shell and C library.
set -euo pipefail
cd "$(dirname "$0")/.."

work=$(mktemp -d)
servers=()
cleanup() {
  kill "${servers[@]}" 2>/dev/null || true
  wait
  rm -rf "$work"
}
trap cleanup EXIT
export BUILDAH_ISOLATION=chroot
buildah=(buildah --storage-driver vfs --root "$work/storage" --runroot "$work/run")

node24=${XDG_CACHE_HOME:-$HOME/.cache}/kube-usher/nodejs-24
[[ -x $node24/bin/node ]] || micromamba create -q -y -p "$node24" --override-channels -c conda-forge nodejs=24

base=$("${buildah[@]}" from scratch)
root=$("${buildah[@]}" mount "$base")
mkdir -p "$root"/{etc,root,tmp,usr/local/bin}
chmod 755 "$root"
chmod 1777 "$root/tmp"
cp -a "$node24/lib" "$root/usr/local/"
cp -a "$node24"/bin/{node,npm} "$root/usr/local/bin/"
authorities=/etc/ssl/certs/ca-certificates.crt
native=(node_modules/@libsql/linux-*-gnu/index.node)
libraries=$(ldd /bin/sh /usr/bin/env "$node24/bin/node" "${native[@]}" | grep -oE '\s/(usr/)?lib\S+' | sort -u)
# shellcheck disable=SC2086
cp -L --parents /bin/sh /usr/bin/env "$authorities" $libraries "$root"
"${buildah[@]}" config --env PATH=/usr/local/bin:/usr/bin:/bin --env HOME=/root "$base"
"${buildah[@]}" commit -q --rm "$base" localhost/node-base >/dev/null

# The build uses this machine's npm registry and cache, and trusts what it trusts.
printf 'cafile=%s\nregistry=%s\n' "$authorities" "$(npm config get registry)" >"$work/npmrc"
"${buildah[@]}" bud --pull-never --tag localhost/kube-usher \
  --build-arg BUILD_IMAGE=localhost/node-base --build-arg RUNTIME_IMAGE=localhost/node-base \
  --volume "$(npm config get cache):/root/.npm" --volume "$work/npmrc:/root/.npmrc:ro" .

container=$("${buildah[@]}" from --pull-never localhost/kube-usher)
mapfile -t entrypoint < <("${buildah[@]}" inspect --format '{{range .OCIv1.Config.Entrypoint}}{{println .}}{{end}}' "$container" | grep .)
inside=("${buildah[@]}" run --volume "$work/data:/data" "$container" --)
install -d -o 65532 "$work/data"
# With nothing else writable to its user, the container runs as it would on a read-only root.
chmod 755 "$("${buildah[@]}" mount "$container")/tmp"

"${inside[@]}" node -e '
  const assert = require("node:assert");
  assert.match(process.version, /^v24\./);
  assert.equal(process.getuid(), 65532);
  assert.deepEqual(fs.readdirSync("/app"), ["dist", "node_modules", "package.json"]);
  assert.throws(() => fs.writeFileSync("/app/dist/written", ""));'

usher=("${inside[@]}" "${entrypoint[@]}")

# Starts a server, logging to $work/NAME.log, and sets $address once it is ready.
start() {
  local log=$work/$1.log
  "${usher[@]}" "${@:2}" --listen 127.0.0.1:0 --health-listen 127.0.0.1:0 >/dev/null 2>"$log" &
  servers+=($!)
  for _ in $(seq 300); do
    if grep -q '"msg":"ready"' "$log" || ! kill -0 $! 2>/dev/null; then break; fi
    sleep 0.1
  done
  address=$(grep -oP '"listen":"\K[^"]+' "$log") || { cat "$log" >&2; exit 1; }
}
start audit audit serve --store /data/audit.db --keys-dir /data/keys
start webhook serve --tls-dir /data/tls --audit-service "https://$address" --audit-service-keys /data/keys

review='{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":{"uid":"1","operation":"CREATE",
  "kind":{"group":"batch","version":"v1","kind":"Job"},"namespace":"default","name":"in-the-image",
  "object":{"spec":{"template":{"spec":{}}}}}}'
curl -fsS --noproxy '*' --cacert "$work/data/tls/ca.crt" -H 'content-type: application/json' -d "$review" \
  "https://$address/mutate" | grep -q '"patchType":"JSONPatch"'

# As docs/install.md has it, with kubectl exec: on stdin, beside the running service.
"${inside[@]}" env USHER_AUDIT_STORE=/data/audit.db node /app/dist/usher.js audit import --file - \
  <test/install/0.1.0/records.jsonl >/dev/null
for _ in $(seq 20); do
  stored=$("${usher[@]}" audit list --store /data/audit.db 2>&1 || true)
  [[ $stored != *in-the-image* ]] || break
  sleep 0.5
done
[[ $stored == *in-the-image* && $stored == *with-owner* ]] || { echo "The store lacks records: $stored" >&2; exit 1; }
if grep '^(node:' "$work"/{audit,webhook}.log >&2; then
  echo 'Node printed the warnings above, which are not JSON.' >&2
  exit 1
fi
echo "The image runs as user 65532, answers and keeps a record; /app takes $(du -sh "$("${buildah[@]}" mount "$container")/app" | cut -f1)."
