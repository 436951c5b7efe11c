package gatewaytest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
)

type object = map[string]any

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	route := func(pattern string, serve func(*http.Request) (int, object)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.state.Requests = append(s.state.Requests, r.Method+" "+r.URL.Path)
			if s.state.Intercept != nil && s.state.Intercept(w, r) {
				return
			}
			status, reply := refuse(http.StatusForbidden, "session", "the caller is not part of a Claude Code session")
			if !s.state.RefuseCaller {
				status, reply = serve(r)
			}
			if r.URL.Path == "/v1/jobs" && s.state.LoseReplies > 0 {
				s.state.LoseReplies--
				panic(http.ErrAbortHandler)
			}
			reply["contract"] = 1
			w.WriteHeader(status)
			_ = json.NewEncoder(w).Encode(reply)
		})
	}
	jobRoute := func(pattern string, serve func(*http.Request, *Job) object) {
		route(pattern, func(r *http.Request) (int, object) {
			i := slices.IndexFunc(s.state.Jobs, func(job *Job) bool { return job.ID == r.PathValue("id") })
			if i < 0 {
				return refuse(http.StatusNotFound, "not_found", "no such job")
			}
			return http.StatusOK, serve(r, s.state.Jobs[i])
		})
	}
	route("GET /v1/capabilities", func(*http.Request) (int, object) { return http.StatusOK, object{"features": s.features} })
	route("GET /v1/snapshot", s.state.snapshot)
	route("POST /v1/jobs", s.state.start)
	route("POST /v1/pause", s.state.hold)
	route("POST /v1/resume", s.state.hold)
	jobRoute("GET /v1/jobs/{id}", func(_ *http.Request, job *Job) object {
		return object{"job": job.ID, "state": job.State, "exit": job.Exit, "signal": job.Signal}
	})
	jobRoute("GET /v1/jobs/{id}/tail", func(_ *http.Request, job *Job) object {
		offset := max(0, len(job.Output)-64<<10)
		return object{"text": job.Output[offset:], "truncated": offset > 0, "offset": offset}
	})
	jobRoute("POST /v1/jobs/{id}/signal", func(r *http.Request, job *Job) object {
		var body struct{ Signal string }
		_ = json.NewDecoder(r.Body).Decode(&body)
		job.signal(body.Signal)
		return object{"state": job.State}
	})
	return mux
}

func refuse(status int, code, message string) (int, object) {
	return status, object{"ok": false, "error": code, "message": message}
}

func (s *State) snapshot(*http.Request) (int, object) {
	var jobs []object
	for _, job := range s.Jobs {
		jobs = append(jobs, object{"job": job.ID, "host_name": "here", "task_ref": job.Task})
	}
	return http.StatusOK, object{"hosts": s.Hosts, "terminals": s.Terminals, "jobs": jobs}
}

func (s *State) start(r *http.Request) (int, object) {
	job := &Job{ID: fmt.Sprint("g", len(s.Requests)), State: "running"}
	if json.NewDecoder(r.Body).Decode(job) != nil || job.Key == "" || job.Session == "" || job.Host == "" || (job.Command == "") == (job.Argv == nil) {
		return refuse(http.StatusBadRequest, "bad_request", "a field is missing")
	}
	if s.RefuseJobs != "" {
		return refuse(http.StatusForbidden, "policy", s.RefuseJobs)
	}
	if i := slices.IndexFunc(s.Jobs, func(first *Job) bool { return first.Key == job.Key }); i >= 0 {
		job = s.Jobs[i]
	} else {
		s.Jobs = append(s.Jobs, job)
	}
	return http.StatusOK, object{"job": job.ID, "state": job.State}
}

func (s *State) hold(r *http.Request) (int, object) {
	var body struct {
		Session string `json:"session"`
		Task    string `json:"task_ref"`
		ID      string `json:"pause_id"`
	}
	if json.NewDecoder(r.Body).Decode(&body) != nil || body.Session == "" || len(body.ID) > 64 {
		return refuse(http.StatusBadRequest, "bad_request", "a field is missing or too long")
	}
	if body.ID != "" && s.holds[r.URL.Path+body.ID] {
		return http.StatusOK, object{"replayed": true}
	}
	s.holds[r.URL.Path+body.ID] = true
	var outcomes []object
	for _, job := range s.Jobs {
		if job.Session != body.Session || body.Task != "" && job.Task != body.Task || !job.live() {
			continue
		}
		policy, outcome := cmp.Or(job.OnPause, "continue"), "continued"
		switch resuming := r.URL.Path == "/v1/resume"; {
		case resuming && job.State != "suspended":
			continue
		case resuming:
			job.signal("CONT")
			outcome = "resumed"
		case policy == "suspend":
			job.signal("STOP")
			outcome = "suspended"
		case policy == "interrupt":
			job.signal("INT")
			outcome = "interrupted"
		case policy == "detach":
			outcome = "detached"
		}
		outcomes = append(outcomes, object{"job": job.ID, "policy": policy, "outcome": outcome})
	}
	return http.StatusOK, object{"jobs": outcomes}
}

func (j *Job) live() bool { return j.State == "running" || j.State == "suspended" }

func (j *Job) signal(name string) {
	j.Signals = append(j.Signals, name)
	switch {
	case !j.live():
	case name == "STOP":
		j.State = "suspended"
	case name == "CONT":
		j.State = "running"
	case name == "KILL" || !j.Stubborn:
		j.State, j.Signal = "canceled", name
	}
}
