package gateway

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"checkpoint/internal/gateway/gatewaytest"
	"checkpoint/internal/problem"
	"checkpoint/internal/sandbox"
)

func TestMain(m *testing.M) { sandbox.Main(m) }

type state = gatewaytest.State

func connect(t *testing.T, features ...string) (*gatewaytest.Server, *Client) {
	t.Helper()
	server := gatewaytest.Start(t, features...)
	client, err := Discover(server.Contract)
	if err != nil {
		t.Fatal(err)
	}
	return server, client
}

func launch() Launch {
	return Launch{Command: "make", Session: "s", Task: "t", Key: "k", OnPause: "suspend", Env: []string{"A=b=c"}}
}

func TestDoctorIsToldWhyNoGatewayServes(t *testing.T) {
	server := gatewaytest.Start(t)
	good, err := os.ReadFile(server.Contract)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ old, new, reason string }{
		{"{", "\uFEFF\r\n{", ""},
		{`"e1"`, "17", ""},
		{"{", "", "cannot be read"},
		{"gateway.v1", "gateway.v2", `speaks "gateway.v2"`},
		{"[1]", "[2,3]", "versions [2 3]"},
		{fmt.Sprint(`"pid":`, os.Getpid()), `"pid":0`, "process 0 is gone"},
		{"1.sock", "none.sock", "has stopped"},
	} {
		if err := os.WriteFile(server.Contract, bytes.Replace(good, []byte(c.old), []byte(c.new), 1), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := Check(t.Context(), server.Contract); got.Serving != (c.reason == "") || !strings.Contains(got.Reason, c.reason) {
			t.Errorf("with %q: %+v, want %q", c.new, got, c.reason)
		}
	}
	for path, reason := range map[string]string{"": "turned off", server.Contract + "x": "there is no", sandbox.Dir(t): "not a regular file"} {
		if got := Check(t.Context(), path); got.Serving || !strings.Contains(got.Reason, reason) {
			t.Errorf("at %q: %+v, want %q", path, got, reason)
		}
	}
}

func TestATerminalIsToldWhereToAsk(t *testing.T) {
	server, _ := connect(t)
	server.With(func(s *state) { s.RefuseCaller = true })
	if got := Check(t.Context(), server.Contract); !got.Serving || !strings.Contains(got.Reason, "not a terminal") {
		t.Errorf("Check = %+v", got)
	}
}

func TestOnlyListedFeaturesAreUsed(t *testing.T) {
	for _, c := range []struct {
		features           []string
		host, onPause, env string
	}{{nil, "h_1", "suspend", "b=c"}, {[]string{"jobs"}, "local", "", ""}} {
		server, client := connect(t, c.features...)
		if _, err := client.Start(t.Context(), launch()); err != nil {
			t.Fatal(err)
		}
		server.With(func(s *state) {
			if job := s.Jobs[0]; job.Host != c.host || job.OnPause != c.onPause || job.Env["A"] != c.env {
				t.Errorf("with %v the gateway got %+v", c.features, job)
			}
		})
	}
}

func TestUnansweredStarts(t *testing.T) {
	for _, c := range []struct {
		name    string
		arrange func(*state)
		jobs    int
		want    string
		unsure  bool
	}{
		{"answered in the end", func(s *state) { s.LoseReplies = 2 }, 1, "", false},
		{"never answered", func(s *state) { s.LoseReplies = 9 }, 1, "did not answer", true},
		{"a lost refusal", func(s *state) { s.LoseReplies, s.RefuseJobs = 1, "no curl" }, 0, "no curl", false},
		{"the caller is refused on the retry", func(s *state) {
			s.LoseReplies = 1
			s.Intercept = func(http.ResponseWriter, *http.Request) bool { s.RefuseCaller = len(s.Jobs) > 0; return false }
		}, 1, "did not answer", true},
		{"the hosts go unanswered", func(s *state) {
			s.Intercept = func(http.ResponseWriter, *http.Request) bool { return true }
		}, 0, "did not answer", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			server, client := connect(t)
			server.With(c.arrange)
			_, err := client.Start(t.Context(), launch())
			if (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) || errors.Is(err, ErrUnanswered) != c.unsure {
				t.Errorf("Start = %v", err)
			}
			server.With(func(s *state) {
				if len(s.Jobs) != c.jobs {
					t.Errorf("%d jobs, want %d", len(s.Jobs), c.jobs)
				}
			})
		})
	}
}

func TestRetryFollowsARestart(t *testing.T) {
	server, client := connect(t)
	server.With(func(s *state) {
		s.Intercept = func(_ http.ResponseWriter, r *http.Request) bool {
			if r.Method != http.MethodPost {
				return false
			}
			s.Intercept = nil
			server.Restart()
			return true
		}
	})
	if got, err := client.Start(t.Context(), launch()); err != nil || got.ID == "" || client.Epoch != "e2" {
		t.Errorf("Start = %+v, %v in epoch %s", got, err, client.Epoch)
	}
}

func TestUselessRepliesAreBounded(t *testing.T) {
	for want, reply := range map[string]func(http.ResponseWriter, *http.Request){
		"deadline exceeded": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"over 8 MiB":        func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, maxReplyBytes+1)) },
		"invalid character": func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>") },
		`contract "2"`:      func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"contract":2}`) },
		"status 500":        func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) },
		"status 302":        func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/v1/snapshot", http.StatusFound) },
	} {
		server, client := connect(t)
		if want == "deadline exceeded" {
			client.Timeout = 100 * time.Millisecond
		}
		server.With(func(s *state) {
			s.Intercept = func(w http.ResponseWriter, r *http.Request) bool { reply(w, r); return true }
		})
		if _, err := client.Job(t.Context(), "g1"); !errors.Is(err, ErrUnanswered) || !strings.Contains(problem.Text(err), want) {
			t.Errorf("Job = %v, want %q", err, want)
		}
	}
}

func TestARepeatedPauseSignalsNothing(t *testing.T) {
	server, client := connect(t)
	job, err := client.Start(t.Context(), launch())
	if err != nil {
		t.Fatal(err)
	}
	hold := Hold{Session: "s", Task: "t", ID: strings.Repeat("any text ", 20)}
	if got, err := client.Pause(t.Context(), hold); err != nil || !slices.Equal(got, []Outcome{{job.ID, "suspend", "suspended"}}) {
		t.Errorf("Pause = %v, %v", got, err)
	}
	if got, err := client.Pause(t.Context(), hold); err != nil || got != nil {
		t.Errorf("second Pause = %v, %v", got, err)
	}
	if _, err := client.Resume(t.Context(), hold); err != nil {
		t.Error(err)
	}
	server.With(func(s *state) {
		if got := s.Jobs[0].Signals; !slices.Equal(got, []string{"STOP", "CONT"}) {
			t.Errorf("signals %v", got)
		}
	})
}

func TestHostsOfATask(t *testing.T) {
	server, client := connect(t)
	if _, err := client.Start(t.Context(), launch()); err != nil {
		t.Fatal(err)
	}
	server.With(func(s *state) {
		s.Hosts = append(s.Hosts,
			map[string]any{"name": "down", "reachable": false},
			map[string]any{"name": "expired", "reachable": true, "auth": "expired"},
			map[string]any{"name": "fine", "reachable": true, "auth": true},
			map[string]any{"name": "new", "reachable": nil, "auth": nil})
		s.Terminals = []map[string]any{{"host_name": "elsewhere", "task_ref": "other"}}
		for _, name := range []string{"new", "fine", "fine", "gone", "expired", "down"} {
			s.Terminals = append(s.Terminals, map[string]any{"host_name": name, "task_ref": "t"})
		}
	})
	want := []Host{
		{"down", false, "it cannot be reached"},
		{"expired", false, "the gateway reports its login as expired"},
		{"fine", false, ""},
		{"gone", false, "the gateway no longer lists it"},
		{"here", true, ""},
		{"new", false, "whether it can be reached is unknown"},
	}
	if got, err := client.HostsOf(t.Context(), "t"); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("HostsOf = %+v, %v", got, err)
	}
}

func TestEnvironmentIsFittedToTheLimits(t *testing.T) {
	env := []string{"LONG=" + strings.Repeat("x", 8193), "PATH=" + strings.Repeat("p", 5000)}
	for i := range 500 {
		env = append(env, fmt.Sprint("V", i, "=1"))
	}
	kept, dropped := fitEnv(env)
	if len(kept) != 400 || len(dropped) != 102 || kept["PATH"] == "" || !slices.Contains(dropped, "LONG") {
		t.Errorf("kept %d and dropped %d", len(kept), len(dropped))
	}
	env = nil
	for i := range 40 {
		env = append(env, fmt.Sprint("V", i, "=", strings.Repeat("x", 8192)))
	}
	if kept, _ := fitEnv(env); len(kept) != 31 {
		t.Errorf("kept %d values of 8 KiB", len(kept))
	}
}

func TestTimesInEveryLikelyForm(t *testing.T) {
	for _, text := range []scalar{"1700000000.5", "1700000000500", "2023-11-14T22:13:20.5Z"} {
		if got := text.time(); got.UnixMilli() != 1700000000500 {
			t.Errorf("%s is %v", text, got)
		}
	}
	for _, text := range []scalar{"", "soon", "1e30", "-1"} {
		if got := text.time(); !got.IsZero() {
			t.Errorf("%s is %v", text, got)
		}
	}
}
