// Package chaos puts clusters through faults while clients use them, and checks what the clients saw.
//
// A round is one cluster, from founding to a final drain, under a schedule that its seed decides.
// The seed does not fix the timing, so a failure may take several runs to show again. A round that
// fails prints its seed and keeps its history and the nodes' logs.
//
//	go test ./test/chaos                                       a short schedule
//	go test ./test/chaos -run Long -faults 500 -seed 0         make chaos
//	go test ./test/chaos -run Long -faults 25 -seed 7          one round again
//	go test ./test/chaos -run Long -faults 25 -only damage     one kind of fault
//	go test ./test/chaos -run PowerCuts -cuts 100
//	go test ./test/chaos -run Catches -mutants                 make chaos-mutants
//
// docs/reliability.md describes the faults and the rules.
package chaos
