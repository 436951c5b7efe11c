package task

import (
	"os"
	"slices"
	"time"

	"checkpoint/internal/journal"
	"checkpoint/internal/safefile"
)

// Request names a reconciliation.
type Request struct {
	Task    string
	Session string // "" if no session is owed it
	Cause   Cause
	// Since is the moment after which the [Present]'s changes are wanted.
	Since journal.Mark
	// Checkpoint names the checkpoint that Since was set from, if any.
	Checkpoint string
	// Prompt is the position of the prompt that the agent is about to read anyway, and Call the id of the
	// call that is about to run. Neither is reported.
	Prompt int64
	Call   string
	// MidReply says that the agent will read it only when the calls of its present reply are over.
	MidReply bool
}

func requestFor(task journal.Task, session journal.Session) Request {
	request := Request{Task: task.ID, Session: session.ID, Cause: Cause(session.Owed), Since: task.Known}
	if from := session.From; from.Checkpoint != "" && request.Cause == AfterAdoption {
		request.Since, request.Checkpoint = from.Mark, from.Checkpoint
	}
	return request
}

// Request returns the request for a look at a task that is given to no session.
func (k *Keeper) Request(task Listed) Request {
	request := requestFor(task.Task, journal.Session{})
	if task.State == Interrupted {
		request.Cause = AfterCrash
	}
	return request
}

// Present is what the caller finds now, in the project of [Request].Since.
type Present struct {
	Latest int64 // the newest step, after a fresh scan
	Git    journal.Git
	// Changes are those after the request's step that the task's own calls did not certainly make, one for each path.
	Changes []Change
	// NoSnapshots has the files that the task edited compared by hash instead.
	NoSnapshots bool
	Trackers    bool
	Jobs        []Job
	// Warnings are further things to check first, such as a host that no longer answers.
	Warnings []string
}

// Change is a path that changed outside the task.
type Change struct {
	Path   string `json:"path"`
	Change string `json:"change"` // added, modified or deleted
	Step   int64  `json:"step,omitempty"`
	// Uncertain says that one of the task's commands may have made it.
	Uncertain bool `json:"uncertain,omitempty"`
	// Diff is shown if there is room. Leave it out for an ignored, outside or secret file.
	Diff string `json:"-"`
}

// Job is one of the task's jobs.
type Job struct {
	Name     string `json:"name"`
	State    string `json:"state"` // in words, such as "running" or "exited with 0"
	Command  string `json:"command,omitempty"`
	RedoHint string `json:"redo_hint,omitempty"`
}

// CheckRun is the latest run of one test, build or lint command.
type CheckRun struct {
	Kind    string    `json:"kind"`
	Command string    `json:"command"`
	Time    time.Time `json:"time"`
	journal.Check
	Stale bool `json:"stale"`
}

// Said is a prompt or a note.
type Said struct {
	Kind string    `json:"kind"`
	Text string    `json:"text"`
	Time time.Time `json:"time"`
}

// Reconciliation is what the agent must know before it carries on. Lists have the newest first.
type Reconciliation struct {
	Task       journal.Task `json:"task"`
	Cause      Cause        `json:"cause,omitempty"`
	Checkpoint string       `json:"checkpoint,omitempty"`
	SinceStep  int64        `json:"since_step"`

	// CheckFirst are the calls with an unknown outcome that may have had effects outside the project.
	CheckFirst  []Operation `json:"check_first"`
	Warnings    []string    `json:"warnings,omitempty"`
	Gaps        []Said      `json:"gaps,omitempty"`
	Interrupted []Operation `json:"interrupted"`
	Jobs        []Job       `json:"jobs,omitempty"`
	Changes     []Change    `json:"changes"`
	// Git is set if HEAD or the branch is not where Task.Git says.
	Git          *journal.Git       `json:"git,omitempty"`
	Checks       []CheckRun         `json:"checks,omitempty"`
	Instructions []Said             `json:"instructions,omitempty"`
	Notes        []Said             `json:"notes,omitempty"`
	Done         []Operation        `json:"done,omitempty"`
	Plan         []journal.PlanStep `json:"plan,omitempty"`
	Tracker      string             `json:"tracker,omitempty"`

	session       string
	midReply      bool
	now           journal.Mark
	trackerExists bool
}

// Risky reports whether the agent should not act before it has read this.
func (r Reconciliation) Risky() bool {
	return slices.ContainsFunc(r.CheckFirst, func(o Operation) bool { return !o.Told }) ||
		len(r.Warnings)+len(r.Gaps)+len(r.Changes) > 0 || r.Git != nil
}

// Reconcile works out where a task stands. It writes nothing, and its time does not grow with the task's length.
func (k *Keeper) Reconcile(request Request, present Present) (Reconciliation, error) {
	r := Reconciliation{
		Cause: request.Cause, Checkpoint: request.Checkpoint, SinceStep: request.Since.Step, session: request.Session, midReply: request.MidReply,
		Warnings: present.Warnings, Jobs: present.Jobs, CheckFirst: []Operation{}, Interrupted: []Operation{},
		Changes: append([]Change{}, present.Changes...),
	}
	var pending, edits, checks []journal.Entry
	sessions := map[string]journal.Session{}
	err := k.Journal.Read(func(tx *journal.Tx) {
		r.Task = tx.Task(request.Task)
		r.now = journal.Mark{Position: tx.Position(), Project: request.Since.Project, Step: present.Latest}
		pending, checks = tx.Pending(request.Task), tx.Newest(request.Task, journal.KindCheck, 0, 30)
		pending = slices.DeleteFunc(pending, func(call journal.Entry) bool { return request.Call != "" && call.Ref == request.Call })
		for _, call := range pending {
			if _, seen := sessions[call.Session]; !seen {
				sessions[call.Session] = tx.Session(call.Session)
			}
		}
		if present.NoSnapshots {
			edits = tx.Newest(request.Task, journal.KindCall, 0, 500)
		}
		r.recall(tx, request)
	})
	if err != nil {
		return r, err
	} else if r.Task.ID == "" {
		return r, noTask(request.Task)
	}

	for _, op := range k.judge(pending, sessions) {
		if op.risky() {
			r.CheckFirst = append(r.CheckFirst, op)
		} else {
			r.Interrupted = append(r.Interrupted, op)
		}
	}
	slices.SortStableFunc(r.CheckFirst, falseFirst(func(o Operation) bool { return o.Told }))
	slices.SortStableFunc(r.Interrupted, falseFirst(func(o Operation) bool { return o.Outcome != journal.Unknown && o.Outcome != journal.Running }))
	r.Changes = append(r.Changes, changedSinceEdited(edits)...)
	slices.SortStableFunc(r.Changes, falseFirst(func(c Change) bool { return c.Uncertain }))
	if git, none := keptGit(present.Git), (journal.Git{}); git != none && r.Task.Git != none && git != r.Task.Git {
		r.Git = &git
	}
	r.Checks = latestChecks(r.Task, checks, r.Changes)
	if present.Trackers {
		r.Tracker = TrackerPath(r.Task)
		_, err := os.Stat(r.Tracker)
		r.trackerExists = err == nil
	}
	return r, nil
}

func falseFirst[T any](test func(T) bool) func(a, b T) int {
	rank := func(item T) int {
		if test(item) {
			return 1
		}
		return 0
	}
	return func(a, b T) int { return rank(a) - rank(b) }
}

// recall gathers what the agent may have forgotten, each list to a fixed length.
func (r *Reconciliation) recall(tx *journal.Tx, request Request) {
	id, after := request.Task, int64(0)
	if request.Checkpoint != "" {
		after = request.Since.Position
	}
	r.Gaps, r.Notes, r.Plan = each(tx.Gaps(request.Since.Position), said), notes(tx, id), currentPlan(tx, id)
	for _, prompt := range tx.Newest(id, journal.KindPrompt, after, 40) {
		// A pause takes nothing from the conversation.
		remembered := request.Cause == AfterPause && request.Checkpoint == "" &&
			(prompt.Session == request.Session || prompt.Position <= request.Since.Position)
		if prompt.Label == string(FromPerson) && prompt.Position != request.Prompt && !remembered && len(r.Instructions) < 8 {
			r.Instructions = append(r.Instructions, said(prompt))
		}
	}
	// A call is listed once, and a failure not at all if it later completed.
	done := func(call journal.Entry) {
		if !slices.ContainsFunc(r.Done, func(o Operation) bool {
			return o.Tool == call.Label && o.Text == call.Text && (o.Outcome == call.Call.Outcome || o.Outcome == journal.Completed)
		}) {
			r.Done = append(r.Done, operation(call, call.Call.Outcome))
		}
	}
	for _, call := range tx.WithEffects(id, after, 20) {
		if outcome := call.Call.Outcome; !call.Call.Pending && (outcome == journal.Completed || outcome == journal.Failed) {
			done(call)
		}
	}
	most := len(r.Done) + 5
	for _, call := range tx.Newest(id, journal.KindCall, after, 40) {
		if facts := call.Call; facts.Outcome == journal.Completed && !facts.Pending && len(facts.Effects) == 0 && matters(call.Label) && len(r.Done) < most {
			done(call)
		}
	}
}

func said(entry journal.Entry) Said {
	return Said{Kind: entry.Label, Text: entry.Text, Time: entry.Time}
}

// notes puts what binds the agent before what informs it.
func notes(tx *journal.Tx, task string) []Said {
	all := each(tx.Newest(task, journal.KindNote, 0, 500), said)
	slices.SortStableFunc(all, falseFirst(func(n Said) bool { return n.Kind != "constraint" && n.Kind != "criterion" }))
	return all
}

func latestChecks(task journal.Task, checks []journal.Entry, changes []Change) (runs []CheckRun) {
	for _, check := range checks {
		if len(runs) == 5 || slices.ContainsFunc(runs, func(run CheckRun) bool { return run.Command == check.Text }) {
			continue
		}
		stale := check.Check.Overtaken || check.Position < task.Changed || slices.ContainsFunc(changes, func(c Change) bool {
			return (c.Step == 0 || c.Step > check.Step) && !inTrackerDir(c.Path)
		})
		runs = append(runs, CheckRun{Kind: check.Label, Command: check.Text, Time: check.Time, Check: check.Check, Stale: stale})
	}
	return runs
}

// Deliver records that the agent is being given a reconciliation. It reports false if that has already
// happened, and then the caller keeps quiet. After an error it reports true: twice is better than never.
func (k *Keeper) Deliver(r Reconciliation) (first bool, err error) {
	err = k.Journal.Write(safefile.Atomic, func(tx *journal.Tx) error {
		session, task := tx.Session(r.session), tx.Task(r.Task.ID)
		if first = session.Owed != "" && task.ID != ""; !first {
			return nil
		}
		for _, op := range slices.Concat(r.CheckFirst, r.Interrupted) {
			call := reread(tx, op.entry)
			if call.Position == 0 || call.Call.Outcome != op.entry.Call.Outcome {
				continue // its closing event came meanwhile
			}
			if op.Outcome != journal.Running {
				call.Call.Outcome = op.Outcome
			} else if call.Call.Outcome == journal.Unknown {
				call.Call.Outcome = journal.Background
			}
			// A risky call stays, because a later compaction would lose the warning.
			call.Call.Told, call.Call.Pending = op.Outcome != journal.Running, op.risky() || op.Outcome == journal.Running
			tx.Put(call)
		}
		// The changes will not be reported again, so what they made stale must stay so.
		for _, check := range tx.Newest(task.ID, journal.KindCheck, 0, 30) {
			if run := latestChecks(task, []journal.Entry{check}, r.Changes)[0]; run.Stale {
				task.Changed = max(task.Changed, check.Position+1)
			}
		}
		if r.Git != nil {
			task.Git = *r.Git
			tx.Put(k.entry(task, session.ID, journal.KindGit, task.Git.Branch, task.Git.Head))
		}
		tx.Put(k.entry(task, session.ID, journal.KindSession, "reconciled", session.Owed))
		task.Known, session.Owed, session.From = r.now, "", journal.Origin{}
		session.Unread = session.Unread || r.midReply && r.Risky()
		tx.PutTask(task)
		tx.PutSession(session)
		return nil
	})
	return first || err != nil, err
}

// Owed returns the reconciliation that a session has yet to get, if there is one.
func (k *Keeper) Owed(sessionID string) (request Request, owed bool) {
	_ = k.Journal.Read(func(tx *journal.Tx) { // Record reports a broken journal
		session := tx.Session(sessionID)
		task := tx.Task(session.Task)
		request, owed = requestFor(task, session), session.Owed != "" && task.ID != "" && task.Ended == ""
	})
	return request, owed
}
