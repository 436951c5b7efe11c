package gateway

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"checkpoint/internal/problem"
)

const (
	// KeyLifetime is how long a repeated [Launch] is sure to give the first job again.
	KeyLifetime = 24 * time.Hour

	startAttempts = 3
	retryDelay    = 100 * time.Millisecond
	maxTailBytes  = 64 << 10

	maxEnvNames      = 400
	maxEnvValueRunes = 8192
	maxEnvBytes      = 256 << 10
)

// Launch asks for a job on this machine.
type Launch struct {
	Argv    []string `json:"argv,omitempty"`
	Command string   `json:"command,omitempty"`
	Dir     string   `json:"cwd,omitempty"`
	Session string   `json:"session"`
	Task    string   `json:"task_ref,omitempty"`
	Key     string   `json:"idempotency_key"`
	OnPause string   `json:"on_pause,omitempty"`
	Env     []string `json:"-"` // NAME=value, without credentials
}

// Launched is an accepted job.
type Launched struct {
	ID      string
	State   string
	Dropped []string // the names of variables that the gateway could not take
}

// Start hands a job over, and repeats an unanswered request under the same key, to a restarted gateway too.
// After [ErrUnanswered] the job may be running; after any other error it is not. It must never be run elsewhere.
func (c *Client) Start(ctx context.Context, launch Launch) (Launched, error) {
	host, err := c.localHost(ctx)
	if err != nil {
		// Not wrapped: however that call ended, no job was asked for.
		return Launched{}, errors.New(problem.Text(err))
	}
	var unanswered error
	for attempt := 1; ; attempt++ {
		launched, err := c.startOnce(ctx, launch, host)
		if errors.Is(err, ErrUnanswered) {
			unanswered = err
		} else if err == nil || unanswered == nil || Rejects(err) {
			return launched, err
		}
		if attempt == startAttempts {
			return Launched{}, unanswered
		}
		select {
		case <-ctx.Done():
			return Launched{}, unanswered
		case <-time.After(time.Duration(attempt) * retryDelay):
		}
		if current, err := Discover(c.contractPath); err == nil {
			current.Timeout = c.Timeout
			*c = *current
		}
	}
}

// Rejects reports whether err refuses the job itself, so that an earlier, unanswered request for it failed too.
func Rejects(err error) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && (refusal.Code == "policy" || refusal.Code == "bad_env" || refusal.Code == "workspace_host")
}

func (c *Client) startOnce(ctx context.Context, launch Launch, host string) (Launched, error) {
	var launched Launched
	body := struct {
		Launch
		Host string            `json:"host"`
		Env  map[string]string `json:"env,omitempty"`
	}{Launch: launch, Host: host}
	if c.Has(featureJobEnv) {
		body.Env, launched.Dropped = fitEnv(launch.Env)
	}
	if !c.Has(FeaturePause) {
		body.OnPause = ""
	}
	var reply struct{ Job, State scalar }
	if err := c.call(ctx, "/v1/jobs", body, &reply); err != nil {
		return Launched{}, err
	}
	if reply.Job == "" {
		return Launched{}, fmt.Errorf("%w: its reply names no job", ErrUnanswered)
	}
	launched.ID, launched.State = string(reply.Job), string(reply.State)
	return launched, nil
}

// fitEnv keeps what the contract's limits allow: the variables that every program needs, then the smallest.
func fitEnv(env []string) (kept map[string]string, dropped []string) {
	all := map[string]string{}
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		all[name] = value
	}
	cost := func(name string) int {
		if name == "PATH" || name == "HOME" || name == "SSH_AUTH_SOCK" || strings.HasPrefix(name, "GIT_CONFIG_") {
			return 0
		}
		return len(name) + len(all[name])
	}
	names := slices.Sorted(maps.Keys(all))
	slices.SortStableFunc(names, func(a, b string) int { return cost(a) - cost(b) })
	kept, room := map[string]string{}, maxEnvBytes
	for _, name := range names {
		value := all[name]
		size := len(name) + len(value) + len(`"":"",`)
		if len(kept) == maxEnvNames || size > room || !utf8.ValidString(value) || utf8.RuneCountInString(value) > maxEnvValueRunes {
			dropped = append(dropped, name)
			continue
		}
		kept[name], room = value, room-size
	}
	return kept, dropped
}

// Job is the gateway's word on a job.
type Job struct {
	// State is starting, running, waiting_input, waiting_auth, suspended, disconnected, exited, failed, canceled or unknown.
	State  string
	Exit   *int
	Signal string
	Ended  time.Time // zero if not given
}

func jobPath(id, rest string) string { return "/v1/jobs/" + url.PathEscape(id) + rest }

// Job returns a job's state.
func (c *Client) Job(ctx context.Context, id string) (Job, error) {
	var reply struct {
		State, Signal, Ended scalar
		Exit                 *int
	}
	err := c.call(ctx, jobPath(id, ""), nil, &reply)
	return Job{string(reply.State), reply.Exit, strings.TrimPrefix(string(reply.Signal), "SIG"), reply.Ended.time()}, err
}

// Tail returns as much of the end of a job's output as the gateway gives, and whether more came before.
func (c *Client) Tail(ctx context.Context, id string) (text string, truncated bool, err error) {
	var reply struct {
		Text      string
		Truncated bool
	}
	err = c.call(ctx, jobPath(id, "/tail?bytes="+strconv.Itoa(maxTailBytes)), nil, &reply)
	return reply.Text, reply.Truncated, err
}

// Signal sends a job INT, TERM, KILL, STOP or CONT.
func (c *Client) Signal(ctx context.Context, id, signal string) error {
	return c.call(ctx, jobPath(id, "/signal"), map[string]string{"signal": signal}, new(struct{}))
}

// Hold names a pause. Session must be the caller's own or, with Task, one that has ended.
type Hold struct {
	Session string `json:"session"`
	Task    string `json:"task_ref,omitempty"`
	Reason  string `json:"reason,omitempty"`
	// ID is any text. A repeat for the same session and task signals nothing. Give the resume its pause's ID.
	ID string `json:"pause_id,omitempty"`
}

// Outcome is what a pause or a resume did to one job, in the gateway's words.
type Outcome struct{ Job, Policy, Outcome string }

// Pause applies each job's pause policy. It needs [FeaturePause].
func (c *Client) Pause(ctx context.Context, hold Hold) ([]Outcome, error) {
	hold.Reason = cmp.Or(hold.Reason, "paused")
	return c.hold(ctx, "/v1/pause", hold)
}

// Resume continues the jobs that a pause suspended. It needs [FeaturePause].
func (c *Client) Resume(ctx context.Context, hold Hold) ([]Outcome, error) {
	hold.Reason = ""
	return c.hold(ctx, "/v1/resume", hold)
}

func (c *Client) hold(ctx context.Context, path string, hold Hold) ([]Outcome, error) {
	if hold.ID != "" && c.Has(featurePauseID) {
		// A digest fits the contract's alphabet, and keeps one pause of two sessions from looking like a repeat.
		hold.ID = fmt.Sprintf("%x", sha256.Sum256([]byte(hold.ID+"\x00"+hold.Session+"\x00"+hold.Task)))[:32]
	} else {
		hold.ID = ""
	}
	var reply map[string]json.RawMessage
	if err := c.call(ctx, path, hold, &reply); err != nil {
		return nil, err
	}
	// The list is known by the shape of its entries, not by its key.
	var outcomes []Outcome
	for _, key := range slices.Sorted(maps.Keys(reply)) {
		var entries []struct{ Job, Policy, Outcome scalar }
		if json.Unmarshal(reply[key], &entries) != nil {
			continue
		}
		for _, entry := range entries {
			if entry.Job != "" && entry.Outcome != "" {
				outcomes = append(outcomes, Outcome{string(entry.Job), string(entry.Policy), string(entry.Outcome)})
			}
		}
	}
	return outcomes, nil
}
