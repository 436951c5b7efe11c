package job

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"checkpoint/internal/config"
	"checkpoint/internal/gateway"
	"checkpoint/internal/problem"
	"checkpoint/internal/safefile"
	"checkpoint/internal/scrub"
	"checkpoint/internal/shell"
)

const (
	maxNameChars    = 100
	maxCommandChars = 2000
	maxRemarkChars  = 500
)

// Spec asks for a job.
type Spec struct {
	Name     string
	Command  string   // run by bash, or by sh where there is none; or else
	Argv     []string // run as it is
	Dir      string   // relative to Project, which is the default
	RedoHint string
	Policies

	Task, Session string
	Project       string     // the root, spelled as it will be for [Manager.ActiveSince]
	Call          string     // the tool-use id, if there is one
	Env           config.Env // the session's; credentials are taken out here
	// TaskOnPause is the task's policy now. The gateway is told it at the start, as it takes none later.
	TaskOnPause Policy
}

// Started is a job that was asked for.
type Started struct {
	Job
	Repeated bool     `json:"repeated,omitempty"` // this call had started it already
	Withheld []string `json:"withheld,omitempty"` // the names of the variables that it did not get
}

// Start starts a job, under the gateway if one is serving, and returns once it runs. After an error nothing
// is running, with one exception that the error states: the gateway was asked and did not answer.
func (m *Manager) Start(ctx context.Context, spec Spec) (Started, error) {
	if err := spec.Normalize(); err != nil {
		return Started{}, err
	}
	if err := os.MkdirAll(m.dir, safefile.DirMode); err != nil {
		return Started{}, fmt.Errorf("cannot record the job: %w", err)
	}
	// The check for a repeat or a namesake is one step with the start.
	unlock, err := lock(ctx, filepath.Join(m.dir, "start.lock"))
	if err != nil {
		return Started{}, err
	}
	defer unlock()

	r := spec.record()
	earlier, err := m.earlier(ctx, r)
	switch {
	case err != nil:
		return Started{}, err
	case earlier.ID != "" && !earlier.retryable():
		return Started{Job: earlier.Job, Repeated: true}, nil
	}
	var started Started
	spec.Env, started.Withheld = withoutCredentials(spec.Env)
	client, absent := gateway.Discover(m.contract)
	var dropped []string
	switch {
	case earlier.ID != "" && absent != nil:
		err = unconfirmedError(earlier, absent)
	case earlier.ID != "":
		r, dropped, err = m.handOver(ctx, client, earlier, spec)
	case absent == nil && client.Has(gateway.FeatureJobs):
		r, dropped, err = m.handOver(ctx, client, r, spec)
	default:
		r, err = m.startOwn(r, spec)
	}
	if err != nil {
		return Started{}, err
	}
	started.Job, started.Withheld = r.Job, append(started.Withheld, dropped...)
	return started, nil
}

// earlier returns the job that r repeats, if any, and refuses a name in use.
func (m *Manager) earlier(ctx context.Context, r record) (record, error) {
	all, err := m.records(Filter{})
	if err != nil {
		return record{}, err
	}
	if same := keep(all, func(o record) bool { return r.Call != "" && (o.Call == r.Call || o.ConfirmingCall == r.Call) }); len(same) > 0 {
		return m.observe(ctx, same)[0], nil
	}
	namesakes := keep(all, func(o record) bool {
		return o.Name == r.Name && o.Task == r.Task && (r.Task != "" || o.Project == r.Project)
	})
	if namesakes = keep(m.observe(ctx, namesakes), mayRun); len(namesakes) == 0 {
		return record{}, nil
	}
	other := namesakes[0]
	// An agent that tries again does so in a new call.
	if other.retryable() && other.Command == r.Command && other.Dir == r.Dir {
		return other, nil
	}
	return record{}, problem.New("the name %q is in use by job %s: %s", r.Name, other.ID, other.Status()).
		Hint("choose another name, or stop that job first")
}

// retryable reports whether asking the gateway again is sure not to start the job twice.
func (r record) retryable() bool {
	return r.unconfirmed() && time.Since(r.Started) < gateway.KeyLifetime-time.Hour
}

// Normalize refuses a Spec that cannot be started, and makes its Dir absolute.
func (s *Spec) Normalize() error {
	s.Name = strings.TrimSpace(s.Name)
	hasCommand := strings.TrimSpace(s.Command) != ""
	switch {
	case s.Name == "":
		return usage("the job has no name").Hint("give it a short one, such as build")
	case utf8.RuneCountInString(s.Name) > maxNameChars || !utf8.ValidString(s.Name) || strings.ContainsFunc(s.Name, unicode.IsControl):
		return usage("a job's name must be one line of at most %d characters", maxNameChars).Hint("give it a short one, such as build")
	case strings.HasPrefix(s.Name, idPrefix) || strings.HasPrefix(s.Name, "-") || scrub.Text(s.Name) != s.Name:
		return usage("a job's name may not look like an id, a flag or a secret").Hint("give it a plain one, such as build")
	case hasCommand && len(s.Argv) > 0:
		return usage("the job has both command and argv").Hint("give only one of them")
	case !hasCommand && (len(s.Argv) == 0 || s.Argv[0] == ""):
		return usage("the job has nothing to run").Hint("give command (a shell line) or argv (a program and its arguments)")
	case strings.Contains(s.Command+strings.Join(s.Argv, ""), "\x00"):
		return usage("the job's command holds a NUL character").Hint("take it out")
	}
	if !hasCommand {
		s.Command = ""
	}
	if err := s.Validate(); err != nil {
		return err
	}
	return s.resolveDir()
}

func (s *Spec) resolveDir() error {
	if home := s.Env.Get("HOME"); home != "" && (s.Dir == "~" || strings.HasPrefix(s.Dir, "~/")) {
		s.Dir = home + s.Dir[1:]
	}
	if !filepath.IsAbs(s.Dir) {
		s.Dir = filepath.Join(s.Project, s.Dir)
	}
	dir, err := filepath.Abs(s.Dir)
	if err != nil {
		return err
	}
	s.Dir = dir
	const hint = "give a cwd that is an existing folder"
	switch info, err := os.Stat(dir); {
	case errors.Is(err, fs.ErrNotExist):
		return problem.New("the job's cwd %s does not exist", dir).Hint(hint)
	case err != nil:
		return problem.New("the job's cwd cannot be used: %w", err).Hint(hint)
	case !info.IsDir():
		return problem.New("the job's cwd %s is not a folder", dir).Hint(hint)
	}
	return nil
}

func (s *Spec) record() record {
	return record{Version: formatVersion, Job: Job{
		ID:   idPrefix + strings.ToLower(rand.Text()[:12]),
		Name: s.Name, Task: s.Task, Session: s.Session, Project: s.Project, Call: s.Call,
		Command:  scrub.Head(cmp.Or(s.Command, shell.Quote(s.Argv...)), maxCommandChars),
		Dir:      s.Dir,
		RedoHint: scrub.Head(s.RedoHint, maxRemarkChars),
		Policies: s.Policies,
		State:    Starting, MayRun: true, Started: now(),
	}}
}
