package admin

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/roostmq/roost/cluster/catalog"
)

const tokenLife = 12 * time.Hour

// tokens signs logins, so that any node can check one and none has to remember it.
// A token is a signature, an expiry in Unix seconds and a user's name, in base64.
// It is not a cookie because a browser shares those with every port of a host.
type tokens struct{ key []byte }

const expiryBytes = 8

func newTokens(secret string) tokens {
	mac := hmac.New(sha256.New, []byte(cmp.Or(secret, rand.Text())))
	mac.Write([]byte("roost login tokens"))
	return tokens{mac.Sum(nil)}
}

// sign covers the password's hash and the user's creation, so that a change of either ends the token.
func (t tokens) sign(user *catalog.User, claim []byte) []byte {
	mac := hmac.New(sha256.New, t.key)
	fmt.Fprintf(mac, "%d %q %q", user.Created, user.PasswordHash, claim)
	return mac.Sum(nil)
}

func (t tokens) issue(user *catalog.User, expiry time.Time) string {
	claim := append(binary.BigEndian.AppendUint64(nil, uint64(expiry.Unix())), user.Name...)
	return base64.RawURLEncoding.EncodeToString(append(t.sign(user, claim), claim...))
}

// check returns the token's user, or nil.
func (t tokens) check(view *catalog.View, token string, now time.Time) *catalog.User {
	raw, err := base64.RawURLEncoding.DecodeString(token)
	if err != nil || len(raw) < sha256.Size+expiryBytes {
		return nil
	}
	signature, claim := raw[:sha256.Size], raw[sha256.Size:]
	user := view.User(string(claim[expiryBytes:]))
	if user == nil || !hmac.Equal(signature, t.sign(user, claim)) || now.Unix() >= int64(binary.BigEndian.Uint64(claim)) {
		return nil
	}
	return user
}
