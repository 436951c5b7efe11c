package conversation

import (
	"hash/maphash"

	"checkpoint/internal/claude"
)

// bytesPerToken is the usual rough figure for English and code.
const bytesPerToken = 4

// Size measures the conversation up to one row. Branches that were rewound do not count.
type Size struct {
	Turns       int32 `json:"turns"` // the person's prompts
	Replies     int32 `json:"replies"`
	Calls       int32 `json:"calls"`
	Compactions int32 `json:"compactions"`
	// Recorded is the context's size in tokens as the API reported it with the newest reply.
	// It is 0 before the first reply and just after a compaction.
	Recorded int32 `json:"recorded_tokens"`
	// Estimated is for what Recorded does not cover, at four bytes a token.
	Estimated int32 `json:"estimated_tokens"`
}

// Tokens returns the best figure for the context's size.
func (s Size) Tokens() int { return int(s.Recorded) + int(s.Estimated) }

// IsEstimate reports whether no recorded usage backs [Size.Tokens].
func (s Size) IsEstimate() bool { return s.Recorded == 0 }

// node is a row, kept small because a long transcript has hundreds of thousands.
type node struct {
	size Size
	said int32 // the newest of tree.said on the path to this row, or -1
}

// utterance is a row with the person's words.
type utterance struct {
	at       claude.Span
	previous int32
}

// orphan is a row whose parent had not been seen when it was read.
type orphan struct {
	parentAt claude.Span
	parent   uint64
	previous string // the row to adopt it
}

// tree links rows to their parents. Rows are known by a 64-bit hash of their UUID.
type tree struct {
	seed    maphash.Seed
	rows    map[uint64]treeEntry
	count   int32
	last    node
	lastRow string
	// replyStart numbers the first row of the newest reply or prompt.
	replyStart int32
	model      string
	said       []utterance
	orphans    []orphan
	// awaited holds parents that were named before they came, with the row ahead of the first to name each.
	awaited map[uint64]string
	arrived map[uint64]int64
}

type treeEntry struct {
	node
	number int32
}

func newTree(size Size) *tree {
	return &tree{
		seed: maphash.MakeSeed(), last: node{size: size, said: -1},
		rows: map[uint64]treeEntry{}, awaited: map[uint64]string{}, arrived: map[uint64]int64{},
	}
}

func (t *tree) key(uuid string) uint64 { return maphash.String(t.seed, uuid) }

// link files row under its UUID, and notes a parent that is not there.
func (t *tree) link(row *claude.Record, value node) {
	key, previous := t.key(row.UUID), t.lastRow
	if ahead, awaited := t.awaited[key]; awaited {
		previous = ahead // the row just read may descend from this one
		delete(t.awaited, key)
		t.arrived[key] = row.End
	}
	if parent := t.key(row.Parent); row.Parent != "" {
		if _, known := t.rows[parent]; !known {
			t.orphans = append(t.orphans, orphan{row.ParentAt, parent, previous})
			if _, awaited := t.awaited[parent]; !awaited && parent != key {
				t.awaited[parent] = previous
			}
		}
	}
	t.rows[key] = treeEntry{value, t.count}
	t.count++
}

// addAside takes a record that is no part of the conversation, but may be or have a parent.
func (t *tree) addAside(row *claude.Record) {
	if row.UUID != "" {
		t.link(row, t.last)
	}
}

// add takes the next row and returns the conversation's size there. moved says that it starts a reply or a turn.
func (t *tree) add(row *claude.Record, moved bool) Size {
	parent := row.Parent
	if row.IsCompaction() {
		parent = row.LogicalParent
	}
	// Parallel calls and their results fan out from one reply, and all belong to the conversation.
	// Any other step back to an earlier row is a rewind.
	next := t.last
	if entry, known := t.rows[t.key(parent)]; known && (entry.number < t.replyStart || (moved && row.Type == claude.UserRecord)) {
		next = entry.node
	} else if row.Parent == "" && row.ParentAt != (claude.Span{}) && !row.IsCompaction() {
		next = node{said: -1}
	}
	if moved {
		t.replyStart = t.count
	}
	next.size.grow(row, moved)
	if row.Said() != "" {
		t.said = append(t.said, utterance{row.Span, next.said})
		next.said = int32(len(t.said) - 1)
	}
	if row.Model != "" && row.Model != claude.SyntheticModel {
		t.model = row.Model
	}
	t.link(row, next)
	t.last, t.lastRow = next, row.UUID
	return next.size
}

func (s *Size) grow(row *claude.Record, moved bool) {
	fromModel := row.Type == claude.AssistantRecord && row.Model != claude.SyntheticModel
	s.Calls += int32(len(row.Calls))
	if fromModel && moved {
		s.Replies++
	}
	if row.IsPrompt() {
		s.Turns++
	}
	switch {
	case row.IsCompaction():
		s.Compactions++
		s.Recorded, s.Estimated = 0, int32(row.Tokens)
	case fromModel && row.Tokens > 0:
		s.Recorded, s.Estimated = int32(row.Tokens), 0
	case row.Summary && s.Estimated > 0: // the compaction's own figure covers its summary
	default:
		s.Estimated = int32(min(int(s.Estimated)+(row.Weight+bytesPerToken-1)/bytesPerToken, 1<<30))
	}
}

// dangling returns the rows before end whose parent is not before end.
func (t *tree) dangling(end int64) []orphan {
	var lost []orphan
	for _, o := range t.orphans {
		if arrived, late := t.arrived[o.parent]; o.parentAt.End <= end && (!late || arrived > end) {
			lost = append(lost, o)
		}
	}
	return lost
}
