package catalog

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/subtle"
	"encoding/base64"
	"hash"
	"slices"
)

// The password hashing algorithms, by the names that RabbitMQ gives them.
const (
	SHA256 = "rabbit_password_hashing_sha256"
	SHA512 = "rabbit_password_hashing_sha512"
)

const saltBytes = 4

var hashers = map[string]func() hash.Hash{SHA256: sha256.New, SHA512: sha512.New}

// User is someone who can log in.
type User struct {
	Name string
	// PasswordHash is base64(salt + hash(salt + password)). If it is empty, no password is accepted.
	PasswordHash     string
	HashingAlgorithm string
	Tags             []string
	Created          uint64 // the index that made it, which tells it from an earlier one of its name
}

// HasTag reports whether the user has a tag, such as "administrator".
func (u *User) HasTag(tag string) bool { return slices.Contains(u.Tags, tag) }

// PutUser adds a user, or replaces their password and tags. An empty algorithm means SHA256.
type PutUser struct {
	Name             string
	PasswordHash     string
	HashingAlgorithm string
	Tags             []string
}

func (c PutUser) apply(t *transaction) *Error {
	u := &User{c.Name, c.PasswordHash, cmp.Or(c.HashingAlgorithm, SHA256), cloneList(c.Tags), t.index}
	if err := firstError(checkName("user", c.Name), checkTags(c.Tags), u.checkHash()); err != nil {
		return err
	}
	old := t.User(c.Name)
	if old != nil {
		if u.Created = old.Created; sameRecord(old, u) {
			return nil
		}
	}
	t.users = t.users.With(u.Name, u)
	t.storeAccess(userRecord, u.Name, u)
	t.result.Created = old == nil
	return nil
}

func (u *User) checkHash() *Error {
	hasher := hashers[u.HashingAlgorithm]
	if hasher == nil {
		return Errorf(PreconditionFailed, "unsupported hashing algorithm '%s' for user '%s'; use %s or %s", u.HashingAlgorithm, u.Name, SHA256, SHA512)
	}
	stored, err := base64.StdEncoding.DecodeString(u.PasswordHash)
	if size := saltBytes + hasher().Size(); u.PasswordHash != "" && (err != nil || len(stored) != size) {
		return Errorf(PreconditionFailed, "the password hash of user '%s' is not %d bytes in base64, as %s requires", u.Name, size, u.HashingAlgorithm)
	}
	return checkSize("password hash", len(u.PasswordHash), MaxNameBytes)
}

// DeleteUser deletes a user, if they exist, with their permissions.
type DeleteUser struct{ Name string }

func (c DeleteUser) apply(t *transaction) *Error {
	if t.User(c.Name) != nil {
		t.revokeUser(c.Name)
		t.users = t.users.Without(c.Name)
		t.storeAccess(userRecord, c.Name, nil)
	}
	return nil
}

// HashPassword returns a SHA256 PasswordHash with a random salt.
func HashPassword(password string) string {
	salt := make([]byte, saltBytes)
	_, _ = rand.Read(salt) // documented never to fail
	return base64.StdEncoding.EncodeToString(saltedHash(SHA256, salt, password))
}

func saltedHash(algorithm string, salt []byte, password string) []byte {
	h := hashers[algorithm]()
	h.Write(salt)
	h.Write([]byte(password))
	return h.Sum(slices.Clone(salt))
}

// decoy is checked in place of a user who cannot log in, so that the time taken
// does not tell who exists.
var decoy = &User{PasswordHash: base64.StdEncoding.EncodeToString(make([]byte, saltBytes+sha256.Size)), HashingAlgorithm: SHA256}

// Authenticate returns the user if the password is theirs, and otherwise nil.
// It compares in constant time. An empty password is never accepted.
func (v *View) Authenticate(user, password string) *User {
	u := v.User(user)
	if u == nil || u.PasswordHash == "" {
		u = decoy
	}
	stored, _ := base64.StdEncoding.DecodeString(u.PasswordHash) // checked when it was stored
	matches := subtle.ConstantTimeCompare(stored, saltedHash(u.HashingAlgorithm, stored[:saltBytes], password)) == 1
	if !matches || u == decoy || password == "" {
		return nil
	}
	return u
}
