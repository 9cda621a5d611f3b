// Package stored checks that this release opens the data directories of every earlier one.
//
// Each archive in testdata is the data directory of one node, killed with part of its log not yet
// checkpointed. An archive is never changed or deleted. When the disk format changes, add another:
//
//	go test ./test/stored -run TestWrite -write testdata/NAME.tar.gz
package stored
