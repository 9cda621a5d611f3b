// Command bench runs benchmark cases on Roost and on RabbitMQ, one broker after
// the other on loopback, and prints their figures, ratios and goals. It needs
// Linux, a quiet machine and, for the backlog suite, 20 GB of disk.
//
//	make bench ARGS='[flags] [suite|case]...'
//
// With no names it runs the core suite. "all" is every suite, a name may be a
// pattern such as 'size-*', and -list shows the cases. The exit status is 1 if a
// case fails or misses a goal.
//
//	core      the workloads of workloads.tsv
//	protocol  topic routing, fanout, basic.get, churn and RPC
//	dispatch  automatic prefetch, locality, slow jobs and channel-wide limits
//	backlog   memory, restart time, expiry and disk with deep queues
//	cluster   the pause when a leader fails; catching up; declares; idle queues
//	distant   throughput and latency with 5 ms between the nodes; needs root
//	admin     the queue list, importing definitions, and the cost of polling
//	wide      the workloads of wide.tsv, a drain from disk, and a soak
//
// Examples:
//
//	make bench ARGS='-json /tmp/all.json all'
//	make bench ARGS='-only roost small 1KiB'               ratio goals are not judged
//	make bench ARGS='-baseline /tmp/all.json core'         RabbitMQ's figures come from the file
//	make bench ARGS='-fresh -n 3 -warmup 2s -time 4s core' steadier figures
//	make bench ARGS='-soak 20m soak'
//	make bench ARGS='-scale 0.01 -warmup 0 -time 200ms all' only shows that the cases work
//
// # What is compared
//
// Messages are persistent, confirmed and acked unless a workload says otherwise.
// RabbitMQ uses quorum queues on three nodes and classic queues on one. A ratio
// says how many times better Roost is, whether more or less is better. Memory is
// the RssAnon of the node that has most, except peak_mib, which sums the nodes.
// Some cases run on Roost alone because RabbitMQ lacks the feature; others take
// RabbitMQ minutes, and it runs them only with -long.
//
// Every case checks its own result, has a deadline and deletes what it made.
// Cases that need the same kind of cluster share one, unless -fresh is given. A
// case that fails takes its cluster with it, and the nodes' last log lines are
// printed. With -n, each figure is the median of the runs.
//
// Roost's binary is $ROOST, or is built. RabbitMQ is started by
// test/peers/rabbitmq, which installs it when it is missing.
package main
