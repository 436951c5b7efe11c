// Package task gives the journal its meaning: when a task starts and ends, what is recorded of each
// event, and what the agent must be told before it carries on. Everything is scrubbed before it is written.
//
// In the hook, before any database:
//
//   - On PreToolUse, if the gate says paused and [AllowedWhilePaused] does not, deny with [HeldReason].
//     Still pass the event on, with [Facts].Decision, so that the call is known as never dispatched.
//   - On a prompt, [ReadPrompt] finds our slash commands and the word "pause", which the caller acts on.
//
// For every event, after the timeline has had it:
//
//  1. [Keeper.Record]. It lifts the pause for a person's prompt, even when it fails to write.
//     Add [Result].Answer to the hook's answer. Give each event once where possible; calls and prompts may repeat.
//  2. If [Result].Due is set, gather the [Present] since Due.Since, then call [Keeper.Reconcile] and
//     [Keeper.Deliver]. Unless Deliver reports that another hook came first, put [Reconciliation.Text]
//     first in the agent's context. On PreToolUse that context would arrive after the call has run, so
//     deny the call if [Reconciliation.Risky].
//
// For commands and tools:
//
//	pause            Keeper.Pause, then a checkpoint; for "now", Keeper.StopCommands; then Keeper.Running
//	resume           Keeper.Resume; the reconciliation falls due at the session's next event
//	resume TASK      Keeper.Resolve, Keeper.Adopt, then step 2 at once or at the next event
//	resume c_...     the same, with the checkpoint as the origin
//	reconcile        Keeper.Request and Keeper.Reconcile, without Deliver
//	a checkpoint     keeps Session.Task and Tx.Position
//	reset, branch    Keeper.Follow before the fork is opened; Keeper.Since for the handoff
//	an MCP tool      Journal.SessionOfCall, else Journal.SessionOfClient; Keeper.Note, Keeper.SetPolicy
//	the mod          gate.Markers to poll; gate.MarkAutomated before it lets an automated prompt through
//	tasks, summary   Keeper.List, Keeper.Summarize, Keeper.LiveSessions
//	complete, cancel Keeper.End
//	export, import   Keeper.Export and Bundle.Write; ReadBundle and Keeper.Import
//	forget, purge    Keeper.PlanForget, PlanPurge or PlanPrune, then Keeper.Apply; Keeper.ForgetPath
package task
