package gitrepo

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"checkpoint/internal/problem"
)

// maxSymbolicDepth is git's own limit on a chain of symbolic refs.
const maxSymbolicDepth = 5

// Reader follows one work tree's repository, also while there is none. It is safe for concurrent use.
//
// Git replaces a ref by renaming, so a look at each folder of refs is enough to know that none has moved.
// A ref other than the current branch that is overwritten in place, by hand, shows once its folder changes.
type Reader struct {
	workTree string

	mu    sync.Mutex
	last  *reading
	state State
	err   error
}

// NewReader returns a Reader for the work tree whose top is workTree. It reads nothing yet.
func NewReader(workTree string) *Reader { return &Reader{workTree: workTree} }

// State returns the present state. When nothing has moved, that costs
// a few stat calls and one for each folder of refs and each worktree.
// After an error the state is unknown, which is not the same as the zero State.
func (r *Reader) State() (State, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.last != nil && !slices.ContainsFunc(r.last.stamps, func(s stamp) bool { return !s.holds() }) {
		return r.state, r.err
	}
	next := &reading{batches: map[string]batch{}}
	if r.last != nil {
		next.earlier = r.last.batches
	}
	r.last = nil
	// A .git folder changes with every `git status`, and HEAD's stamp notices its replacement.
	if gitfile := newStamp(filepath.Join(r.workTree, ".git")); gitfile.info == nil || !gitfile.info.IsDir() {
		next.stamps = append(next.stamps, gitfile)
	}
	var ok bool
	if next.dirs, ok = Locate(r.workTree); !ok {
		return State{}, nil
	}
	state, err := next.read()
	if err != nil && !gitRefused(err) {
		return State{}, err
	}
	state.digest = state.Digest()
	next.earlier = nil
	r.last, r.state, r.err = next, state, err
	return state, err
}

// reading is one pass over a repository, and the stamps of all that it depended on.
type reading struct {
	dirs    Dirs
	stamps  []stamp
	batches map[string]batch // by path
	earlier map[string]batch // those of the pass before
}

// batch is the refs in one folder, or in packed-refs.
type batch struct {
	stamp   stamp
	refs    map[string]string
	folders []string
}

func (r *reading) watch(dir, name string) stamp {
	s := newStamp(filepath.Join(dir, name))
	r.stamps = append(r.stamps, s)
	return s
}

func (r *reading) text(dir, name string) (string, error) {
	return readText(r.watch(dir, name).path)
}

func (r *reading) read() (State, error) {
	head, err := r.text(r.dirs.Git, "HEAD")
	if err != nil {
		return State{}, err
	}
	head = strings.TrimSpace(head)
	if symbolicTarget(head) == reftableHead {
		for _, dir := range append(r.linkedDirs(), ".") {
			r.watch(r.dirs.Common, dir+"/reftable/tables.list")
		}
		return askGit(r.dirs)
	}
	if !isObjectID(head) && !isRefName(symbolicTarget(head)) {
		return State{}, problem.New("%s names neither a branch nor a commit", filepath.Join(r.dirs.Git, "HEAD")).
			Hint("`git status` says whether git can still read it")
	}

	// Loose refs go first: git packs a ref before it deletes the loose file, so none can slip between the two.
	loose := map[string]string{}
	if err := r.readFolder("refs", loose); err != nil {
		return State{}, err
	}
	tip, err := r.follow(head, loose)
	if err != nil {
		return State{}, err
	}
	packed, err := r.batch("packed-refs", readPacked)
	if err != nil {
		return State{}, err
	}
	state := State{Branch: branchName(symbolicTarget(head)), Refs: maps.Clone(packed.refs)}
	maps.Copy(state.Refs, loose)
	if state.Head = state.Refs[tip]; tip == "" {
		state.Head = head
	}
	stashTip := state.Refs[stashRef]
	delete(state.Refs, stashRef)
	state.Elsewhere = r.otherCheckouts(state)
	state.Stash, err = r.readStash(stashTip)
	return state, err
}

// follow returns the ref at the end of HEAD's chain, or "" if HEAD is detached, and reads it afresh into loose.
func (r *reading) follow(value string, loose map[string]string) (tip string, err error) {
	for range maxSymbolicDepth {
		if !isRefName(symbolicTarget(value)) {
			break
		}
		tip = symbolicTarget(value)
		if value, err = r.text(r.dirs.Common, tip); err != nil {
			return "", err
		}
		if value = strings.TrimSpace(value); isObjectID(value) {
			loose[tip] = value
		}
	}
	return tip, nil
}

func symbolicTarget(value string) string {
	if target, ok := strings.CutPrefix(value, "ref:"); ok {
		return strings.TrimSpace(target)
	}
	return ""
}

// batch reads the refs at name, unless those from the pass before still hold.
func (r *reading) batch(name string, read func(path, name string) (batch, error)) (batch, error) {
	path := filepath.Join(r.dirs.Common, name)
	found := r.earlier[path]
	if !found.stamp.holds() {
		before := newStamp(path)
		var err error
		if found, err = read(path, name); err != nil {
			return batch{}, err
		}
		found.stamp = before
	}
	r.batches[path] = found
	r.stamps = append(r.stamps, found.stamp)
	return found, nil
}

func (r *reading) readFolder(name string, into map[string]string) error {
	found, err := r.batch(name, readLoose)
	if err != nil {
		return err
	}
	maps.Copy(into, found.refs)
	for _, folder := range found.folders {
		if err := r.readFolder(folder, into); err != nil {
			return err
		}
	}
	return nil
}

func readLoose(path, folder string) (batch, error) {
	found := batch{refs: map[string]string{}}
	entries, err := os.ReadDir(path)
	if err != nil {
		return found, unlessAbsent(err)
	}
	for _, entry := range entries {
		name := folder + "/" + entry.Name()
		if !isRefName(name) || !isRecorded(name) && name != stashRef {
			continue
		}
		if entry.IsDir() {
			found.folders = append(found.folders, name)
			continue
		}
		value, err := readText(filepath.Join(path, entry.Name()))
		if err != nil {
			return found, err
		}
		if id := strings.TrimSpace(value); isObjectID(id) {
			found.refs[name] = id
		}
	}
	return found, nil
}

func readPacked(path, _ string) (batch, error) {
	text, err := readText(path)
	return batch{refs: parseRefs(text)}, err
}

// parseRefs reads lines of an id and a name, and skips all others.
func parseRefs(text string) map[string]string {
	refs := make(map[string]string, len(text)/64)
	for line := range strings.Lines(text) {
		id, name, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " ")
		if isObjectID(id) && isRefName(name) && (isRecorded(name) || name == stashRef) {
			refs[name] = id
		}
	}
	return refs
}

// linkedDirs returns the linked worktrees' own folders, from the common one.
func (r *reading) linkedDirs() (dirs []string) {
	entries, _ := os.ReadDir(r.watch(r.dirs.Common, "worktrees").path)
	for _, entry := range entries {
		dirs = append(dirs, "worktrees/"+entry.Name())
	}
	return dirs
}

// otherCheckouts returns the value for [State.Elsewhere]. A worktree that cannot be read has nothing checked out.
func (r *reading) otherCheckouts(state State) []string {
	dirs := r.linkedDirs()
	if r.dirs.Linked && filepath.Base(r.dirs.Common) == ".git" { // a bare repository's HEAD is no checkout
		dirs = append(dirs, ".")
	}
	var refs []string
	for _, dir := range dirs {
		head, _ := r.text(r.dirs.Common, dir+"/HEAD")
		refs = append(refs, symbolicTarget(head))
	}
	return otherBranches(state, refs)
}

// otherBranches sorts checked-out refs, and leaves out the state's own branch and any that does not exist.
func otherBranches(state State, refs []string) []string {
	var others []string
	for _, ref := range refs {
		if state.Refs[ref] != "" && ref != branchRef(state.Branch) {
			others = append(others, ref)
		}
	}
	slices.Sort(others)
	return others
}

// readStash reads the stash's reflog, whose lines are "OLD NEW WHO WHEN\tMESSAGE", oldest first.
func (r *reading) readStash(tip string) ([]StashEntry, error) {
	if tip == "" {
		return nil, nil
	}
	log, err := r.text(r.dirs.Common, "logs/"+stashRef)
	var entries []StashEntry
	for line := range strings.Lines(log) {
		header, message, _ := strings.Cut(strings.TrimRight(line, "\r\n"), "\t")
		if fields := strings.SplitN(header, " ", 3); len(fields) == 3 && isObjectID(fields[1]) {
			entries = append(entries, StashEntry{fields[1], message})
		}
	}
	if len(entries) == 0 {
		entries = []StashEntry{{ID: tip}}
	}
	slices.Reverse(entries)
	return entries, err
}
