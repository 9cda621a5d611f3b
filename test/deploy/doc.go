// Package deploy tests the files in deploy/ with the programs that read them.
//
//	make test-compose   the image and the Compose cluster, on a private Docker engine
//	make test-deploy    the packages, systemd, HAProxy and Kubernetes
//
// The tests have the build tag "deploy". They need Linux and root, and refuse to
// run outside a network namespace of their own, because they use the standard ports
// and add addresses. Whatever runs make does so in a copy of the checkout, so that
// deploy/.env and dist/ are left alone.
package deploy
