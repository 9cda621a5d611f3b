# shellcheck shell=bash
# What the image, the archives and the Debian package share. Source it from the repository's root.
umask 022
export CGO_ENABLED=0

# The release is $VERSION, or the newest in the changelog.
version=${VERSION:-$(awk '/^## / { print $2; exit }' CHANGELOG.md)}
if [[ ! $version =~ ^[0-9][0-9A-Za-z.+-]*$ ]]; then
  echo "VERSION must look like 1.2.3 or 1.2.3-rc1, not \"$version\"" >&2
  exit 1
fi

# stage OS ARCH DIR puts the binary in DIR, with the licences that must go wherever it goes.
stage() {
  mkdir -p "$3"
  GOOS=$1 GOARCH=$2 go build -buildvcs=auto -trimpath -ldflags "-s -w -X main.version=$version" -o "$3/roost" ./cmd/roost
  install -m 644 LICENSE "$3"
  GOOS=$1 GOARCH=$2 deploy/packaging/notices >"$3/THIRD-PARTY-NOTICES"
}
