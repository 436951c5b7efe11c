package job

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"checkpoint/internal/config"
	"checkpoint/internal/gateway"
	"checkpoint/internal/problem"
)

// Manager is the way to all jobs, ours and the gateway's. It holds no state, and any number of processes
// may use one at once. A method that takes a context may call the gateway, which serves only descendants
// of Claude Code: from elsewhere its jobs read as unknown, with the reason, and their records stay as they are.
type Manager struct {
	dir      string
	contract string
	limits   limits
}

// limits travel to the supervisor with each job.
type limits struct {
	InterruptGrace time.Duration `json:"interrupt_grace"` // from INT to TERM
	StopGrace      time.Duration `json:"stop_grace"`      // from TERM to KILL
	LogPart        int64         `json:"log_part"`        // a log keeps between one and two of these
	FreeFloor      int64         `json:"free_floor"`      // with less of the disk free, a log keeps only its very end
}

// NewManager touches no file.
func NewManager(settings config.Settings) *Manager {
	return &Manager{
		dir:      filepath.Join(settings.Home, "jobs"),
		contract: settings.GatewayContract,
		limits:   limits{InterruptGrace: 10 * time.Second, StopGrace: 3 * time.Second, LogPart: 32 << 20, FreeFloor: 512 << 20},
	}
}

// Folder returns where a job's record and log are.
func (m *Manager) Folder(id string) string { return filepath.Join(m.dir, id) }

func (m *Manager) folder(id string) folder { return folder(m.Folder(id)) }

// records returns the matching jobs, oldest first: ours as they are now, the gateway's as last seen.
func (m *Manager) records(filter Filter) ([]record, error) {
	entries, err := os.ReadDir(m.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot list the jobs: %w", err)
	}
	var records []record
	for _, entry := range entries {
		id := entry.Name()
		if !strings.HasPrefix(id, idPrefix) || !entry.IsDir() {
			continue
		}
		r, err := m.folder(id).read()
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			r = record{Job: Job{ID: id, Name: id, State: Unknown, MayRun: true, Note: err.Error()}, damaged: true}
		}
		if filter.matches(r.Job) {
			records = append(records, m.observeOwn(r))
		}
	}
	slices.SortStableFunc(records, func(a, b record) int { return a.Started.Compare(b.Started) })
	return records, nil
}

// observeOwn notices that one of our jobs has lost its supervisor.
func (m *Manager) observeOwn(r record) record {
	if r.Gateway || r.damaged || !r.MayRun || r.Supervisor.Alive() || m.folder(r.ID).supervised() {
		return r
	}
	// The record is read again, as the supervisor may have written the outcome just before it left.
	return m.note(r, func(r *record) {
		if !r.MayRun {
			return
		}
		r.MayRun = r.Process.Alive()
		switch {
		case r.State.Ended():
		case r.MayRun:
			r.becomeUnknown(fmt.Sprintf("its supervisor was killed; process %d still runs, but its outcome will not be recorded", r.PID))
		default:
			r.becomeUnknown("the machine restarted or its supervisor was killed, so its outcome was not recorded")
		}
	})
}

// note applies an observation, and stores it if it can: one that is not stored is made again.
func (m *Manager) note(r record, change func(*record)) record {
	if updated, _ := m.folder(r.ID).update(change); updated.ID != "" {
		return updated
	}
	change(&r)
	return r
}

// observe brings gateway jobs up to date, all at once so that a silent gateway is waited for once.
func (m *Manager) observe(ctx context.Context, records []record) []record {
	discover := m.discovery()
	var wg sync.WaitGroup
	for i, r := range records {
		if r.Gateway && r.MayRun {
			wg.Go(func() { records[i] = m.observeGateway(ctx, discover, r) })
		}
	}
	wg.Wait()
	return records
}

// discovery finds the gateway at most once, and only if it is needed.
type discovery func() (*gateway.Client, error)

func (m *Manager) discovery() discovery {
	return sync.OnceValues(func() (*gateway.Client, error) { return gateway.Discover(m.contract) })
}

func jobsOf(records []record) []Job {
	jobs := make([]Job, len(records))
	for i, r := range records {
		jobs[i] = r.Job
	}
	return jobs
}

// List returns the matching jobs, oldest first.
func (m *Manager) List(ctx context.Context, filter Filter) ([]Job, error) {
	records, err := m.records(filter)
	return jobsOf(m.observe(ctx, records)), err
}

// Recorded is [Manager.List] without the gateway, whose jobs are as last seen. It is for the recorder.
func (m *Manager) Recorded(filter Filter) ([]Job, error) {
	records, err := m.records(filter)
	return jobsOf(records), err
}

// Refresh asks the gateway about its jobs in a project, so that [Manager.ActiveSince] learns of their ends.
// Without such jobs it is as cheap as that.
func (m *Manager) Refresh(ctx context.Context, projectRoot string) {
	marks, _ := os.ReadDir(string(activityOf(m.dir, projectRoot)))
	var records []record
	for _, mark := range marks {
		if r, err := m.folder(mark.Name()).read(); err == nil {
			records = append(records, r)
		}
	}
	m.observe(ctx, records)
}

// Find returns the job that ref means. An id is found whatever the filter. Within the filter, ref may also be
// a name, or the start of an id or of a name. Of namesakes it takes the one that may run, else the newest.
func (m *Manager) Find(ctx context.Context, ref string, within Filter) (Job, error) {
	r, err := m.find(ctx, ref, within)
	return r.Job, err
}

func (m *Manager) find(ctx context.Context, ref string, within Filter) (record, error) {
	if ref = strings.TrimSpace(ref); ref == "" {
		return record{}, usage("no job is named").Hint("give a job's name or id")
	}
	all, err := m.records(Filter{})
	if err != nil {
		return record{}, err
	}
	for _, means := range []func(record) bool{
		func(r record) bool { return r.ID == ref },
		func(r record) bool { return within.matches(r.Job) && r.Name == ref },
		func(r record) bool {
			return within.matches(r.Job) && (strings.HasPrefix(r.ID, ref) && len(ref) > len(idPrefix) || strings.HasPrefix(r.Name, ref))
		},
	} {
		if candidates := keep(all, means); len(candidates) > 0 {
			return choose(ref, m.observe(ctx, candidates))
		}
	}
	missing := problem.New("there is no job %q", ref)
	if elsewhere := keep(all, func(r record) bool { return r.Name == ref }); len(elsewhere) > 0 {
		return record{}, missing.Hint("another task or project has one; name it by its id: %s", labels(elsewhere))
	}
	if known := keep(all, func(r record) bool { return within.matches(r.Job) }); len(known) > 0 {
		return record{}, missing.Hint("the newest jobs are %s", labels(known))
	}
	return record{}, missing.Hint("`checkpoint jobs` lists them")
}

func choose(ref string, candidates []record) (record, error) {
	newest := candidates[len(candidates)-1]
	if !slices.ContainsFunc(candidates, func(r record) bool { return r.Name != newest.Name }) {
		if candidates = keep(candidates, mayRun); len(candidates) == 0 {
			return newest, nil
		}
	}
	if len(candidates) > 1 {
		return record{}, problem.New("%q could be any of %d jobs", ref, len(candidates)).Hint("name one by its id: %s", labels(candidates))
	}
	return candidates[0], nil
}

func mayRun(r record) bool { return r.MayRun }

func keep(records []record, wanted func(record) bool) []record {
	return slices.DeleteFunc(slices.Clone(records), func(r record) bool { return !wanted(r) })
}

// labels names the newest few.
func labels(records []record) string {
	const most = 8
	var names []string
	for _, r := range slices.Backward(records[max(0, len(records)-most):]) {
		names = append(names, fmt.Sprintf("%s (%s)", r.Name, r.ID))
	}
	return strings.Join(names, ", ")
}
