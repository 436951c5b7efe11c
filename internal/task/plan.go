package task

import (
	"cmp"
	"slices"

	"checkpoint/internal/journal"
)

// notePlan records the whole to-do list after a call that changed it. A subagent's TodoWrite is a list of its own.
func (r *recording) notePlan() {
	in := r.event.Input
	var plan []journal.PlanStep
	switch r.event.Tool {
	case "TodoWrite":
		if r.event.Agent != "" {
			return
		}
		for _, todo := range in.Todos[:min(len(in.Todos), maxPlan)] {
			plan = append(plan, journal.PlanStep{Text: kept(todo.Content, maxLabel), Status: kept(todo.Status, maxLabel)})
		}
	case "TaskCreate":
		step := journal.PlanStep{ID: kept(r.event.Response.Created.ID, maxLabel), Text: kept(in.Subject, maxLabel), Status: "pending"}
		plan = append(currentPlan(r.tx, r.task.ID), step)
	case "TaskUpdate":
		plan = currentPlan(r.tx, r.task.ID)
		for i, step := range slices.Backward(plan) {
			if step.ID == in.TaskID {
				plan[i].Text, plan[i].Status = cmp.Or(kept(in.Subject, maxLabel), step.Text), cmp.Or(kept(in.Status, maxLabel), step.Status)
				break
			}
		}
		plan = slices.DeleteFunc(plan, func(step journal.PlanStep) bool { return step.Status == "deleted" })
	default:
		return
	}
	entry := r.entry(journal.KindPlan, "", "")
	entry.Plan = plan[max(0, len(plan)-maxPlan):]
	r.tx.Put(entry)
}

func currentPlan(tx *journal.Tx, task string) []journal.PlanStep {
	for _, entry := range tx.Newest(task, journal.KindPlan, 0, 1) {
		return entry.Plan
	}
	return nil
}
