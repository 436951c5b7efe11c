package gitrepo

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	"checkpoint/internal/problem"
)

const (
	branchPrefix = "refs/heads/"
	tagPrefix    = "refs/tags/"
	remotePrefix = "refs/remotes/"
	stashRef     = "refs/stash"

	stateHeader = "git-state 1\n"
)

// State is what a repository points at. The zero State means that there is no repository.
// One from [Reader.State] or [DecodeState] is shared and carries its digest: do not change it.
type State struct {
	Branch string            // such as "main"; empty if HEAD is detached
	Head   string            // a commit id; empty before the branch's first commit
	Refs   map[string]string // object ids by full name, without symbolic refs, the stash and tools' scratch refs
	Stash  []StashEntry      // newest first, so that index n is stash@{n}

	Elsewhere []string // full names of the branches that other worktrees have checked out, sorted

	digest string
}

// StashEntry is one line of `git stash list`.
type StashEntry struct {
	ID      string
	Message string
}

// Exists reports whether there is a repository.
func (s State) Exists() bool { return s.Branch != "" || s.Head != "" }

// Digest is equal for equal states, and empty for the zero State.
// It also changes when another worktree switches branches, which is no [Move].
func (s State) Digest() string {
	if s.digest != "" || !s.Exists() {
		return s.digest
	}
	sum := sha256.Sum256(s.Encode())
	return hex.EncodeToString(sum[:])
}

// Encode returns the stored form: a versioned text that is the same for equal states, and empty for the zero State.
func (s State) Encode() []byte {
	if !s.Exists() {
		return nil
	}
	data := append(make([]byte, 0, 80*(len(s.Refs)+2)), stateHeader...)
	add := func(kind, id, text string) {
		for _, field := range [...]string{kind, " ", id, " ", text, "\n"} {
			data = append(data, field...)
		}
	}
	add("head", s.Head, s.Branch)
	for _, name := range slices.Sorted(maps.Keys(s.Refs)) {
		add("ref", s.Refs[name], name)
	}
	for _, entry := range s.Stash {
		add("stash", entry.ID, entry.Message)
	}
	for _, name := range s.Elsewhere {
		add("elsewhere", "", name)
	}
	return data
}

// DecodeState reads what [State.Encode] wrote. Ids and names are checked, since they end up in commands.
func DecodeState(data []byte) (State, error) {
	if len(data) == 0 {
		return State{}, nil
	}
	body, ok := strings.CutPrefix(string(data), stateHeader)
	if !ok {
		return State{}, problem.New("the record of git's state is in an unknown format").Hint("upgrade checkpoint")
	}
	state := State{Refs: map[string]string{}}
	for line := range strings.Lines(body) {
		line, whole := strings.CutSuffix(line, "\n")
		kind, rest, _ := strings.Cut(line, " ")
		id, text, _ := strings.Cut(rest, " ")
		switch {
		case whole && kind == "head" && (id == "" || isObjectID(id)) && (text == "" || isRefName(branchRef(text))):
			state.Head, state.Branch = id, text
		case whole && kind == "ref" && isObjectID(id) && isRefName(text):
			state.Refs[text] = id
		case whole && kind == "stash" && isObjectID(id):
			state.Stash = append(state.Stash, StashEntry{id, text})
		case whole && kind == "elsewhere" && isRefName(text):
			state.Elsewhere = append(state.Elsewhere, text)
		default:
			return State{}, damagedState(fmt.Sprintf("it has the line %.80q", line))
		}
	}
	if !state.Exists() {
		return State{}, damagedState("it has no HEAD")
	}
	state.digest = state.Digest()
	return state, nil
}

func damagedState(why string) error {
	return problem.New("the record of git's state is damaged: %s", why).Hint("run `checkpoint verify`")
}

// branchName is the inverse of [branchRef]. HEAD may point outside refs/heads, and then keeps its full name.
func branchName(ref string) string {
	if name, ok := strings.CutPrefix(ref, branchPrefix); ok && !strings.HasPrefix(name, "refs/") {
		return name
	}
	return ref
}

func branchRef(branch string) string {
	if branch == "" || strings.HasPrefix(branch, "refs/") {
		return branch
	}
	return branchPrefix + branch
}

// isRecorded leaves out the stash, which has its own field, and refs that tools churn through unasked.
func isRecorded(ref string) bool {
	space, _, _ := strings.Cut(strings.TrimPrefix(ref, "refs/"), "/")
	switch space {
	case "stash", "bisect", "rewritten", "worktree", "prefetch", "jj":
		return false
	}
	return true
}

// isRefName rules out lock files, and names that could leave the refs folder or break a line.
func isRefName(name string) bool {
	return strings.HasPrefix(name, "refs/") && !strings.HasSuffix(name, ".lock") && !strings.Contains(name, "/.") &&
		!strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r == 0x7f || r == '\\' })
}

func isObjectID(id string) bool {
	return (len(id) == 40 || len(id) == 64) && strings.Trim(id, "0123456789abcdef") == ""
}
