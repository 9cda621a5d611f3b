// Package raftlog is a node's disk: the log, stable store and snapshot store of every Raft group,
// and the state that the groups' machines checkpoint. Message bodies are written once, as part of
// a log entry, and stay where they are for as long as a checkpoint pins them.
//
// # Promises
//
//   - An entry is durable once [Log.Sync] has returned for it. One fsync serves all groups.
//   - Terms, votes, metadata, log cuts, dropped groups and received snapshots are durable on return.
//   - A checkpoint is atomic. A crash may go back to an earlier one, with its log and blobs intact.
//   - Damaged bytes are never returned. A torn tail is cut; anything else is a [*DamageError].
//   - Neither memory nor the time to open grows with the number of pinned blobs.
//   - On a full disk writes wait for room. Any other failed write or fsync fails the store for good.
//
// # Files
//
//	FORMAT                   "roost-raftlog 1"; any other is refused
//	LOCK                     held while the store is open
//	DAMAGED                  left by a run that found the index damaged; Open then reports that
//	segments/0000000001.seg  the records of all groups, in order of arrival
//	index/                   Pebble
//	reserve-*                allocated blocks, released when the disk fills
//
// Integers are big-endian and checksums are CRC-32C. A position is a segment number (4 bytes) and
// an offset (4). A segment is a run of records, ending with the one that reaches the segment size.
// Each Open starts a new segment. What follows the last record is zeros, or the old contents of a
// recycled file. A record is a frame and a body:
//
//	frame  tag (4)       the segment number XOR a salt drawn at Open
//	       kind (4)      1: an entry; 2: a copy, which counts only if Pebble points at it
//	       length (4)    of the body
//	       checksum (4)  of the body if it is an entry; a blob carries its own
//	       synced (8)    the position before which everything had been fsynced
//	       checksum (4)  of the 24 bytes above, XOR the record's offset
//	entry  group (4), index (8), term (8), time appended in Unix nanoseconds (8),
//	       length of data (4), type (1), data, extensions
//	blob   checksum (4) of the rest, then the user's bytes
//
// Pebble's keys and values:
//
//	h                        position that the index covers, salt (4), segment size (8)
//	l position               empty: only for 0 and the position in h, unless commits are missing
//	c group index/128        first index (8), then each entry's term (8), position, record size (4)
//	g group                  JSON: the group's space and its checkpoint's Position
//	v group key              Raft's term and vote
//	m key                    the node's metadata
//	s space k key            the state machine's value
//	s space p index offset   a pin: term (8), length (4), count (8), position of the blob
//	u segment                bytes pinned in the segment (8)
//	r segment space from to  empty: the segment may hold pinned blobs of these entries
//
// Groups, segments and offsets take 4 bytes; spaces and indexes take 8.
//
// # Recovery
//
// The index of the logs lives in memory, and is saved every second, with every checkpoint and when
// a segment fills. It only ever points at synced records. Open loads it and reads the records after
// the position it covers, stopping at the first that is not whole. If a later frame says that this
// record had been synced, Open reports damage; otherwise the tail was torn. So damage to the very
// last sync before a crash, within a second of it, looks like a tear. Open also checks that neither
// the index nor the segments have lost their end, and reads the entries after each checkpoint, which
// Raft is about to replay. Other damage is found when it is read.
//
// # Reclaiming disk
//
// A log is truncated behind its checkpoint, except for entries within one segment of the newest
// record, and those that [Log.Retain] or a recent snapshot holds. A segment's live bytes are its log
// entries and pinned blobs. With none it is deleted, once Pebble is synced; two such files wait a
// few seconds to be reused. When under a quarter has been live for three seconds, that part is
// copied to the newest segment.
//
// # Snapshots
//
// A checkpoint is the snapshot, and costs nothing until a follower needs it. The stream is a run of
// items, each a kind (1), a length (4), a payload and a checksum (4) of those three:
//
//	f  "roost-snapshot 1"
//	k  length of key (4), key, value
//	p  index (8), term (8), offset (4), count (8), blob
//	e  nothing: the end
package raftlog
