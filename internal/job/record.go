package job

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"time"

	"github.com/gofrs/flock"

	"checkpoint/internal/proc"
	"checkpoint/internal/safefile"
)

const (
	formatVersion  = 1
	recordFile     = "job.json"
	supervisedFile = "supervised"
	idPrefix       = "j_"
	lockWait       = 30 * time.Second
)

// record is the stored form of a job.
type record struct {
	Version int `json:"version"`
	Job

	Supervisor proc.ID `json:"supervisor,omitzero"`
	Process    proc.ID `json:"process,omitzero"`
	// Frozen says that a resume must continue it. State cannot: an ended job may have left processes.
	Frozen bool `json:"frozen,omitempty"`

	// Over is when MayRun ended, which may be long after the outcome.
	Over time.Time `json:"over,omitzero"`

	GatewayKey   string `json:"gateway_key,omitempty"`
	GatewayID    string `json:"gateway_id,omitempty"` // empty until the gateway confirms the start
	GatewayEpoch string `json:"gateway_epoch,omitempty"`
	// ConfirmingCall is the later call whose retry the gateway answered. Its repeats start nothing either.
	ConfirmingCall string `json:"confirming_call,omitempty"`

	damaged bool // stands for a record that cannot be read
}

// unconfirmed reports whether the gateway was asked for the job and has not answered.
func (r record) unconfirmed() bool { return r.Gateway && r.GatewayID == "" }

// folder is the path of one job's folder.
type folder string

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

func (f folder) activity(project string) activity {
	return activityOf(filepath.Dir(string(f)), project)
}

func (f folder) read() (record, error) {
	var r record
	data, err := os.ReadFile(f.path(recordFile))
	if err != nil {
		return r, err
	}
	err = json.Unmarshal(data, &r)
	switch {
	case r.Version > formatVersion:
		err = errors.New("a newer checkpoint wrote it")
	case err == nil && (r.Version < 1 || r.ID != filepath.Base(string(f))):
		err = errors.New("it is not this job's record")
	}
	if err != nil {
		return record{}, fmt.Errorf("%s cannot be read: %w", f.path(recordFile), err)
	}
	return r, nil
}

func (f folder) write(r record) error {
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return safefile.Write(f.path(recordFile), append(data, '\n'), safefile.Synced)
}

// create stores a new job and marks its project as active.
func (f folder) create(r record) error {
	err := f.write(r)
	if err == nil {
		err = f.activity(r.Project).mark(r.ID)
	}
	if err != nil {
		_ = f.remove(r.Project)
	}
	return err
}

// update changes the record under its lock, and never brings back one that was removed.
// If only the write fails, the changed record comes with the error.
func (f folder) update(change func(*record)) (record, error) {
	unlock, err := lock(context.Background(), f.path("lock"))
	if err != nil {
		return record{}, err
	}
	defer unlock()
	before, err := f.read()
	if err != nil {
		return record{}, err
	}
	after := before
	change(&after)
	if reflect.DeepEqual(before, after) {
		return after, nil
	}
	if before.MayRun && !after.MayRun {
		if after.Over = now(); after.Gateway {
			after.Over = after.Ended
		}
		// Before the record, so that no crash leaves a time in which the job seems not to have run.
		f.activity(after.Project).end(after.ID, after.Over)
	}
	return after, f.write(after)
}

func (f folder) remove(project string) error {
	// The record goes first: what an interruption leaves is then no job, and is swept up.
	if err := os.Remove(f.path(recordFile)); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	f.activity(project).drop(filepath.Base(string(f)))
	return os.RemoveAll(string(f))
}

// supervised reports whether a supervisor holds the job, even one that cannot be seen from this container.
func (f folder) supervised() bool {
	probe := flock.New(f.path(supervisedFile), flock.SetFlag(os.O_RDONLY))
	defer probe.Close()
	free, err := probe.TryRLock()
	return err == nil && !free
}

func lock(ctx context.Context, path string) (unlock func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	file := flock.New(path, flock.SetPermissions(safefile.FileMode))
	if _, err := file.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		return nil, fmt.Errorf("cannot lock %s: %w", path, err)
	}
	return func() { _ = file.Unlock() }, nil
}
