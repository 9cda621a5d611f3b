//go:build deploy

package deploy

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// startKubernetes runs an API server and the controllers that make pods, but nothing that runs them.
func startKubernetes(t *testing.T) (kubectl func(args ...string) (string, error)) {
	bin, dir := installed(t, "kubernetes/bin"), t.TempDir()
	key, tokens, config := filepath.Join(dir, "key.pem"), filepath.Join(dir, "tokens.csv"), filepath.Join(dir, "kubeconfig")
	run(t, dir, "openssl", "genrsa", "-out", key, "2048")
	ok(t, os.WriteFile(tokens, []byte("token,admin,1,system:masters\n"), 0o600))
	daemon(t, bin+"/etcd", "--data-dir", filepath.Join(dir, "etcd"))
	daemon(t, bin+"/kube-apiserver", "--etcd-servers=http://127.0.0.1:2379", "--cert-dir="+dir, "--token-auth-file="+tokens,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=203.0.113.0/24", "--service-account-issuer=test",
		"--service-account-key-file="+key, "--service-account-signing-key-file="+key)
	kubectl = func(args ...string) (string, error) {
		return try(root, append([]string{bin + "/kubectl", "--kubeconfig", config, "--cache-dir", dir, "--warnings-as-errors"}, args...)...)
	}
	ok(t, os.WriteFile(config, []byte(`
current-context: test
contexts: [{name: test, context: {cluster: test, user: test, namespace: mq}}]
clusters: [{name: test, cluster: {server: "https://127.0.0.1:6443", certificate-authority: apiserver.crt}}]
users: [{name: test, user: {token: token}}]
`), 0o600))
	eventually(t, func() error {
		_, err := kubectl("get", "--raw", "/readyz")
		return err
	})
	daemon(t, bin+"/kube-controller-manager", "--kubeconfig="+config, "--leader-elect=false", "--secure-port=0",
		"--controllers=statefulset,serviceaccount,disruption")
	return kubectl
}

func TestKubernetes(t *testing.T) {
	kubectl := startKubernetes(t)
	for _, command := range []string{
		"create namespace mq",
		"label namespace mq pod-security.kubernetes.io/enforce=restricted pod-security.kubernetes.io/warn=restricted",
		"apply --validate=strict -f deploy/kubernetes/roost.yaml",
		// All three pods must be made although none becomes ready.
		"wait --timeout=60s statefulset/roost --for=jsonpath={.status.replicas}=3",
		"wait --timeout=60s poddisruptionbudget/roost --for=jsonpath={.status.expectedPods}=3",
	} {
		_, err := kubectl(strings.Fields(command)...)
		ok(t, err)
	}
	get := func(what, path string) string {
		t.Helper()
		out, err := kubectl("get", what, "-o", "jsonpath="+path)
		ok(t, err)
		return out
	}
	names := strings.TrimSuffix(get("pods", "{range .items[*]}{.spec.hostname}.{.spec.subdomain}:25672,{end}"), ",")
	if join := get("pod/roost-0", `{.spec.containers[0].env[?(@.name=="ROOST_JOIN")].value}`); join != names {
		t.Errorf("the pods join %s, but are %s", join, names)
	}
	if got := get("service/"+get("pod/roost-0", "{.spec.subdomain}"), "{.spec.clusterIP} {.spec.publishNotReadyAddresses}"); got != "None true" {
		t.Errorf("the pods' service has the clusterIP and publishNotReadyAddresses %s", got)
	}
	if got := get("pod/roost-0", "{.spec.enableServiceLinks}"); got != "false" {
		t.Errorf("enableServiceLinks is %s", got)
	}
}
