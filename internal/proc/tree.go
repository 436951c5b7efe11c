package proc

import (
	"errors"
	"fmt"
	"os"
	"time"
)

const (
	pollEvery = 20 * time.Millisecond
	// killWait is how long a killed process may take to go: one in a disk wait goes only when that ends.
	killWait = 3 * time.Second
	// freezeRounds bounds the chase of processes that fork while they are being frozen.
	freezeRounds = 8
)

// Tree is a process, its descendants, and the orphans in each group or session that one of them leads.
// The calling process is never a member. If the root has been reaped before the first use, the tree is
// empty: nothing then proves that a group with its number is its own. A Tree is for one operation, as
// it remembers members whose parents die meanwhile.
type Tree struct {
	root   ID
	spared ID
	apart  func(args []string) bool
	known  map[ID]bool
	led    map[int]bool // the numbers of the groups and sessions that members lead or led
}

// TreeOf returns the tree of root.
func TreeOf(root ID) *Tree { return &Tree{root: root, known: map[ID]bool{root: true}} }

// Below returns the tree of root without root itself.
func Below(root ID) *Tree {
	tree := TreeOf(root)
	tree.spared = root
	return tree
}

// Without leaves out of the tree each detached descendant whose arguments match, and all below it.
func (t *Tree) Without(matches func(args []string) bool) *Tree {
	t.apart = matches
	return t
}

func (t *Tree) standsApart(row entry) bool {
	detached := row.Session == row.PID || row.Session == 0
	return t.apart != nil && detached && row.ID != t.root && t.apart(arguments(row.PID))
}

// StopTree ends the tree of id: see [Tree.Stop].
func StopTree(id ID, grace time.Duration) ([]Process, error) { return TreeOf(id).Stop(grace) }

// Members returns the live members, each parent before its children.
func (t *Tree) Members() ([]Process, error) {
	table, err := list()
	if err != nil {
		return nil, err
	}
	followers := map[int][]entry{} // by the pid of their parent, group leader or session leader
	taken := map[int]bool{}
	for _, row := range table {
		taken[row.PID] = true
		for _, leader := range [...]int{row.Parent, row.Group, row.Session} {
			followers[leader] = append(followers[leader], row)
		}
	}
	var queue []entry
	for _, row := range table {
		// A number is not given out again while a group or session has it, so it outlasts its leader.
		if t.known[row.ID] || t.led[row.Group] && !taken[row.Group] || t.led[row.Session] && !taken[row.Session] {
			queue = append(queue, row)
		}
	}

	var members []Process
	seen, led := map[int]bool{}, map[int]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		row := queue[0]
		if seen[row.PID] || t.standsApart(row) {
			continue
		}
		seen[row.PID], t.known[row.ID] = true, true
		queue = append(queue, followers[row.PID]...)
		for _, number := range [...]int{row.Group, row.Session} {
			if number == row.PID || t.led[number] {
				led[number] = true
			}
		}
		if !row.zombie && row.ID != t.spared && row.PID != os.Getpid() {
			members = append(members, row.Process)
		}
	}
	t.led = led
	return members, nil
}

// Suspend freezes the members, and returns them.
func (t *Tree) Suspend() ([]Process, error) {
	var frozen roster
	var failure error
	for range freezeRounds {
		members, err := t.Members()
		fresh := frozen.add(members)
		failure = errors.Join(failure, err, sendAll(fresh, freeze))
		if len(fresh) == 0 {
			break
		}
	}
	return frozen.processes, failure
}

// Continue lets suspended members run again.
func (t *Tree) Continue() error {
	members, err := t.Members()
	return errors.Join(err, sendAll(members, thaw))
}

// Interrupt sends every member what Ctrl-C sends, suspended ones too, and does not wait.
func (t *Tree) Interrupt() error {
	_, err := t.deliver(interrupt)
	return err
}

// deliver signals the members while they are frozen, so that none forks a child that the signal misses.
func (t *Tree) deliver(sig signal) ([]Process, error) {
	members, _ := t.Suspend() // what cannot be frozen is signalled all the same
	return members, errors.Join(sendAll(members, sig), sendAll(members, thaw))
}

// Stop sends the members TERM, and KILL to any left after grace. What they start meanwhile, to clean up, may
// use the rest of the grace. It returns when none is left, with all that it found, or names one that would not go.
func (t *Tree) Stop(grace time.Duration) ([]Process, error) {
	var found roster
	members, _ := t.deliver(terminate) // a failure that matters shows again with KILL
	found.add(members)
	killAt := time.Now().Add(grace)
	for delay := time.Millisecond; ; delay = min(2*delay, pollEvery) {
		time.Sleep(delay)
		members, err := t.Members()
		if err != nil || len(members) == 0 {
			return found.processes, err
		}
		found.add(members)
		if time.Now().Before(killAt) {
			continue
		}
		err = sendAll(members, kill)
		if time.Since(killAt) > killWait {
			left := fmt.Errorf("process %d (%s) is still running after it was killed", members[0].PID, members[0].Name)
			if err != nil {
				left = err
			}
			return found.processes, left
		}
	}
}

// roster collects processes, each once.
type roster struct {
	processes []Process
	has       map[ID]bool
}

// add returns those that are new.
func (r *roster) add(processes []Process) []Process {
	if r.has == nil {
		r.has = map[ID]bool{}
	}
	before := len(r.processes)
	for _, p := range processes {
		if !r.has[p.ID] {
			r.has[p.ID] = true
			r.processes = append(r.processes, withArgs(p))
		}
	}
	return r.processes[before:]
}

// sendAll tries every process and returns the first failure. Having ended is not one.
func sendAll(processes []Process, sig signal) (failure error) {
	for _, p := range processes {
		if err := send(p.ID, sig); err != nil && !errors.Is(err, ErrGone) && failure == nil {
			failure = fmt.Errorf("process %d (%s) cannot be signalled: %w", p.PID, p.Name, err)
		}
	}
	return failure
}
