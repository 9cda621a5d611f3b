package cluster

import (
	"encoding/binary"
	"strconv"

	"github.com/hashicorp/raft"

	"github.com/roostmq/roost/internal/codec"
)

const groupPrefixBytes = 4

func appendNumbers(b []byte, numbers ...uint64) []byte {
	for _, v := range numbers {
		b = binary.AppendUvarint(b, v)
	}
	return b
}

func bit(on bool) uint64 {
	if on {
		return 1
	}
	return 0
}

// encodeAppend returns the pieces of a request: a head that describes every
// entry, then each entry's data, which is not copied.
func encodeAppend(prefix []byte, req *raft.AppendEntriesRequest) [][]byte {
	head := append(make([]byte, 0, 48+8*len(req.Entries)), prefix...)
	head = appendNumbers(head, req.Term, req.PrevLogEntry, req.PrevLogTerm, req.LeaderCommitIndex, uint64(len(req.Entries)))
	parts := make([][]byte, 1, 1+len(req.Entries))
	for _, e := range req.Entries {
		head = appendNumbers(head, e.Term, uint64(e.Type), uint64(len(e.Data)))
		parts = append(parts, e.Data)
	}
	parts[0] = head
	return parts
}

// decodeAppend returns a request whose entries alias body.
func decodeAppend(from NodeID, body []byte) (*raft.AppendEntriesRequest, error) {
	d := codec.Reader{B: body}
	req := &raft.AppendEntriesRequest{
		RPCHeader: headerFrom(from),
		Term:      d.Uint(), PrevLogEntry: d.Uint(), PrevLogTerm: d.Uint(), LeaderCommitIndex: d.Uint(),
	}
	count := d.Uint()
	if count > maxEntriesPerAppend {
		return nil, codec.ErrMalformed
	}
	entries, sizes := make([]raft.Log, count), make([]int, count)
	for i := range entries {
		entries[i] = raft.Log{Index: req.PrevLogEntry + 1 + uint64(i), Term: d.Uint(), Type: raft.LogType(d.Uint())}
		sizes[i] = d.Count()
	}
	req.Entries = make([]*raft.Log, count)
	for i := range entries {
		entries[i].Data = d.Next(sizes[i])
		req.Entries[i] = &entries[i]
	}
	return req, d.Err()
}

func encodeAppended(resp *raft.AppendEntriesResponse) []byte {
	return appendNumbers(make([]byte, 0, 24), resp.Term, resp.LastLog, bit(resp.Success))
}

func decodeAppended(body []byte, resp *raft.AppendEntriesResponse) error {
	d := codec.Reader{B: body}
	// Raft's back-off cannot be interrupted, and a refusal is no reason for it.
	*resp = raft.AppendEntriesResponse{Term: d.Uint(), LastLog: d.Uint(), Success: d.Bool(), NoRetryBackoff: true}
	return d.Err()
}

// Raft knows a node by its id in hexadecimal, as both its name and its address.

func headerFrom(id NodeID) raft.RPCHeader {
	name := []byte(id.String())
	return raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: name, Addr: name}
}

func serverOf(id NodeID) raft.Server {
	return raft.Server{Suffrage: raft.Voter, ID: raft.ServerID(id.String()), Address: raft.ServerAddress(id.String())}
}

// nodeOf returns zero for the empty id.
func nodeOf(server raft.ServerID) NodeID {
	id, err := strconv.ParseUint(string(server), 16, 64)
	if err != nil {
		return 0
	}
	return NodeID(id)
}

func configurationOf(voters []NodeID) (c raft.Configuration) {
	for _, id := range voters {
		c.Servers = append(c.Servers, serverOf(id))
	}
	return c
}

func seatsOf(c raft.Configuration) (voters, learners []NodeID) {
	for _, s := range c.Servers {
		if s.Suffrage == raft.Voter {
			voters = append(voters, nodeOf(s.ID))
		} else {
			learners = append(learners, nodeOf(s.ID))
		}
	}
	return voters, learners
}
