// Package gatewaytest is a stand-in for the gateway, on a socket of the test's own. It runs no command:
// the test says how each job ends.
package gatewaytest

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"checkpoint/internal/sandbox"
)

// Job is a job as it was asked for, and what has become of it.
type Job struct {
	Argv    []string          `json:"argv"`
	Command string            `json:"command"`
	Dir     string            `json:"cwd"`
	Host    string            `json:"host"`
	Session string            `json:"session"`
	Task    string            `json:"task_ref"`
	Key     string            `json:"idempotency_key"`
	OnPause string            `json:"on_pause"`
	Env     map[string]string `json:"env"`

	ID, State, Signal, Output string   `json:"-"`
	Exit                      *int     `json:"-"`
	Signals                   []string `json:"-"` // all that it was sent
	Stubborn                  bool     `json:"-"` // only KILL ends it
}

// State is what the stand-in knows and how it behaves. Reach it through [Server.With].
type State struct {
	Jobs      []*Job
	Hosts     []map[string]any // as the snapshot lists them
	Terminals []map[string]any
	Requests  []string // the method and path of each

	RefuseJobs   string // if set, the message of a policy refusal of every start
	RefuseCaller bool   // treat the caller as one outside Claude Code
	LoseReplies  int    // so many starts are acted on, but not answered
	// Intercept, if set, may answer a request in the stand-in's place, and says whether it did.
	Intercept func(http.ResponseWriter, *http.Request) bool

	holds map[string]bool
}

// Server is a running stand-in.
type Server struct {
	Contract string // the value for CHECKPOINT_GATEWAY_CONTRACT

	t        testing.TB
	features []string
	epoch    int
	http     *http.Server
	mu       sync.Mutex
	state    State
}

// Start serves until the test ends. With no features named, it lists all that the client uses.
func Start(t testing.TB, features ...string) *Server {
	t.Helper()
	if features == nil {
		features = []string{"hosts", "jobs", "pause", "pause_id", "job_env"}
	}
	s := &Server{Contract: filepath.Join(sandbox.Dir(t), "contract.json"), t: t, features: features}
	s.state = State{Hosts: []map[string]any{{"host": "h_1", "name": "here", "local": true}}, holds: map[string]bool{}}
	s.Restart()
	t.Cleanup(s.Stop)
	return s
}

// With runs use while no request is being served.
func (s *Server) With(use func(*State)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	use(&s.state)
}

// Stop makes the gateway disappear as in a crash: the contract file stays.
func (s *Server) Stop() {
	if s.http != nil {
		_ = s.http.Close()
	}
}

// Restart serves a new epoch on a new socket, with the same state.
func (s *Server) Restart() {
	s.Stop()
	s.epoch++
	socket := filepath.Join(filepath.Dir(s.Contract), fmt.Sprint(s.epoch, ".sock"))
	listener, err := net.Listen("unix", socket)
	if err != nil {
		s.t.Error(err)
		return
	}
	contract, _ := json.Marshal(map[string]any{
		"contract": "gateway.v1", "versions": []int{1}, "gateway_version": "0.11.0", "socket": socket,
		"pid": os.Getpid(), "epoch": fmt.Sprint("e", s.epoch), "features": s.features,
	})
	server := &http.Server{Handler: s.routes()} //nolint:gosec // only the test connects
	s.http = server
	if err := os.WriteFile(s.Contract, contract, 0o600); err != nil {
		s.t.Error(err)
	}
	go func() { _ = server.Serve(listener) }()
}
