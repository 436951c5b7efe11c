package job

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"checkpoint/internal/gateway"
)

// holdCall is the gateway's pause or resume.
type holdCall func(*gateway.Client, context.Context, gateway.Hold) ([]gateway.Outcome, error)

// hold applies plan to our jobs first, so that they never wait for the gateway. The gateway is then told,
// or, if it knows no pauses or is gone, its jobs get plan too.
func (m *Manager) hold(ctx context.Context, hold Hold, call holdCall, plan func(record) *action) ([]Outcome, error) {
	records, err := m.records(hold.Filter)
	if err != nil {
		return nil, err
	}
	outcomes := m.apply(ctx, keep(records, func(r record) bool { return r.MayRun && !r.Gateway && !r.damaged }), plan)
	theirs := keep(m.observe(ctx, records), func(r record) bool { return r.MayRun && r.Gateway })
	client, absent := gateway.Discover(m.contract)
	if absent != nil || !client.Has(gateway.FeaturePause) {
		return append(outcomes, m.apply(ctx, theirs, plan)...), nil
	}

	said, failures := relay(ctx, client, call, hold, theirs)
	var reported []record
	var pending []Outcome
	for _, r := range theirs {
		outcome := Outcome{Policy: cmp.Or(r.OnPause, Continue), Did: "left as it was"}
		word, mentioned := said[r.GatewayID]
		delete(said, r.GatewayID)
		switch err := failures[owner{r.Session, r.Task}]; {
		case mentioned:
			outcome.Policy, outcome.Did = cmp.Or(Policy(remark(word.Policy)), outcome.Policy), remark(word.Outcome)
			r = m.note(r, func(r *record) { r.Detached = r.Detached || outcome.Policy == Detach })
		case plan(r) == nil:
			continue
		case err != nil:
			outcome.Did, outcome.Failed = "not reached: "+shown(err), true
		}
		reported, pending = append(reported, r), append(pending, outcome)
	}
	for i, r := range m.observe(ctx, reported) {
		pending[i].Job = r.Job
	}
	outcomes = append(outcomes, pending...)

	for _, id := range slices.Sorted(maps.Keys(said)) {
		outcomes = append(outcomes, Outcome{Job: foreign(id), Policy: Policy(remark(said[id].Policy)), Did: remark(said[id].Outcome)})
	}
	if err := failures[owner{hold.Caller, hold.Task}]; err != nil && len(pending) == 0 {
		outcomes = append(outcomes, Outcome{Job: foreign("the gateway's jobs"), Did: "not reached: " + shown(err), Failed: true})
	}
	return outcomes, nil
}

// foreign stands for what the gateway runs for the session without our having started it.
func foreign(name string) Job { return Job{Name: remark(name), Gateway: true, State: Unknown} }

// owner is the unit in which the gateway takes a pause.
type owner struct{ session, task string }

// relay tells the gateway once for each owner, and returns its outcomes by its own job ids.
func relay(ctx context.Context, client *gateway.Client, call holdCall, hold Hold, records []record) (map[string]gateway.Outcome, map[owner]error) {
	owners := map[owner]bool{}
	if hold.Caller != "" && hold.Task != "" {
		owners[owner{hold.Caller, hold.Task}] = true
	}
	for _, r := range records {
		owners[owner{r.Session, r.Task}] = true
	}
	said, failures := map[string]gateway.Outcome{}, map[owner]error{}
	var mu sync.Mutex
	var wg sync.WaitGroup
	for o := range owners {
		wg.Go(func() {
			outcomes, err := call(client, ctx, gateway.Hold{Session: o.session, Task: o.task, ID: hold.ID, Reason: remark(hold.Reason)})
			mu.Lock()
			defer mu.Unlock()
			failures[o] = err
			for _, outcome := range outcomes {
				said[outcome.Job] = outcome
			}
		})
	}
	wg.Wait()
	return said, failures
}
