// The /check-* commands. Each is its /check:* twin, run at once even in mid-reply.
import type { CommandRunResult, CommandSpec, EngineInterface, On } from 'claude-code'
import { command } from './binary'
import { openPane } from './pane'
import { pause, resume } from './pause'
import { isPerson } from './prompts'
import { session, tell } from './session'

const commands: CommandSpec[] = [
  { name: 'check-pause', argumentHint: '[now]', description: 'Pause at once; with "now", also stop the running command' },
  { name: 'check-resume', description: 'Resume, after telling Claude what changed' },
  { name: 'check-save', argumentHint: '[why]', description: 'Save a checkpoint, and stop nothing' },
  { name: 'check-list', description: 'Browse the checkpoints: diff, resume or restore' },
  { name: 'check-undo', argumentHint: '[step...]', description: "Take back Claude's last change" },
  { name: 'check-status', description: 'Show what is recorded, paused and running' },
  { name: 'check-doctor', description: 'Check that everything works' },
]

export async function declareCommands($: EngineInterface) {
  for (const spec of commands) {
    // Another plugin may hold the name, and the other commands are still wanted.
    await $.command.register({ ...spec, immediate: true }).catch(() => {})
  }
}

export function answerCommands(on: On) {
  on('command.run', { command: /^check-(pause|resume|save|list|undo|status|doctor)$/ }, async ($, e) => {
    if (!isPerson(e)) return { text: `Only the person can run /${e.command}.` }
    const name = e.command.slice('check-'.length)
    switch (name) {
      case 'pause':
        return show($, await pause($, e.args))
      case 'resume':
        return show($, await resume($, e.args))
      case 'list':
        if (await openPane($)) return {}
    }
    return show($, await command($, name, e.args))
  })
}

// A command's own text would wait for a streaming reply to end, and would then reach the model.
function show($: EngineInterface, text: string): CommandRunResult {
  if (!session.turn) return { text, isTextDisplayOnly: true }
  tell($, text)
  return {}
}
