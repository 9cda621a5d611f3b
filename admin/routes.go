package admin

import (
	"time"

	"github.com/roostmq/roost/admin/definitions"
)

// A route is one method and path. If the path has a {vhost}, that must exist and the user must see it.
type route struct {
	pattern string
	role    *role
	handle  func(*request) (any, error)

	always   bool // It answers even when the node is out of touch, which is when an operator needs it.
	frequent bool // It is not worth a line in the log.
	maxBody  int64
	time     time.Duration
	gate     gate
}

// A gate bounds how many requests that take much memory run at once.
type gate chan struct{}

func (a *api) routes() []route {
	imports, messages := make(gate, 1), make(gate, 4)
	through := func(g gate, r route) route { r.gate = g; return r }
	on := func(pattern string, role *role, handle func(*request) (any, error)) route {
		return route{pattern: pattern, role: role, handle: handle}
	}
	always := func(r route) route { r.always = true; return r }
	frequent := func(r route) route { r.frequent = true; return r }
	large := func(r route, bytes int64) route { r.maxBody = bytes; return r }
	long := func(r route) route { r.time = 5 * time.Minute; return r }

	routes := []route{
		always(frequent(on("POST /api/login", anyone, a.login))),
		always(on("GET /api/whoami", management, a.whoami)),
		always(on("GET /metrics", monitoring, func(*request) (any, error) { return a.metrics, nil })),
		on("GET /api/overview", management, a.overview),
		on("GET /api/aliveness-test/{vhost}", management, healthCheck(a.checkReady).handle),
		on("GET /api/cluster-name", management, a.getClusterName),
		on("PUT /api/cluster-name", administrator, a.putClusterName),

		always(on("GET /api/nodes", monitoring, a.listNodes)),
		always(on("GET /api/nodes/{node}", monitoring, a.getNode)),
		always(on("GET /api/cluster", monitoring, a.getCluster)),
		on("POST /api/cluster/nodes/{node}/drain", administrator, a.onNode(a.Node.Drain)),
		on("POST /api/cluster/nodes/{node}/undrain", administrator, a.onNode(a.Node.Undrain)),
		on("DELETE /api/cluster/nodes/{node}", administrator, a.onNode(a.Node.Remove)),
		on("POST /api/cluster/rebalance", administrator, a.rebalance),
		on("POST /api/rebalance/queues", administrator, a.rebalance),
		on("PUT /api/cluster/groups/{group}/leader", administrator, a.moveGroup),
		on("GET /api/queues/{vhost}/{queue}/leader", monitoring, a.getQueueGroup),
		on("PUT /api/queues/{vhost}/{queue}/leader", administrator, a.moveQueue),

		on("GET /api/queues", management, a.listQueues),
		on("GET /api/queues/{vhost}", management, a.listQueues),
		on("GET /api/queues/{vhost}/{queue}", management, a.getQueue),
		on("PUT /api/queues/{vhost}/{queue}", management, a.putQueue),
		on("DELETE /api/queues/{vhost}/{queue}", management, a.deleteQueue),
		on("DELETE /api/queues/{vhost}/{queue}/contents", management, a.purgeQueue),
		on("GET /api/queues/{vhost}/{queue}/bindings", management, a.listQueueBindings),
		through(messages, on("GET /api/queues/{vhost}/{queue}/messages", management, a.browse)),
		through(messages, frequent(on("POST /api/queues/{vhost}/{queue}/get", management, a.getMessages))),

		on("GET /api/exchanges", management, a.listExchanges),
		on("GET /api/exchanges/{vhost}", management, a.listExchanges),
		on("GET /api/exchanges/{vhost}/{exchange}", management, a.getExchange),
		on("PUT /api/exchanges/{vhost}/{exchange}", management, a.putExchange),
		on("DELETE /api/exchanges/{vhost}/{exchange}", management, a.deleteExchange),
		on("GET /api/exchanges/{vhost}/{exchange}/bindings/source", management, a.listBindingsFrom),
		on("GET /api/exchanges/{vhost}/{exchange}/bindings/destination", management, a.listBindingsTo),
		through(messages, large(frequent(on("POST /api/exchanges/{vhost}/{exchange}/publish", management, a.publish)), maxPublishBytes)),

		on("GET /api/bindings", management, a.listBindings),
		on("GET /api/bindings/{vhost}", management, a.listBindings),
		on("GET /api/bindings/{vhost}/e/{exchange}/{kind}/{destination}", management, a.listBindingsBetween),
		on("POST /api/bindings/{vhost}/e/{exchange}/{kind}/{destination}", management, a.bind),
		on("GET /api/bindings/{vhost}/e/{exchange}/{kind}/{destination}/{key}", management, a.getBinding),
		on("DELETE /api/bindings/{vhost}/e/{exchange}/{kind}/{destination}/{key}", management, a.unbind),

		on("GET /api/connections", management, a.listConnections),
		on("GET /api/vhosts/{vhost}/connections", management, a.listConnections),
		on("GET /api/connections/{connection}", management, a.getConnection),
		on("GET /api/connections/{connection}/{part}", management, a.belowConnection),
		on("DELETE /api/connections/{connection}", management, a.closeConnections),
		on("DELETE /api/connections/username/{user}", management, a.closeConnections),
		on("GET /api/channels", management, a.listChannels),
		on("GET /api/vhosts/{vhost}/channels", management, a.listChannels),
		on("GET /api/channels/{channel}", management, a.getChannel),
		on("GET /api/consumers", management, a.listConsumers),
		on("GET /api/consumers/{vhost}", management, a.listConsumers),

		on("GET /api/vhosts", management, a.listVhosts),
		on("GET /api/vhosts/{vhost}", management, a.getVhost),
		on("PUT /api/vhosts/{name}", administrator, a.putVhost),
		on("DELETE /api/vhosts/{vhost}", administrator, a.deleteVhost),

		on("GET /api/users", administrator, a.listUsers),
		on("GET /api/users/without-permissions", administrator, a.listIdleUsers),
		on("GET /api/users/{user}", administrator, a.getUser),
		on("PUT /api/users/{user}", administrator, a.putUser),
		on("DELETE /api/users/{user}", administrator, a.deleteUser),
		on("POST /api/users/bulk-delete", administrator, a.deleteUsers),

		on("GET /api/permissions", administrator, a.listPermissions),
		on("GET /api/users/{user}/permissions", administrator, a.listPermissions),
		on("GET /api/vhosts/{vhost}/permissions", administrator, a.listPermissions),
		on("GET /api/permissions/{vhost}/{user}", administrator, a.getPermission),
		on("PUT /api/permissions/{vhost}/{user}", administrator, a.putPermission),
		on("DELETE /api/permissions/{vhost}/{user}", administrator, a.deletePermission),
		on("GET /api/topic-permissions", administrator, a.listTopicPermissions),
		on("GET /api/users/{user}/topic-permissions", administrator, a.listTopicPermissions),
		on("GET /api/vhosts/{vhost}/topic-permissions", administrator, a.listTopicPermissions),
		on("GET /api/topic-permissions/{vhost}/{user}", administrator, a.getTopicPermissions),
		on("PUT /api/topic-permissions/{vhost}/{user}", administrator, a.putTopicPermission),
		on("DELETE /api/topic-permissions/{vhost}/{user}", administrator, a.deleteTopicPermissions),
		on("DELETE /api/topic-permissions/{vhost}/{user}/{exchange}", administrator, a.deleteTopicPermissions),

		on("GET /api/policies", management, a.listPolicies),
		on("GET /api/policies/{vhost}", management, a.listPolicies),
		on("GET /api/policies/{vhost}/{policy}", management, a.getPolicy),
		on("PUT /api/policies/{vhost}/{policy}", policymaker, a.putPolicy),
		on("DELETE /api/policies/{vhost}/{policy}", policymaker, a.deletePolicy),

		on("GET /api/global-parameters", administrator, a.listParameters),
		on("GET /api/global-parameters/{name}", administrator, a.getParameter),
		on("PUT /api/global-parameters/{name}", administrator, a.putParameter),
		on("DELETE /api/global-parameters/{name}", administrator, a.deleteParameter),

		long(on("GET /api/definitions", administrator, a.exportDefinitions)),
		long(on("GET /api/definitions/{vhost}", administrator, a.exportDefinitions)),
		through(imports, long(large(on("POST /api/definitions", administrator, a.importDefinitions), definitions.MaxBytes))),
		through(imports, long(large(on("POST /api/definitions/{vhost}", administrator, a.importDefinitions), definitions.MaxBytes))),
	}
	for path, check := range a.healthChecks() {
		routes = append(routes, always(on("GET /api/health/checks/"+path, management, check.handle)))
	}
	for _, feature := range absentFeatures {
		for _, list := range feature.lists {
			routes = append(routes, on("GET /api/"+list, management, emptyList))
		}
		routes = append(routes, on("PUT /api/"+feature.item, policymaker, feature.refuse))
	}
	return routes
}

// An absentFeature is one of RabbitMQ's that tools list as a matter of course.
type absentFeature struct {
	name  string
	lists []string
	item  string
}

var absentFeatures = []absentFeature{
	{"operator policies", []string{"operator-policies", "operator-policies/{vhost}"}, "operator-policies/{vhost}/{name}"},
	{"vhost limits", []string{"vhost-limits", "vhost-limits/{vhost}"}, "vhost-limits/{vhost}/{name}"},
	{"user limits", []string{"user-limits", "user-limits/{user}"}, "user-limits/{user}/{name}"},
	{"runtime parameters", []string{"parameters", "parameters/{component}", "parameters/{component}/{vhost}"}, "parameters/{component}/{vhost}/{name}"},
}

func (f absentFeature) refuse(*request) (any, error) {
	return nil, badRequest("Roost has no %s", f.name)
}

func emptyList(r *request) (any, error) {
	return list(r, []string(nil), func(name string) string { return name }, func(name string) string { return name })
}
