package catalog

import "github.com/roostmq/roost/cluster/catalog/field"

// Limits on what the catalog holds. A command that passes one gets a 406.
const (
	MaxNameBytes    = 255      // a name, tag or binding key
	MaxTextBytes    = 16 << 10 // a regular expression or description
	MaxTableBytes   = 64 << 10 // encoded arguments, a policy's definition, or a parameter's value
	MaxTags         = 64       // of a user or vhost
	MaxBatch        = 500_000  // commands in a Batch or Seed
	maxGroupID      = 1<<(64-serialBits) - 1
	maxCommandDepth = 8 // of batches within batches
)

func checkSize(what string, size, limit int) *Error {
	if size > limit {
		return Errorf(PreconditionFailed, "%s is %d bytes long; the limit is %d", what, size, limit)
	}
	return nil
}

func checkName(kind, name string) *Error {
	if name == "" {
		return Errorf(PreconditionFailed, "%s name is empty", kind)
	}
	return checkSize(kind+" name", len(name), MaxNameBytes)
}

func checkTags(tags []string) *Error {
	if len(tags) > MaxTags {
		return Errorf(PreconditionFailed, "%d tags are too many; the limit is %d", len(tags), MaxTags)
	}
	for _, tag := range tags {
		if err := checkName("tag", tag); err != nil {
			return err
		}
	}
	return nil
}

// checkTable returns t in both forms, sharing no memory with t. Both are nil if t is empty.
func checkTable(what string, t field.Table) (field.Table, field.Raw, *Error) {
	if len(t) == 0 {
		return nil, nil, nil
	}
	raw := t.Encode()
	if err := checkSize(what, len(raw), MaxTableBytes); err != nil {
		return nil, nil, err
	}
	private, err := raw.Decode()
	if err != nil {
		return nil, nil, Errorf(PreconditionFailed, "invalid %s: %v", what, err)
	}
	return private, raw, nil
}
