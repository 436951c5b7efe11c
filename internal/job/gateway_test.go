package job

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"checkpoint/internal/gateway/gatewaytest"
)

type standIn = gatewaytest.State

// traces is a command that would show if it ever ran here.
const traces = "touch ran"

func newGatewayRig(t *testing.T, features ...string) (*rig, *gatewaytest.Server) {
	t.Helper()
	r, server := newRig(t), gatewaytest.Start(t, features...)
	r.contract = server.Contract
	t.Cleanup(func() {
		if files, _ := os.ReadDir(r.project); len(files) > 0 {
			t.Error("a job ran outside the gateway")
		}
	})
	return r, server
}

func TestGatewayRunsTheJob(t *testing.T) {
	r, server := newGatewayRig(t)
	job := r.start("x", traces, func(s *Spec) { s.Env, s.TaskOnPause = []string{"A=1", "GH_TOKEN=x"}, Suspend })
	r.wantStatus(job.Job, "running")
	if hosts, err := r.Hosts(t.Context(), "t_1"); err != nil || len(hosts) != 1 {
		t.Errorf("Hosts = %v, %v", hosts, err)
	}
	server.With(func(s *standIn) {
		got := s.Jobs[0]
		if len(got.Env) != 1 || got.OnPause != "suspend" || got.Task != "t_1" || got.Dir != r.project {
			t.Errorf("the gateway got %+v", got)
		}
		got.State, got.Exit, got.Output = "exited", new(2), "using "+token+"\n"
	})
	if !r.ActiveSince(r.project, time.Now()) {
		t.Error("inactive before the end was seen")
	}
	if r.Refresh(t.Context(), r.project); r.ActiveSince(r.project, time.Now()) {
		t.Error("active after the end was seen")
	}
	if got := r.output("x"); !strings.HasPrefix(got, "using ") || strings.Contains(got, token) {
		t.Errorf("output %q", got)
	}
	server.Stop()
	r.wantStatus(r.get("x").Job, "failed (exit 2)")
}

func TestRefusedJobRunsNowhere(t *testing.T) {
	r, server := newGatewayRig(t)
	server.With(func(s *standIn) { s.RefuseJobs = "no network for " + token })
	_, err := r.Start(t.Context(), r.spec("x", traces))
	if r.wantError(err, "no network"); strings.Contains(err.Error(), token) {
		t.Error(err)
	}
	server.With(func(s *standIn) { s.RefuseCaller = true })
	_, err = r.Start(t.Context(), r.spec("x", traces))
	r.wantError(err, "not a terminal")
	r.wantJobs(0)
}

func TestLostReplyNeverStartsASecondJob(t *testing.T) {
	r, server := newGatewayRig(t)
	server.With(func(s *standIn) { s.LoseReplies = 3 })
	_, err := r.Start(t.Context(), r.spec("x", traces, byCall("1")))
	r.wantError(err, "may or may not have started")
	r.wantStatus(r.get("x").Job, "unknown")

	server.Stop()
	_, err = r.Start(t.Context(), r.spec("x", traces, byCall("1")))
	r.wantError(err, "may or may not have started")
	_, err = r.Start(t.Context(), r.spec("x", traces+" other", byCall("2")))
	r.wantError(err, "in use")

	server.Restart()
	r.wantStatus(r.start("x", traces, byCall("3")).Job, "running")
	if !r.start("x", traces, byCall("3")).Repeated || !r.start("x", traces, byCall("1")).Repeated {
		t.Error("a repeat was not seen as one")
	}
	r.wantJobs(1)
	server.With(func(s *standIn) {
		if len(s.Jobs) != 1 {
			t.Errorf("the gateway has %d jobs", len(s.Jobs))
		}
	})
}

func TestGatewayThatGoesAndComesBack(t *testing.T) {
	r, server := newGatewayRig(t)
	r.start("kept", traces, onPause(Suspend))
	lost := r.start("lost", traces)
	server.Stop()
	r.wantStatus(r.get("kept").Job, "unknown (the gateway has stopped")
	r.said("kept: could not be suspended", "lost: left running")(r.Pause(t.Context(), Hold{}))
	_, _, err := r.Stop(t.Context(), "kept", Filter{}, "")
	r.wantError(err, "could not be stopped")
	if !r.ActiveSince(r.project, time.Now()) || r.ActiveSince(r.project, time.Now().Add(2*unknownCountsFor)) {
		t.Error("an unknown job must count for a while only")
	}

	server.With(func(s *standIn) { s.Jobs = s.Jobs[:1] })
	server.Restart()
	if got := r.get("kept").Status(); got != "running" {
		t.Errorf("the job that the gateway kept is %s", got)
	}
	r.wantStatus(r.get("lost").Job, "unknown (the gateway has restarted")
	if _, err := r.Prune(time.Now().Add(99*day), false); err != nil {
		t.Fatal(err)
	}
	_, err = r.Forget(t.Context(), "lost", Filter{}, false)
	r.wantError(err, "after 7 days")
	r.note(r.get("lost"), func(r *record) { r.UnknownSince = r.UnknownSince.Add(-releaseAfter) })
	if stuck, err := r.Stuck(t.Context()); err != nil || len(stuck) != 1 || !strings.HasSuffix(stuck[0].Next, "forget-job "+lost.ID) {
		t.Errorf("Stuck = %+v, %v", stuck, err)
	}
	if _, err = r.Forget(t.Context(), "lost", Filter{}, false); err != nil {
		t.Error(err)
	}
	r.wantJobs(1)
}

func TestFromATerminalGatewayJobsAreOutOfReach(t *testing.T) {
	r, server := newGatewayRig(t)
	r.start("x", traces, onPause(Suspend))
	server.With(func(s *standIn) { s.RefuseCaller = true })
	r.wantStatus(r.get("x").Job, "unknown (running when last seen; the gateway refused")
	r.said("x: not reached")(r.Pause(t.Context(), Hold{}))
	_, _, err := r.Stop(t.Context(), "x", Filter{}, "")
	r.wantError(err, "not a terminal")
	if jobs, _ := r.Recorded(Filter{}); jobs[0].Status() != "running" {
		t.Errorf("the record changed: %s", jobs[0].Status())
	}
}

func TestPausesArePassedOn(t *testing.T) {
	for _, features := range [][]string{nil, {"jobs"}} {
		t.Run(strings.Join(features, ","), func(t *testing.T) {
			r, server := newGatewayRig(t, features...)
			r.start("a", traces, onPause(Suspend))
			r.start("b", traces, onPause(Suspend), func(s *Spec) { s.Session = "s0" })
			r.start("c", traces, onPause(Detach))
			hold := Hold{Filter: Filter{Task: "t_1"}, Caller: "s1", ID: "p1"}
			r.said("a: suspended", "b: suspended", "c: detached")(r.Pause(t.Context(), hold))
			r.wantStatus(r.get("b").Job, "suspended")
			r.said("a: resumed", "b: resumed")(r.Resume(t.Context(), hold))
			server.With(func(s *standIn) { s.Jobs[0].Stubborn = true })
			r.said("a: interrupted", "b: interrupted", "c: left running")(r.Cancel(t.Context(), "t_1", Interrupt, ""))
			r.wantStatus(r.get("a").Job, "stopped (signal KILL; its task was cancelled)")
			r.said("c: stopped")(r.StopAll(t.Context(), Filter{}, ""))
			server.With(func(s *standIn) {
				if got := s.Jobs[0].Signals; !slices.Equal(got, []string{"STOP", "CONT", "INT", "TERM", "KILL"}) {
					t.Errorf("signals %v", got)
				}
				if slices.Contains(s.Requests, "POST /v1/pause") != (features == nil) {
					t.Errorf("requests %v", s.Requests)
				}
			})
		})
	}
}

func TestPauseReachesJobsThatWeDidNotStart(t *testing.T) {
	r, server := newGatewayRig(t)
	server.With(func(s *standIn) {
		s.Jobs = []*gatewaytest.Job{{ID: "g9", Session: "s1", Task: "t_1", State: "running", OnPause: "suspend"}}
	})
	r.said("g9: suspended")(r.Pause(t.Context(), Hold{Filter: Filter{Task: "t_1"}, Caller: "s1"}))
}
