package admin

import (
	"cmp"
	"slices"

	"github.com/roostmq/roost/admin/definitions"
	"github.com/roostmq/roost/cluster/catalog"
)

func listOfUsers(r *request, users []*catalog.User) (any, error) {
	return list(r, users, func(u *catalog.User) string { return u.Name }, definitions.UserOf)
}

func (a *api) listUsers(r *request) (any, error) {
	return listOfUsers(r, slices.Collect(r.view.Users()))
}

func (a *api) listIdleUsers(r *request) (any, error) {
	granted := map[string]bool{}
	for p := range r.view.Permissions() {
		granted[p.User] = true
	}
	return listOfUsers(r, slices.DeleteFunc(slices.Collect(r.view.Users()), func(u *catalog.User) bool { return granted[u.Name] }))
}

func (a *api) getUser(r *request) (any, error) {
	return show(r.view.User(r.name("user")), definitions.UserOf)
}

func (a *api) putUser(r *request) (any, error) {
	var body struct {
		Password  *string
		Hash      *string `json:"password_hash"`
		Algorithm string  `json:"hashing_algorithm"`
		Tags      *definitions.Tags
	}
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	c := catalog.PutUser{Name: r.name("user")}
	old := r.view.User(c.Name)
	if old != nil {
		c.PasswordHash, c.HashingAlgorithm, c.Tags = old.PasswordHash, old.HashingAlgorithm, old.Tags
	}
	if body.Tags != nil {
		c.Tags = *body.Tags
	}
	password, hash := *cmp.Or(body.Password, new("")), *cmp.Or(body.Hash, new(""))
	switch {
	case password != "" && hash != "":
		return nil, badRequest(`Give "password" or "password_hash", not both`)
	case password != "":
		// A new salt for the same password would end the user's sessions.
		if r.view.Authenticate(c.Name, password) == nil {
			c.PasswordHash, c.HashingAlgorithm = catalog.HashPassword(password), catalog.SHA256
		}
	case body.Password != nil || body.Hash != nil:
		c.PasswordHash, c.HashingAlgorithm = hash, body.Algorithm
	case old == nil:
		return nil, badRequest(`A new user needs "password" or "password_hash"; an empty one allows no login`)
	}
	return a.write(r, c)
}

func (a *api) deleteUser(r *request) (any, error) {
	return remove(a, r, r.view.User(r.name("user")), catalog.DeleteUser{Name: r.name("user")})
}

func (a *api) deleteUsers(r *request) (any, error) {
	var body struct{ Users []string }
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	var batch catalog.Batch
	for _, name := range body.Users {
		batch.Commands = append(batch.Commands, catalog.DeleteUser{Name: name})
	}
	return a.write(r, batch)
}
