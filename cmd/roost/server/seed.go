package server

import (
	"cmp"

	"github.com/roostmq/roost/cluster/catalog"
)

// seed is what a new cluster starts with: the vhost "/", and an administrator who may do anything in it.
func seed(user, password string) []catalog.Command {
	if user == "" {
		user, password = "guest", cmp.Or(password, "guest")
	}
	return []catalog.Command{
		catalog.PutVhost{Name: "/", Description: "Default virtual host"},
		catalog.PutUser{Name: user, PasswordHash: catalog.HashPassword(password), Tags: []string{"administrator"}},
		catalog.PutPermission{User: user, Vhost: "/", Configure: ".*", Write: ".*", Read: ".*"},
	}
}
